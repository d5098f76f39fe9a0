package txn

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

var (
	start = time.Unix(1_700_000_000, 0)
	laneA = Lane{"in", 0}
	laneB = Lane{"in", 1}
)

func batchOf(lane Lane, from, to int64) *Batch {
	var sources []*record.Entry
	for offset := from; offset < to; offset++ {
		sources = append(sources, &record.Entry{Topic: lane.Topic, Partition: lane.Partition, Offset: offset, Value: make([]byte, 100)})
	}
	return &Batch{Chunk: simChunk(lane, sources), sentAt: start}
}

// pass takes a batch through the pipeline and to the producer.
func pass(t *testing.T, m *machine, now time.Time, b *Batch) {
	t.Helper()
	require.True(t, m.admit(b))
	m.ack(now, b, 0, 0)
	require.Same(t, b, m.next(now).write)
	m.wrote(now, b, len(b.Sources), nil)
}

func TestATransactionCommitsWithinMillisecondsOfRunningDry(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	pass(t, m, start, batchOf(laneA, 0, 3))
	require.Equal(t, step{wakeAt: start.Add(minOpen)}, m.next(start))
	require.Equal(t, map[Lane]Position{laneA: {Offset: 3}}, m.next(start.Add(minOpen)).commit)
}

func TestATransactionGrowsUnderLoadUpToItsBound(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	b := batchOf(laneA, 0, 3)
	b.Behind = true
	pass(t, m, start, b)
	require.Equal(t, step{wakeAt: start.Add(maxOpen)}, m.next(start.Add(minOpen)))

	ready := batchOf(laneA, 3, 6)
	m.admit(ready)
	m.ack(start, ready, 0, 0)
	require.Equal(t, map[Lane]Position{laneA: {Offset: 3}}, m.next(start.Add(maxOpen)).commit, "before the batch that is ready")
}

func TestABatchAtAShutGateHoldsNoTransactionOpen(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	m.admit(batchOf(laneB, 0, 3))
	pass(t, m, start, batchOf(laneA, 0, 3))
	require.Equal(t, map[Lane]Position{laneA: {Offset: 3}}, m.next(start.Add(maxOpen)).commit)
	m.committed()
	require.Equal(t, step{}, m.next(start.Add(time.Hour)))
}

func TestAStopCommitsFinishedWorkAndLeavesTheRest(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	pass(t, m, start, batchOf(laneA, 0, 3))
	unfinished, overtaker := batchOf(laneA, 3, 6), batchOf(laneA, 6, 9)
	m.admit(unfinished)
	m.admit(overtaker)
	m.ack(start, overtaker, 0, 0)
	m.drain(start, nil)
	require.Zero(t, m.room())
	require.Equal(t, map[Lane]Position{laneA: {Offset: 3}}, m.next(start.Add(drainGrace)).commit)
	m.committed()
	require.Equal(t, step{end: true}, m.next(start.Add(drainGrace)))
}

func TestReadingPausesUntilTheBrokerHasTheResults(t *testing.T) {
	m := newMachine(newPace(1000), 1000, true)
	b := batchOf(laneA, 0, 10)
	pass(t, m, start, b)
	require.Zero(t, m.room())
	m.release(b)
	require.Positive(t, m.room())
	require.Zero(t, m.held)
}

func TestAStockOutputGetsOneBatchOfAPartitionAtATime(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	first, second, third := batchOf(laneA, 0, 1), batchOf(laneA, 1, 2), batchOf(laneA, 2, 3)
	m.admit(first)
	m.admit(second)
	m.admit(third)
	require.False(t, m.maySend(second))
	m.ack(start, first, 0, 0)
	require.True(t, m.maySend(second))
	require.False(t, m.maySend(third))
}

func TestAPartitionWaitsAtItsRecordWhileOthersFlow(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	b := batchOf(laneA, 0, 5)
	m.admit(b)
	m.ack(start, b, 0, 0)
	m.wrote(start, m.next(start).write, 2, errors.New("no dead letter"))
	require.Equal(t, []order{{lane: laneA}}, m.orders)
	m.nextOrder()
	require.False(t, m.admit(batchOf(laneA, 5, 9)))
	pass(t, m, start, batchOf(laneB, 0, 5))

	later := start.Add(maxOpen)
	require.Equal(t, map[Lane]Position{laneA: {Offset: 2}, laneB: {Offset: 5}}, m.next(later).commit)
	m.committed()
	retry, _ := m.nextOrder()
	require.Equal(t, b.Sources[2:3], retry.send.Sources)
	m.ack(later, retry.send, 0, 0)
	m.wrote(later, m.next(later).write, 1, nil)
	require.Equal(t, []order{{lane: laneA, resume: &Position{Offset: 3}}}, m.orders)
}

func TestBatchesGrowWhileQuickAndShrinkWhenSlowOrLarge(t *testing.T) {
	p := newPace(1000)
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

func TestTheRecordsOfAnOverdueBatchGoThroughAloneUntilOneIsNamed(t *testing.T) {
	m := newMachine(newPace(1000), 1<<20, true)
	slow, behindIt := batchOf(laneA, 0, 3), batchOf(laneB, 0, 3)
	m.admit(slow)
	m.admit(behindIt)
	later := start.Add(2 * time.Second)
	m.ack(later, slow, 0, time.Second)
	m.ack(later, behindIt, 0, time.Second)
	require.Error(t, slow.nacked)
	require.NoError(t, behindIt.nacked)

	require.Len(t, m.pace.cut(batchOf(laneB, 3, 6).Chunk), 1)
	singles := m.pace.cut(batchOf(laneA, 1, 4).Chunk)
	require.Len(t, singles, 3)
	require.Equal(t, Position{Offset: 3}, singles[1].After(1))
	require.Len(t, m.pace.cut(batchOf(laneA, 4, 9).Chunk), 1)

	m.admit(singles[0])
	require.True(t, m.ack(later.Add(2*time.Second), singles[0], 0, time.Second))
}

func TestATransactionShrinksAfterAFailureAndGrowsBack(t *testing.T) {
	p := newPace(1000)
	m := newMachine(p, 1<<20, true)
	pass(t, m, start, batchOf(laneA, 0, 8))
	m.aborted()

	m = newMachine(p, 1<<20, true)
	require.Equal(t, 4, m.room())
	pass(t, m, start, batchOf(laneA, 0, 4))
	require.NotNil(t, m.next(start).commit)
	m.committed()
	require.Equal(t, 8, m.room())
}
