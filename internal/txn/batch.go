package txn

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/sluice/sluice/internal/record"
)

// Batch is a chunk on its way through the pipeline.
type Batch struct {
	Chunk
	attempt *attempt

	mu        sync.Mutex
	results   []Result
	staged    bool // an output has seen it, if only to stage nothing
	postponed int  // how many of its last entries must go through the pipeline again
	passed    []passage
	setAside  bool

	// These fields belong to the machine.
	cost    int // bytes counted against the window
	sentAt  time.Time
	state   batchState
	refusal error // why none of it may be written
}

type batchState int

const (
	inPipeline batchState = iota
	answered              // acked or nacked
	discarded             // never to be written: the attempt is ending, or an earlier record of its partition must wait
)

// Context ends with the attempt, when the batch's results are no longer wanted.
func (b *Batch) Context() context.Context { return b.attempt.ctx }

// Stage takes results over, to be written once the batch is acked.
func (b *Batch) Stage(results []Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.staged = true
	if b.results == nil {
		b.results = results
	} else {
		b.results = append(b.results, results...)
	}
}

// Ack says that every result of the batch is staged or, with an error, that the batch must be read again.
func (b *Batch) Ack(err error) {
	if err == nil && b.setAside {
		err = errSetAside
	}
	if err == nil && b.postponed > 0 {
		b.attempt.setAsidePostponed(b)
	}
	b.attempt.ack(b, err)
}

func entriesCost(entries []*record.Entry) int {
	cost := len(entries) * int(unsafe.Sizeof(record.Entry{})+unsafe.Sizeof(record.Record{}))
	for _, entry := range entries {
		cost += record.Size(entry)
	}
	return cost
}

func resultsCost(results []Result) int {
	cost := len(results) * int(unsafe.Sizeof(Result{}))
	for i := range results {
		cost += record.Size(&results[i].Entry)
	}
	return cost
}
