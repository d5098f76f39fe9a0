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
	epoch *epoch
	gated bool // the process was not ready when it was sent, so its time says nothing of its records

	mu      sync.Mutex
	results []Result
	staged  bool // an output has seen it, if only to stage nothing

	// The machine's.
	cost   int // bytes counted against the window
	sentAt time.Time
	state  batchState
	nacked error
}

type batchState int

const (
	inPipeline batchState = iota
	acked                 // or nacked
	void                  // it will never be written: the epoch is ending, or it follows a record at which its lane waits
)

type batchKey struct{}

// Context is what the batch's messages must carry. It ends with the epoch, when their results are wanted no more.
func (b *Batch) Context() context.Context { return context.WithValue(b.epoch.ctx, batchKey{}, b) }

// BatchOf gives the batch that a message's context belongs to, or nil if no coordinator read it.
func BatchOf(ctx context.Context) *Batch {
	b, _ := ctx.Value(batchKey{}).(*Batch)
	return b
}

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
func (b *Batch) Ack(err error) { b.epoch.ack(b, err) }

func sourcesCost(sources []*record.Entry) int {
	cost := len(sources) * int(unsafe.Sizeof(record.Entry{})+unsafe.Sizeof(record.Record{}))
	for _, source := range sources {
		cost += payloadSize(source)
	}
	return cost
}

func resultsCost(results []Result) int {
	cost := len(results) * int(unsafe.Sizeof(Result{}))
	for i := range results {
		cost += len(results[i].Record.Value)
	}
	return cost
}

func payloadSize(r *record.Entry) int {
	size := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}
