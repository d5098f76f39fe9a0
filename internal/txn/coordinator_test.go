package txn

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func startCoordinator(t *testing.T, conf Config) *Coordinator {
	c := Start(conf)
	t.Cleanup(func() {
		c.Stop()
		require.NoError(t, c.Wait())
	})
	return c
}

func nextBatch(t *testing.T, c *Coordinator) *Batch {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	b, err := c.Next(ctx)
	require.NoError(t, err)
	return b
}

func TestANackedBatchIsNeverOvertaken(t *testing.T) {
	for _, source := range []fakeSource{{end: 40, pausable: true}, {end: 40}} {
		t.Run(fmt.Sprint("pausable=", source.pausable), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sink := &fakeSink{commitTakes: time.Second}
				c := startCoordinator(t, Config{Source: source, Sink: sink, Log: noLog})
				var delivered int64
				deliver := func(b *Batch) {
					for _, entry := range b.Entries {
						require.Equal(t, delivered, entry.Offset)
						delivered++
					}
					b.Ack(nil)
				}
				deliver(nextBatch(t, c))

				// The nack comes while the writing loop is in a commit, and the next batch already waits for its turn.
				nacked := nextBatch(t, c)
				time.Sleep(maxOpen + sink.commitTakes/2)
				nacked.Ack(errors.New("the output is down"))

				for delivered < source.end {
					deliver(nextBatch(t, c))
				}
				time.Sleep(time.Minute)
				require.Equal(t, source.end, sink.state().offset)
			})
		})
	}
}

func TestASlowProcessorIsNeverBlamedOnTheTransactionTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := &fakeSink{}
		c := startCoordinator(t, Config{Source: fakeSource{end: 2 * firstBatch, pausable: true}, Sink: sink, AllStaged: true, Log: warningLog(t.Errorf)})
		quick, slow := nextBatch(t, c), nextBatch(t, c)
		quick.Stage(copiesOf(quick.Entries...))
		quick.Ack(nil)
		slow.Stage(copiesOf(slow.Entries...))

		for _, held := range []time.Duration{maxOpen, time.Minute, 5 * time.Hour} {
			time.Sleep(held)
			synctest.Wait()
			require.Empty(t, sink.state().open)
			require.Len(t, sink.state().committed, firstBatch)
			require.EqualValues(t, firstBatch, sink.state().offset)
		}

		slow.Ack(nil)
		time.Sleep(minOpen)
		synctest.Wait()
		require.Len(t, sink.state().committed, 2*firstBatch)
		require.EqualValues(t, 2*firstBatch, sink.state().offset)
		require.Equal(t, 1, sink.state().sessions)
	})
}
