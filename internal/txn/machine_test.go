package txn

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

var (
	start      = time.Unix(1_700_000_000, 0)
	partitionA = record.Partition{Topic: "in", Index: 0}
	partitionB = record.Partition{Topic: "in", Index: 1}
	roomy      = Limits{MaxBatchRecords: 1000, MaxBufferedBytes: 1 << 20}
)

// stagedMachine can pause a partition, and has no output that writes by itself.
func stagedMachine() *machine { return newMachine(newPace(roomy), true, true) }

func batchOf(partition record.Partition, from, to int64) *Batch {
	return &Batch{Chunk: chunkOf(partition, from, to), sentAt: start}
}

// pass takes a batch through the pipeline and to the sink.
func pass(t *testing.T, m *machine, now time.Time, b *Batch) {
	t.Helper()
	require.True(t, m.admit(b))
	m.ack(now, b, 0)
	require.Same(t, b, m.next(now).write)
	m.wrote(now, b, len(b.Entries), nil)
}

func TestATransactionCommitsWithinMillisecondsOfRunningDry(t *testing.T) {
	m := stagedMachine()
	pass(t, m, start, batchOf(partitionA, 0, 3))
	require.Equal(t, step{wakeAt: start.Add(minOpen)}, m.next(start))
	require.Equal(t, record.Positions{partitionA: {Offset: 3}}, m.next(start.Add(minOpen)).commit)
}

func TestATransactionGrowsUnderLoadUpToItsBound(t *testing.T) {
	m := stagedMachine()
	b := batchOf(partitionA, 0, 3)
	b.Behind = true
	pass(t, m, start, b)
	require.Equal(t, step{wakeAt: start.Add(maxOpen)}, m.next(start.Add(minOpen)))

	ready := batchOf(partitionA, 3, 6)
	m.admit(ready)
	m.ack(start, ready, 0)
	require.Equal(t, record.Positions{partitionA: {Offset: 3}}, m.next(start.Add(maxOpen)).commit, "before the batch that is ready")
}

func TestABatchAtAShutGateHoldsNoTransactionOpen(t *testing.T) {
	m := stagedMachine()
	m.admit(batchOf(partitionB, 0, 3))
	pass(t, m, start, batchOf(partitionA, 0, 3))
	require.Equal(t, record.Positions{partitionA: {Offset: 3}}, m.next(start.Add(maxOpen)).commit)
	m.committed()
	require.Equal(t, step{}, m.next(start.Add(time.Hour)))
}

func TestAStopCommitsFinishedWorkAndLeavesTheRest(t *testing.T) {
	m := stagedMachine()
	pass(t, m, start, batchOf(partitionA, 0, 3))
	unfinished, overtaker := batchOf(partitionA, 3, 6), batchOf(partitionA, 6, 9)
	m.admit(unfinished)
	m.admit(overtaker)
	m.ack(start, overtaker, 0)
	m.drain(start, nil)
	require.Zero(t, m.room())
	require.Equal(t, record.Positions{partitionA: {Offset: 3}}, m.next(start.Add(drainGrace)).commit)
	m.committed()
	require.Equal(t, step{end: true}, m.next(start.Add(drainGrace)))
}

func TestReadingPausesUntilTheSinkHasTheResults(t *testing.T) {
	m := newMachine(newPace(Limits{MaxBufferedBytes: 1000}), true, true)
	b := batchOf(partitionA, 0, 10)
	pass(t, m, start, b)
	require.Zero(t, m.room())
	m.release(b)
	require.Positive(t, m.room())
	require.Zero(t, m.held)
}

func TestAStockOutputGetsOneBatchOfAPartitionAtATime(t *testing.T) {
	m := newMachine(newPace(roomy), true, false)
	first, second, third := batchOf(partitionA, 0, 1), batchOf(partitionA, 1, 2), batchOf(partitionA, 2, 3)
	m.admit(first)
	m.admit(second)
	m.admit(third)
	require.False(t, m.maySend(second))
	m.ack(start, first, 0)
	require.True(t, m.maySend(second))
	require.False(t, m.maySend(third))
}

