package txn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

var everySecond = Pacing{Interval: time.Second, Headroom: 2}

func TestATrickleWaitsOutsideAnyTransactionForTheNextCommitsTime(t *testing.T) {
	m := stagedMachine()
	m.heed(start, everySecond)
	b := batchOf(partitionA, 0, 3)
	m.admit(b)
	m.ack(start, b, 0)
	rested, due := start.Add(time.Second/readsPerInterval), start.Add(time.Second)
	require.Zero(t, m.room())
	require.Equal(t, step{wakeAt: rested}, m.next(start))
	require.Equal(t, step{wakeAt: due}, m.next(rested))
	require.Positive(t, m.room())
	require.Same(t, b, m.next(due).write)
}

func TestABacklogIsWrittenDuringTheIntervalAndCommitsAfterItOrAtAStop(t *testing.T) {
	m := stagedMachine()
	m.heed(start, everySecond)
	b := batchOf(partitionA, 0, 3)
	b.Behind = true
	pass(t, m, start, b)
	require.Positive(t, m.room())
	require.Equal(t, step{wakeAt: start.Add(time.Second)}, m.next(start.Add(maxOpen)))
	m.drain(start.Add(maxOpen), nil)
	require.Equal(t, record.Positions{partitionA: {Offset: 3}}, m.next(start.Add(maxOpen)).commit)
}

func TestTransactionsGrowOnlyWhileTheSinkHasHeadroom(t *testing.T) {
	m := stagedMachine()
	var sizes []int
	for i, headroom := range []float64{0.25, 1, 2} {
		pass(t, m, start, batchOf(partitionA, int64(i*100), int64(i*100+100)))
		m.heed(start, Pacing{Headroom: headroom})
		m.committed()
		sizes = append(sizes, m.pace.transaction)
	}
	require.Equal(t, []int{25, 25, 50}, sizes)
}
