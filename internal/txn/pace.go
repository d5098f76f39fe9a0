package txn

import (
	"cmp"
	"math"
	"runtime"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	firstBatch = 8                      // small, since nothing is known yet of how slow a record is
	quickBatch = 250 * time.Millisecond // a batch that is back sooner may grow
	slowBatch  = time.Second            // one that takes longer shrinks, so that positions keep advancing
	batchBytes = 2 << 20                // with its results, so that a large fan-out stays within the window and the CPU's cache
	unbounded  = math.MaxInt32
)

// pace learns, across attempts, how many records a batch and a transaction should hold.
type pace struct {
	window      int // the most bytes to hold, from reading until the sink has them
	maxBatch    int
	batch       int
	transaction int
	suspects    map[record.Partition]int // records to send one by one, to show which of a nacked batch is at fault
}

func newPace(limits Limits) *pace {
	// The default window is some 15 ms of work. More only gives the garbage collector more to scan.
	window := cmp.Or(limits.MaxBufferedBytes, min(4+4*runtime.GOMAXPROCS(0), 64)<<20)
	maxBatch := cmp.Or(limits.MaxBatchRecords, DefaultMaxBatchRecords)
	return &pace{window: window, maxBatch: maxBatch, batch: min(firstBatch, maxBatch), transaction: unbounded, suspects: map[record.Partition]int{}}
}

func (p *pace) limit() int { return min(p.batch, p.transaction) }

// cut gives the batches in which a chunk enters the pipeline.
func (p *pace) cut(chunk Chunk) []*Batch {
	n := len(chunk.Entries)
	if p.suspects[chunk.Partition] <= 0 || n == 0 {
		return []*Batch{{Chunk: chunk}}
	}
	p.suspects[chunk.Partition] -= n
	batches := make([]*Batch, n)
	for i := range batches {
		batches[i] = &Batch{Chunk: chunk}
		batches[i].Entries = chunk.Entries[i : i+1]
		batches[i].After = func(int) record.Position { return chunk.After(i + 1) }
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

// failed halves the next transaction. Otherwise one that is too large to finish in time would be tried for ever.
func (p *pace) failed(records int) {
	if records > 0 {
		p.transaction = max(1, min(p.transaction, records/2))
	}
}

func (p *pace) committed() { p.transaction = min(unbounded/2, p.transaction) * 2 }
