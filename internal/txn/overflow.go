package txn

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
)

// BatchRoom is the memory that a processor may fill with the results of one batch. The pace aims at a quarter of it,
// but knows only the records that came before.
const BatchRoom = 4 * batchBytes

// overflow keeps memory bounded when records give far more than the pace expects. A processor that has filled a batch's
// room postpones the remaining records, which go through the pipeline again as a batch of their own. No thread waits
// for room, since the batch that must be written first might then find none free.
type overflow struct {
	postponed []*Batch // They have their places in their partitions' queues. Nothing is read until all are sent.
	// oversized is the one batch that may exceed its room, by one record's results, until the sink has them. It is the
	// first in its partition's queue, so it waits for no other batch.
	oversized *Batch
}

func (o *overflow) forgetReleased() {
	if o.oversized != nil && o.oversized.cost == 0 {
		o.oversized = nil
	}
}

// MayExceedRoom says whether one record's results may take more than is left of BatchRoom. If not, postpone the record.
func (b *Batch) MayExceedRoom() (may bool) {
	b.attempt.locked(func(m *machine) { may = m.makeOversized(b) })
	return may
}

// Postpone has a record, and all that follow it in the batch, go through the pipeline again. Any results that they have
// this time are dropped. It refuses for the first record of an oversized batch, which would otherwise never pass.
func (b *Batch) Postpone(original *record.Entry) (accepted bool) {
	at := slices.Index(b.Entries, original)
	b.attempt.locked(func(m *machine) {
		accepted = at > 0 || at == 0 && m.overflow.oversized != b
		if accepted {
			b.postponed = max(b.postponed, len(b.Entries)-at)
		}
	})
	return accepted
}

// setAsidePostponed takes the postponed records out of a batch that is about to be acked.
func (a *attempt) setAsidePostponed(b *Batch) {
	kept := len(b.Entries) - b.postponed
	postponed := make(map[*record.Entry]bool, b.postponed)
	for _, entry := range b.Entries[kept:] {
		postponed[entry] = true
	}
	b.results = slices.DeleteFunc(b.results, func(r Result) bool { return postponed[r.Original] })
	a.event(func(m *machine) {
		if b.state != discarded {
			m.postponeFrom(b, kept)
			a.interrupt()
		}
	})
}

// postponeFrom moves a batch's entries from that index on into a new batch, which follows it in the queue.
func (m *machine) postponeFrom(b *Batch, at int) {
	rest := &Batch{Chunk: b.Chunk}
	after := b.After
	rest.Entries, rest.After = b.Entries[at:], func(n int) record.Position { return after(at + n) }
	cost := entriesCost(rest.Entries)
	m.charge(b, -cost)
	m.charge(rest, cost)
	m.working++
	m.overflow.postponed = append(m.overflow.postponed, rest)

	p := m.partitions[b.Partition]
	place := slices.Index(p.queue, b)
	if at == 0 {
		p.queue[place] = rest
		m.discard(b)
		return
	}
	b.Entries = b.Entries[:at]
	p.queue = slices.Insert(p.queue, place+1, rest)
}

// makeOversized says whether b is, or has now become, the oversized batch.
func (m *machine) makeOversized(b *Batch) bool {
	o := &m.overflow
	o.forgetReleased()
	if queue := m.partitions[b.Partition].queue; o.oversized == nil && len(queue) > 0 && queue[0] == b && b.state != discarded {
		o.oversized = b
	}
	return o.oversized == b
}

// nextPostponed gives a postponed batch whose turn has come, or nil. While draining, sending one discards it.
func (m *machine) nextPostponed() *Batch {
	o := &m.overflow
	o.forgetReleased()
	o.postponed = slices.DeleteFunc(o.postponed, func(b *Batch) bool { return b.state == discarded })
	at := slices.IndexFunc(o.postponed, func(b *Batch) bool { return m.draining() || m.makeOversized(b) })
	if at < 0 {
		return nil
	}
	b := o.postponed[at]
	o.postponed = slices.Delete(o.postponed, at, at+1)
	if limit := m.pace.limit(); len(b.Entries) > limit && !m.draining() { // Earlier processors would work on all of them, each time.
		m.postponeFrom(b, limit)
	}
	return b
}
