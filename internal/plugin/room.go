package plugin

import (
	"context"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

// Postponer is a batch whose input can send its last records again, where their results would take too much memory.
// See txn.Batch for the methods.
type Postponer interface {
	MayExceedRoom() bool
	Postpone(original *record.Entry) (accepted bool)
}

// PostponerOf gives the batch that a message was read in, and nil for a stock input's message.
func PostponerOf(msg *service.Message) Postponer {
	if batch := envelopeOf(msg).batch; batch != nil {
		return batch
	}
	batch, _ := msg.Context().Value(polledBatchKey{}).(Postponer)
	return batch
}

// polledBatch is the one batch that a poll with no coordinator has in the pipeline.
type polledBatch struct {
	rows []*record.Entry

	mu        sync.Mutex
	postponed int // how many of the last rows
}

type polledBatchKey struct{}

func (b *polledBatch) context() context.Context {
	return context.WithValue(context.Background(), polledBatchKey{}, b)
}

func (*polledBatch) MayExceedRoom() bool { return true }

func (b *polledBatch) Postpone(original *record.Entry) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.Index(b.rows, original)
	if at > 0 {
		b.postponed = max(b.postponed, len(b.rows)-at)
	}
	return at > 0
}

// sendInParts sends rows until none is postponed. After a postponement it sends at most twice as many as have just
// passed, since earlier processors work on all that it sends.
func sendInParts(rows []*record.Entry, send func(*polledBatch) error) error {
	for limit := len(rows); len(rows) > 0; {
		b := &polledBatch{rows: rows[:min(limit, len(rows))]}
		if err := send(b); err != nil {
			return err
		}
		passed := len(b.rows) - b.postponed
		rows, limit = rows[passed:], 2*passed
	}
	return nil
}

// MayPostpone says whether a processor may leave a message out, to get it again in a later batch. Inside a processor
// that pairs each message with its outcome, that would be taken for the outcome. A resource may be used inside one.
func MayPostpone(res *service.Resources) bool {
	h, err := NewHost(res)
	return err == nil && h.stream.MayPostpone && !slices.ContainsFunc(h.path, func(step string) bool {
		return slices.Contains([]string{"branch", "workflow", "cached", "processor_resources"}, step)
	})
}
