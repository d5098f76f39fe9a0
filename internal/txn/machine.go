package txn

import (
	"fmt"
	"time"
)

const (
	// minOpen lets a trickle gather. Committing after every fetch makes each record queue behind a commit.
	minOpen = time.Millisecond
	// maxOpen bounds a transaction under load, and with it the delay that readers see.
	maxOpen = 500 * time.Millisecond
	// drainGrace is how long an ending epoch waits for the batches that are still in the pipeline.
	drainGrace = 250 * time.Millisecond
)

// machine makes the decisions of one epoch. It takes events, does no I/O and reads no clock.
//
// Its invariant: progress[lane] follows exactly the source records of that lane whose results have been handed to
// the producer, and those are a prefix of what the lane has read.
type machine struct {
	pace     *pace
	window   int  // most bytes to hold between reading and the broker's ack
	pausable bool // a lane can wait alone; otherwise the epoch ends to try its record again

	lanes   map[Lane]*lane
	ready   []*Batch // acked, and so is all that precedes each in its lane
	waiting []*lane
	orders  []order // for the reader
	held    int     // bytes
	working int     // batches admitted and neither written nor void
	behind  bool    // as the last chunk said
	// overtaking lets a lane have several batches in the pipeline. That is safe once results are known to be
	// staged, and so put back in order; any other output would write them as they come.
	overtaking bool

	progress map[Lane]Position // not yet committed
	records  int               // the source records behind progress
	openedAt time.Time         // when progress got its first entry

	overdueAt time.Time // when the last overdue batch came back; those behind it were only waiting until then

	drainBy time.Time // set once the epoch is ending
	cause   error     // why, if something went wrong
}

type lane struct {
	queue  []*Batch // in the order read, from the first that is not yet ready
	paused bool     // chunks are dropped, until the reader is ordered to resume
	wait   *wait
}

// step is the writer's next piece of work. With none set, it waits for an event or until wakeAt, if that is set.
type step struct {
	write  *Batch
	commit map[Lane]Position
	end    bool
	wakeAt time.Time
}

func newMachine(p *pace, window int, pausable bool) *machine {
	return &machine{pace: p, window: window, pausable: pausable, lanes: map[Lane]*lane{}, progress: map[Lane]Position{}}
}

// room gives how many records may be read now.
func (m *machine) room() int {
	if m.held >= m.window || m.draining() {
		return 0
	}
	return m.pace.limit()
}

// admit takes in a batch that was read, and says whether it is to enter the pipeline.
func (m *machine) admit(b *Batch) bool {
	l := m.lanes[b.Lane]
	if l == nil {
		l = &lane{}
		m.lanes[b.Lane] = l
	}
	if l.paused || m.draining() {
		return false
	}
	m.behind = b.Behind
	m.enqueue(l, b)
	if len(b.Sources) == 0 {
		m.settle(b)
	}
	return len(b.Sources) > 0
}

func (m *machine) enqueue(l *lane, b *Batch) {
	l.queue = append(l.queue, b)
	m.working++
	m.charge(b, sourcesCost(b.Sources))
}

// maySend says whether an admitted batch need wait no longer for its turn in the pipeline.
func (m *machine) maySend(b *Batch) bool {
	return m.overtaking || b.state == void || m.lanes[b.Lane].queue[0] == b
}

// ack says that the pipeline has staged all results of a batch, which take up so many bytes. It tells whether the
// batch took longer than timeout. One of several records is then done again, to show which of them is slow.
func (m *machine) ack(now time.Time, b *Batch, cost int, timeout time.Duration) (overdue bool) {
	if b.state == void {
		return false
	}
	m.overtaking = m.overtaking || b.staged
	m.pace.batchTook(len(b.Sources), b.cost+cost, now.Sub(b.sentAt))
	if overdue = timeout > 0 && min(now.Sub(b.sentAt), now.Sub(m.overdueAt)) > timeout; overdue {
		m.overdueAt = now
	}
	if overdue && len(b.Sources) > 1 {
		m.nack(b, fmt.Errorf("its batch of %d records took longer than transaction_timeout", len(b.Sources)))
		return false
	}
	m.charge(b, cost)
	m.settle(b)
	return overdue
}

func (m *machine) settle(b *Batch) {
	b.state = acked
	l := m.lanes[b.Lane]
	for len(l.queue) > 0 && l.queue[0].state == acked {
		m.ready = append(m.ready, shift(&l.queue))
	}
}

// nack says that nothing of a batch may be written. Its lane then waits at its first record, as at any that fails.
func (m *machine) nack(b *Batch, cause error) {
	if b.state == void || m.draining() { // in which case it stays in its lane's queue, and nothing behind it gets ready
		m.discard(b)
		return
	}
	if len(b.Sources) > 1 {
		m.pace.suspects[b.Lane] = len(b.Sources)
	}
	b.nacked = cause
	m.settle(b)
}

func (m *machine) discard(b *Batch) {
	if b.state != void {
		b.state = void
		m.working--
		m.release(b)
	}
}

func (m *machine) charge(b *Batch, bytes int) {
	b.cost += bytes
	m.held += bytes
}

// release says that the producer holds a batch no more.
func (m *machine) release(b *Batch) { m.charge(b, -b.cost) }

// drain has the epoch read no more, commit what finishes in time, and end.
func (m *machine) drain(now time.Time, cause error) {
	if !m.draining() {
		m.drainBy, m.cause = now.Add(drainGrace), cause
	}
}

func (m *machine) draining() bool { return !m.drainBy.IsZero() }

// next gives the writer's next step, which it must finish before it asks again.
func (m *machine) next(now time.Time) step {
	wakeAt := m.retryDue(now)
	for len(m.ready) > 0 && m.ready[0].state == void {
		shift(&m.ready)
	}
	if len(m.progress) > 0 {
		commitAt := m.commitAt()
		if !now.Before(commitAt) {
			return step{commit: m.progress}
		}
		wakeAt = earlier(wakeAt, commitAt)
	}
	switch {
	case len(m.ready) > 0:
		return step{write: shift(&m.ready)}
	case !m.draining():
		return step{wakeAt: wakeAt}
	case m.working > 0 && now.Before(m.drainBy):
		return step{wakeAt: earlier(wakeAt, m.drainBy)}
	case len(m.progress) > 0:
		return step{commit: m.progress}
	}
	return step{end: true}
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

// wrote says that the results of a batch's first n sources are with the producer. If that is not all of them,
// the next one can be neither written nor dead-lettered, for the cause given.
func (m *machine) wrote(now time.Time, b *Batch, n int, cause error) {
	m.working--
	whole := n == len(b.Sources)
	if n > 0 || whole {
		if len(m.progress) == 0 {
			m.openedAt = now
		}
		m.progress[b.Lane] = b.After(n)
		m.records += n
	}
	if whole {
		m.endWait(b.Lane)
	} else {
		m.startWait(now, b, n, cause)
	}
}

func (m *machine) committed() {
	m.pace.committed()
	m.progress, m.records = map[Lane]Position{}, 0
}

// aborted says that a write or a commit failed, after which the epoch takes no further step.
func (m *machine) aborted() { m.pace.failed(m.records) }

func shift[T any](queue *[]T) (first T) {
	first, (*queue)[0] = (*queue)[0], first // the array must not keep it alive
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
