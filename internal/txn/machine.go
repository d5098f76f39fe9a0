package txn

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	// minOpen lets a trickle of records gather. A commit after every read would make each record wait for one.
	minOpen = time.Millisecond
	// maxOpen bounds a transaction under load, and with it the delay that readers of the sink see.
	maxOpen = 500 * time.Millisecond
	// drainGrace is how long an ending attempt waits for the batches that are still in the pipeline.
	drainGrace = 250 * time.Millisecond
)

// machine makes the decisions of one attempt. It takes events, does no I/O and reads no clock.
//
// Its invariant: a partition's position in progress follows exactly those records whose results the sink has been
// given, and no earlier record of that partition is left out.
type machine struct {
	pace      *pace
	pausable  bool // a partition can wait alone; otherwise the attempt ends, and the next tries the record again
	allStaged bool // see Config

	partitions map[record.Partition]*partition
	ready      []*Batch // answered, as is every earlier batch of their partitions
	waiting    []*partition
	orders     []order // for the reading loop
	held       int     // bytes
	working    int     // batches that were admitted, and are neither written nor discarded
	behind     bool    // as the last chunk said
	overflow   overflow

	progress record.Positions // not yet committed
	records  int              // how many the progress has passed
	openedAt time.Time        // when progress got its first position

	// These follow the sink's Pacing.
	interval   time.Duration
	commitFrom time.Time // the earliest time for the next commit
	mayGrow    bool
	resting    bool // nothing is read
	restUntil  time.Time

	drainBy time.Time // set once the attempt is ending
	cause   error     // why it ends, if something went wrong
}

type partition struct {
	queue  []*Batch // in the order of reading, from the first batch that is not yet ready
	paused bool     // its chunks are dropped until the reader has been told where to resume
	wait   *wait
	failed *Batch // acked with a failed record, and not yet written: the partition may have to wait there
}

// step is the writing loop's next piece of work. With none set, it waits for an event or until wakeAt, if that is set.
type step struct {
	write  *Batch
	commit record.Positions
	end    bool
	cause  error // of the end
	wakeAt time.Time
}

func newMachine(p *pace, pausable, allStaged bool) *machine {
	return &machine{pace: p, pausable: pausable, allStaged: allStaged, partitions: map[record.Partition]*partition{}, progress: record.Positions{}, mayGrow: true}
}

// room gives how many records may be read now.
func (m *machine) room() int {
	if m.held >= m.pace.window || m.resting || m.draining() {
		return 0
	}
	return m.pace.limit()
}

// admit takes in a batch that was read, and says whether it is to enter the pipeline.
func (m *machine) admit(b *Batch) bool {
	p := m.partitions[b.Partition]
	if p == nil {
		p = &partition{}
		m.partitions[b.Partition] = p
	}
	if p.paused || m.draining() {
		return false
	}
	m.behind = b.Behind
	m.restAfter(b)
	m.enqueue(p, b)
	if len(b.Entries) == 0 {
		m.answer(b)
	}
	return len(b.Entries) > 0
}

func (m *machine) enqueue(p *partition, b *Batch) {
	p.queue = append(p.queue, b)
	m.working++
	m.charge(b, entriesCost(b.Entries))
}

// maySend says whether an admitted batch may enter the pipeline now. An output that writes by itself gets a
// partition's next batch only when it has taken the one before, and any failed record of that one has its dead letter.
func (m *machine) maySend(b *Batch) bool {
	p := m.partitions[b.Partition]
	return m.allStaged || p.queue[0] == b && (p.failed == nil || p.failed.state == discarded)
}

// ack says that the pipeline has staged all results of a batch, which take up so many bytes.
func (m *machine) ack(now time.Time, b *Batch, cost int) {
	if b.state == discarded {
		return
	}
	m.pace.batchTook(len(b.Entries), b.cost+cost, now.Sub(b.sentAt))
	m.charge(b, cost)
	if !m.allStaged && slices.ContainsFunc(b.results, func(r Result) bool { return r.Err != nil }) {
		m.partitions[b.Partition].failed = b
	}
	m.answer(b)
}

// answer makes a batch ready to be written, once every earlier batch of its partition has been answered too.
func (m *machine) answer(b *Batch) {
	b.state = answered
	p := m.partitions[b.Partition]
	for len(p.queue) > 0 && p.queue[0].state == answered {
		m.ready = append(m.ready, shift(&p.queue))
	}
}