func TestAStockOutputGetsNoBatchPastAFailedRecordUntilThatHasItsDeadLetter(t *testing.T) {
	for _, deadLettered := range []bool{true, false} {
		m := newMachine(newPace(roomy), true, false)
		first, second := batchOf(partitionA, 0, 2), batchOf(partitionA, 2, 4)
		m.admit(first)
		m.admit(second)
		first.Stage([]Result{{Original: first.Entries[1], Err: errors.New("a rule failed")}})
		m.ack(start, first, 0)
		require.False(t, m.maySend(second))
		require.Same(t, first, m.next(start).write)
		if deadLettered {
			m.wrote(start, first, 2, nil)
			require.True(t, m.maySend(second))
		} else {
			m.wrote(start, first, 1, errors.New("no dead letter"))
			require.Equal(t, discarded, second.state)
		}
	}
}

func TestAPartitionWaitsAtItsRecordWhileOthersFlow(t *testing.T) {
	m := stagedMachine()
	b := batchOf(partitionA, 0, 5)
	m.admit(b)
	m.ack(start, b, 0)
	m.wrote(start, m.next(start).write, 2, errors.New("no dead letter"))
	require.Equal(t, []order{{partition: partitionA}}, m.orders)
	m.nextOrder()
	require.False(t, m.admit(batchOf(partitionA, 5, 9)))
	pass(t, m, start, batchOf(partitionB, 0, 5))

	later := start.Add(maxOpen)
	require.Equal(t, record.Positions{partitionA: {Offset: 2}, partitionB: {Offset: 5}}, m.next(later).commit)
	m.committed()
	retry, _ := m.nextOrder()
	require.Equal(t, b.Entries[2:3], retry.send.Entries)
	m.ack(later, retry.send, 0)
	m.wrote(later, m.next(later).write, 1, nil)
	require.Equal(t, []order{{partition: partitionA, resume: &record.Position{Offset: 3}}}, m.orders)
}

func TestBatchesGrowWhileQuickAndShrinkWhenSlowOrLarge(t *testing.T) {
	p := newPace(roomy)
	for range 10 {
		p.batchTook(p.limit(), 0, time.Millisecond)
	}
	require.Equal(t, 1000, p.limit())
	p.batchTook(1000, 10*batchBytes, time.Millisecond)
	require.Equal(t, 100, p.limit())
	p.batchTook(1000, 0, 50*time.Second)
	require.Equal(t, 10, p.limit())
	p.batchTook(10, 0, time.Minute)
	require.Equal(t, 1, p.limit())
}

func TestTheRecordsOfANackedBatchGoThroughAloneToShowWhichIsAtFault(t *testing.T) {
	m := stagedMachine()
	nacked, other := batchOf(partitionA, 0, 3), batchOf(partitionB, 0, 3)
	m.admit(nacked)
	m.admit(other)
	m.nack(nacked)
	m.ack(start, other, 0)
	require.ErrorIs(t, nacked.refusal, errNacked)
	require.NoError(t, other.refusal)

	require.Len(t, m.pace.cut(batchOf(partitionB, 3, 6).Chunk), 1)
	singles := m.pace.cut(batchOf(partitionA, 1, 4).Chunk)
	require.Len(t, singles, 3)
	require.Equal(t, record.Position{Offset: 3}, singles[1].After(1))
	require.Len(t, m.pace.cut(batchOf(partitionA, 4, 9).Chunk), 1)
}

func TestATransactionShrinksAfterAFailureAndGrowsBack(t *testing.T) {
	p := newPace(roomy)
	m := newMachine(p, true, true)
	pass(t, m, start, batchOf(partitionA, 0, 8))
	m.ended()

	m = newMachine(p, true, true)
	require.Equal(t, 4, m.room())
	pass(t, m, start, batchOf(partitionA, 0, 4))
	require.NotNil(t, m.next(start).commit)
	m.committed()
	require.Equal(t, 8, m.room())
}
