package txn

import "time"

// readsPerInterval is how often a source that has run dry is read between two commits, under a Pacing.Interval.
const readsPerInterval = 8

// Pacing is what a sink asks of the transactions that follow one.
type Pacing struct {
	// Interval is the least time from a commit to the next. An attempt that is ending does not wait for it.
	Interval time.Duration
	// Headroom is the size that the sink could take, as a multiple of the last transaction's. Below 1 transactions shrink
	// by it, and only above 1 may they grow.
	Headroom float64
}

// heed takes the sink's word on the transaction in hand, before the machine is told how that ended.
func (m *machine) heed(now time.Time, p Pacing) {
	m.interval, m.commitFrom, m.mayGrow = p.Interval, now.Add(p.Interval), p.Headroom > 1
	if p.Headroom < 1 && m.records > 0 {
		m.pace.transaction = max(1, min(m.pace.transaction, int(float64(m.records)*p.Headroom)))
	}
}

// holdsWrites says whether ready batches are to wait for the next commit's time. A trickle then goes out in one request.
// A backlog is written meanwhile, as far as one transaction may hold it.
func (m *machine) holdsWrites(now time.Time) bool {
	if m.draining() || !now.Before(m.commitFrom) {
		return false
	}
	return m.records >= m.pace.transaction || !m.behind && m.held < m.pace.window/2
}

// restAfter has reading rest once a chunk has caught up with a topic, or each record of a trickle would cost a fetch.
// Other sources keep a schedule of their own.
func (m *machine) restAfter(b *Batch) {
	m.resting = m.interval > 0 && m.pausable && !b.Behind
	m.restUntil = time.Time{}
}

// endRest ends a rest whose time is up, and otherwise gives that time.
func (m *machine) endRest(now time.Time) time.Time {
	if m.resting && m.restUntil.IsZero() {
		m.restUntil = now.Add(m.interval / readsPerInterval)
	}
	if !now.Before(m.restUntil) {
		m.resting, m.restUntil = false, time.Time{}
	}
	return m.restUntil
}