// nack says that an output did not take a batch. Its records go one by one from then on, to find the one at fault.
func (m *machine) nack(b *Batch) {
	if len(b.Entries) > 1 && b.state != discarded && !m.draining() {
		m.pace.suspects[b.Partition] = len(b.Entries)
	}
	m.refuse(b, errNacked)
}

// refuse says that nothing of a batch may be written. The partition's later batches are discarded at once, or an output
// could get them first. When the batch's turn to be written comes, the partition begins to wait at its first record.
func (m *machine) refuse(b *Batch, cause error) {
	if b.state == discarded || m.draining() { // It stays in the queue, so no later batch of its partition becomes ready.
		m.discard(b)
		return
	}
	m.pauseAfter(b)
	b.refusal = cause
	m.answer(b)
}

// startOver takes the place of a batch's write, where the next attempt must read that batch again.
func (m *machine) startOver(now time.Time, b *Batch) {
	m.pauseAfter(b)
	m.discard(b)
	m.drain(now, nil)
}

func (m *machine) discard(b *Batch) {
	if b.state != discarded {
		b.state = discarded
		m.working--
		m.release(b)
	}
}

func (m *machine) charge(b *Batch, bytes int) {
	b.cost += bytes
	m.held += bytes
}

// release says that the sink no longer holds a batch in memory.
func (m *machine) release(b *Batch) { m.charge(b, -b.cost) }

// drain has the attempt read no more, commit what finishes in time, and end.
func (m *machine) drain(now time.Time, cause error) {
	if !m.draining() {
		m.drainBy, m.cause = now.Add(drainGrace), cause
	}
}

func (m *machine) draining() bool { return !m.drainBy.IsZero() }

// next gives the writing loop's next step, which it must finish before it asks again.
func (m *machine) next(now time.Time) step {
	wakeAt := earlier(m.retryDue(now), m.endRest(now))
	for len(m.ready) > 0 && m.ready[0].state == discarded {
		shift(&m.ready)
	}
	if len(m.progress) > 0 {
		commitAt := m.commitAt()
		if commitAt.Before(m.commitFrom) && !m.draining() {
			commitAt = m.commitFrom
		}
		if !now.Before(commitAt) {
			return step{commit: m.progress}
		}
		wakeAt = earlier(wakeAt, commitAt)
	}
	switch {
	case len(m.ready) > 0 && m.holdsWrites(now):
		return step{wakeAt: earlier(wakeAt, m.commitFrom)}
	case len(m.ready) > 0:
		return step{write: shift(&m.ready)}
	case !m.draining():
		return step{wakeAt: wakeAt}
	case m.working > 0 && now.Before(m.drainBy):
		return step{wakeAt: earlier(wakeAt, m.drainBy)}
	case len(m.progress) > 0:
		return step{commit: m.progress}
	}
	return step{end: true, cause: m.cause}
}

func (m *machine) commitAt() time.Time {
	switch {
	case m.records >= m.pace.transaction:
		return m.openedAt
	case m.working == 0 && !m.behind:
		return m.openedAt.Add(minOpen)
	}
	return m.openedAt.Add(maxOpen)
}

// wrote says that the sink has been given the results of a batch's first n records. If that is not all of them,
// the next one can be neither written nor dead-lettered, for the cause given.
func (m *machine) wrote(now time.Time, b *Batch, n int, cause error) {
	m.working--
	if p := m.partitions[b.Partition]; p.failed == b {
		p.failed = nil
	}
	whole := n == len(b.Entries)
	if n > 0 || whole {
		if len(m.progress) == 0 {
			m.openedAt = now
		}
		m.progress[b.Partition] = b.After(n)
		m.records += n
	}
	if whole {
		m.endWait(b.Partition)
	} else {
		m.startWait(now, b, n, cause)
	}
}

// writeFailed counts the records of a failed write into the transaction, so that the next one is smaller.
func (m *machine) writeFailed(records int) { m.records += records }

func (m *machine) committed() {
	if m.mayGrow {
		m.pace.committed()
	}
	m.progress, m.records = record.Positions{}, 0
}

// ended says that the attempt takes no further step. Any progress that is left has failed to commit.
func (m *machine) ended() { m.pace.failed(m.records) }

func shift[T any](queue *[]T) (first T) {
	first, (*queue)[0] = (*queue)[0], first // The array must not keep it alive.
	*queue = (*queue)[1:]
	return first
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
