// Package bridge carries records across Benthos, either packed into one message or as a message each.
package bridge

import (
	"context"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

// Pack is the content of a packed message. Whoever gets one leaves it unchanged.
type Pack struct {
	Records      []record.Record
	RulesVersion string // of the last rules that the records passed

	next *Pack // made of this one
}

var slabs record.Slabs[record.Record]

// NewRecords gives room for the records of a pack.
func NewRecords(n int) []record.Record { return slabs.Take(n) }

// recycle ends a pack and all that were made of it, once their batch has been acked.
func (p *Pack) recycle() {
	for ; p != nil; p = p.next {
		slabs.Give(p.Records)
		p.Records = nil
	}
}

type packKey struct{}

// PackOf gives the pack that msg carries, or nil if msg is a single record.
func PackOf(msg *service.Message) *Pack {
	pack, _ := msg.Context().Value(packKey{}).(*Pack)
	return pack
}

// Repack gives a message that carries pack in place of the one in msg.
func Repack(msg *service.Message, pack *Pack) *service.Message {
	PackOf(msg).next = pack
	return msg.Copy().WithContext(context.WithValue(msg.Context(), packKey{}, pack))
}

// Emit gives the messages in which an input sends sources on. Each has ctx behind its own context.
func Emit(ctx context.Context, sources []*record.Entry, packed bool) service.MessageBatch {
	if !packed {
		return messagesOf(ctx, sources)
	}
	pack := &Pack{Records: NewRecords(len(sources))[:len(sources)]}
	for i, source := range sources {
		pack.Records[i] = record.From(source)
	}
	return service.MessageBatch{service.NewMessage(nil).WithContext(context.WithValue(ctx, packKey{}, pack))}
}

type permitKey struct{}

// PermitPacking lets the next input that is built pack its batches. Benthos builds a stream's top-level input
// before its processors, so the permit never reaches the source of a rules processor.
func PermitPacking(res *service.Resources) {
	res.SetGeneric(permitKey{}, new(atomic.Bool))
}

// ClaimPacking says whether the input now being built is the one that packs.
func ClaimPacking(res *service.Resources) bool {
	permit, _ := res.GetGeneric(permitKey{})
	claimed, permitted := permit.(*atomic.Bool)
	return permitted && claimed.CompareAndSwap(false, true)
}

// TopUp adds to one of Benthos's own counters, which has counted a pack as one message, so that it counts records.
type TopUp struct {
	counter *service.MetricCounter
	surplus atomic.Int64 // empty packs that Benthos counted; a counter cannot go down
}

// NewTopUp takes the name of a Benthos counter, such as input_received.
func NewTopUp(res *service.Resources, name string) *TopUp {
	return &TopUp{counter: res.Metrics().NewCounter(name)}
}

// Count accounts for one pack of that many records.
func (t *TopUp) Count(records int) {
	if missing := int64(records) - 1 - t.surplus.Swap(0); missing >= 0 {
		t.counter.Incr(missing)
	} else {
		t.surplus.Add(-missing)
	}
}
