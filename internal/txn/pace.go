package txn

import (
	"math"
	"time"
)

const (
	firstBatch = 8                      // small, since nothing is known yet of how slow a record is
	quickBatch = 250 * time.Millisecond // a batch that is back sooner may grow
	slowBatch  = time.Second            // one that takes longer shrinks, so that offsets keep advancing
	batchBytes = 2 << 20                // with its results; so a large fan-out stays within the window, and within the CPU's cache
	unbounded  = math.MaxInt32
)

// pace learns, across epochs, how many source records a batch and a transaction should hold.
type pace struct {
	maxBatch    int
	batch       int
	transaction int
	suspects    map[Lane]int // records to send one by one, to show which of a nacked or overdue batch is at fault
}

func newPace(maxBatch int) *pace {
	return &pace{maxBatch: maxBatch, batch: min(firstBatch, maxBatch), transaction: unbounded, suspects: map[Lane]int{}}
}

func (p *pace) limit() int { return min(p.batch, p.transaction) }

// cut gives the batches in which a chunk enters the pipeline.
func (p *pace) cut(chunk Chunk) []*Batch {
	n := len(chunk.Sources)
	if p.suspects[chunk.Lane] <= 0 || n == 0 {
		return []*Batch{{Chunk: chunk}}
	}
	p.suspects[chunk.Lane] -= n
	batches := make([]*Batch, n)
	for i := range batches {
		after := func(int) Position { return chunk.After(i + 1) }
		batches[i] = &Batch{Chunk: Chunk{Lane: chunk.Lane, Sources: chunk.Sources[i : i+1], After: after, Behind: chunk.Behind}}
	}
	return batches
}

func (p *pace) batchTook(records, bytes int, took time.Duration) {
	fit := max(1, records*batchBytes/max(bytes, 1))
	switch {
	case took > slowBatch:
		p.batch = max(1, min(p.batch, int(time.Duration(records)*slowBatch/2/took)))
	case took < quickBatch:
		p.batch = max(p.batch, min(p.maxBatch, 2*records))
	}
	p.batch = min(p.batch, fit)
}

// failed shrinks what is tried next, or work too large to finish in time would be replayed for ever.
func (p *pace) failed(records int) {
	if records > 0 {
		p.transaction = max(1, min(p.transaction, records/2))
	}
}

func (p *pace) committed() { p.transaction = min(unbounded/2, p.transaction) * 2 }
