package txn

import (
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/record"
)

// longestPause is the longest time between two tries, of a record or of an attempt.
const longestPause = 2 * time.Second

// wait is a partition's stop at a record that can be neither written nor dead-lettered. The machine keeps that one
// record, and sends it through the pipeline again and again. What follows it is read anew once it has passed.
type wait struct {
	chunk   Chunk // of that one record
	pauses  backoff.ExponentialBackOff
	retryAt time.Time // zero while the record is in the pipeline
}

// order is something for the reading loop to do between reads: send a batch, resume a partition at a position, or
// else pause the partition.
type order struct {
	partition record.Partition
	send      *Batch
	resume    *record.Position
}

// waitError ends an attempt whose reader cannot pause a partition.
type waitError struct{ error }

// pauseAfter discards the batches of b's partition that were read after b, and any that are still to come.
func (m *machine) pauseAfter(b *Batch) {
	p := m.partitions[b.Partition]
	pending := slices.Concat(m.ready, p.queue)
	for _, later := range pending[slices.Index(pending, b)+1:] { // If b has been written, its index is -1, and all are later.
		if later.Partition == b.Partition {
			m.discard(later)
		}
	}
	p.queue, p.paused = slices.Delete(p.queue, slices.Index(p.queue, b)+1, len(p.queue)), true
}

// startWait has b's partition wait at the record with that index.
func (m *machine) startWait(now time.Time, b *Batch, at int, cause error) {
	m.pauseAfter(b)
	if !m.pausable {
		m.drain(now, waitError{fmt.Errorf("reading waits at %s: %w", record.Place(b.Entries[at]), cause)})
		return
	}
	p := m.partitions[b.Partition]
	if p.wait == nil {
		after := b.After(at + 1)
		p.wait = &wait{
			chunk:  Chunk{Partition: b.Partition, Entries: []*record.Entry{record.Detach(b.Entries[at])}, After: func(int) record.Position { return after }},
			pauses: backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: longestPause},
		}
		if b.Owed != nil {
			p.wait.chunk.Owed = map[*record.Entry]record.Owed{p.wait.chunk.Entries[0]: b.Owed[b.Entries[at]]}
		}
		m.waiting = append(m.waiting, p)
		m.orders = append(m.orders, order{partition: b.Partition})
	}
	p.wait.retryAt = now.Add(p.wait.pauses.NextBackOff())
}

func (m *machine) endWait(at record.Partition) {
	if p := m.partitions[at]; p.wait != nil {
		m.orders = append(m.orders, order{partition: at, resume: new(p.wait.chunk.After(1))})
		m.waiting = slices.DeleteFunc(m.waiting, func(other *partition) bool { return other == p })
		p.wait = nil
	}
}

// retryDue orders the retries whose time has come, and gives the time of the next one.
func (m *machine) retryDue(now time.Time) (next time.Time) {
	if m.draining() {
		return next
	}
	for _, p := range m.waiting {
		w := p.wait
		if w.retryAt.IsZero() || now.Before(w.retryAt) {
			next = earlier(next, w.retryAt)
			continue
		}
		w.retryAt = time.Time{}
		b := &Batch{Chunk: w.chunk}
		m.enqueue(p, b)
		m.orders = append(m.orders, order{send: b})
	}
	return next
}

// nextOrder gives the reading loop its next order. A partition takes chunks again only from the order to resume on,
// since any that were read earlier come from before the pause.
func (m *machine) nextOrder() (order, bool) {
	if len(m.orders) == 0 {
		return order{}, false
	}
	o := shift(&m.orders)
	if o.resume != nil {
		m.partitions[o.partition].paused = false
	}
	return o, true
}
