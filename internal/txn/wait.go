package txn

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// wait is a lane's stop at a record that can be neither written nor dead-lettered. The lane keeps that one record
// and sends it through the pipeline again and again. What follows it is read anew once it has passed.
type wait struct {
	lane    Lane
	source  *record.Entry
	after   Position
	delay   time.Duration
	retryAt time.Time // zero while the record is in the pipeline
}

// order is something for the reader to do between reads: send a batch, resume a lane at a position, or else pause it.
type order struct {
	lane   Lane
	send   *Batch
	resume *Position
}

// waitError ends the epoch of a feed that cannot pause a lane.
type waitError struct{ error }

func (m *machine) startWait(now time.Time, b *Batch, at int, cause error) {
	l := m.lanes[b.Lane]
	for _, later := range slices.Concat(m.ready, l.queue) {
		if later.Lane == b.Lane {
			m.discard(later)
		}
	}
	l.queue, l.paused = nil, true
	if !m.pausable {
		m.drain(now, waitError{cause})
		return
	}
	if l.wait == nil {
		l.wait = &wait{lane: b.Lane, source: detach(b.Sources[at]), after: b.After(at + 1), delay: firstRetry}
		m.waiting = append(m.waiting, l)
		m.orders = append(m.orders, order{lane: b.Lane})
	}
	l.wait.retryAt = now.Add(l.wait.delay)
	l.wait.delay = min(2*l.wait.delay, lastRetry)
}

func (m *machine) endWait(at Lane) {
	if l := m.lanes[at]; l.wait != nil {
		m.orders = append(m.orders, order{lane: at, resume: &l.wait.after})
		m.waiting = slices.DeleteFunc(m.waiting, func(other *lane) bool { return other == l })
		l.wait = nil
	}
}

// retryDue orders the retries whose time has come, and gives the time of the next one.
func (m *machine) retryDue(now time.Time) (next time.Time) {
	if m.draining() {
		return next
	}
	for _, l := range m.waiting {
		w := l.wait
		if w.retryAt.IsZero() || now.Before(w.retryAt) {
			next = earlier(next, w.retryAt)
			continue
		}
		w.retryAt = time.Time{}
		b := &Batch{Chunk: Chunk{Lane: w.lane, Sources: []*record.Entry{w.source}, After: func(int) Position { return w.after }}}
		m.enqueue(l, b)
		m.orders = append(m.orders, order{send: b})
	}
	return next
}

// nextOrder gives the reader its next order. A lane takes chunks again only from here on, since any that the
// reader got earlier come from before the pause.
func (m *machine) nextOrder() (order, bool) {
	if len(m.orders) == 0 {
		return order{}, false
	}
	o := shift(&m.orders)
	if o.resume != nil {
		m.lanes[o.lane].paused = false
	}
	return o, true
}

// detach copies a record, which would otherwise keep its whole fetch in memory.
func detach(source *record.Entry) *record.Entry {
	own := *source
	own.Key, own.Value, own.Headers = bytes.Clone(own.Key), bytes.Clone(own.Value), slices.Clone(own.Headers)
	for i, header := range own.Headers {
		own.Headers[i] = record.Header{Key: strings.Clone(header.Key), Value: bytes.Clone(header.Value)}
	}
	return &own
}
