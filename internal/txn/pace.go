package txn

import (
	"math"
	"time"
)

const (
	firstBatch = 8                      // small, since nothing is known yet of how slow a record is
	quickBatch = 250 * time.Millisecond // a batch that is back sooner may grow
	slowBatch  = time.Second            // one that takes longer shrinks, so that offsets keep advancing
	unbounded  = math.MaxInt32
)

// pace learns, across epochs, how many source records a batch and a transaction should hold.
type pace struct {
	maxBatch    int
	batch       int
	transaction int

	// After a batch that took longer than the timeout, its records go through alone, to show which one is slow.
	suspectLane Lane
	suspects    int
}

func newPace(maxBatch int) *pace {
	return &pace{maxBatch: maxBatch, batch: min(firstBatch, maxBatch), transaction: unbounded}
}

func (p *pace) limit() int {
	if p.suspects > 0 {
		return 1
	}
	return min(p.batch, p.transaction)
}

func (p *pace) batchTook(lane Lane, records int, took time.Duration) {
	if lane == p.suspectLane {
		p.suspects = max(0, p.suspects-records)
	}
	switch {
	case took > slowBatch:
		p.batch = max(1, min(p.batch, int(time.Duration(records)*slowBatch/2/took)))
	case took < quickBatch && records > 0:
		p.batch = max(p.batch, min(p.maxBatch, 2*records))
	}
}

// failed shrinks what is tried next, or work too large to finish in time would be replayed for ever.
func (p *pace) failed(records int) {
	if records > 0 {
		p.transaction = max(1, min(p.transaction, records/2))
	}
}

func (p *pace) committed() { p.transaction = min(unbounded/2, p.transaction) * 2 }
