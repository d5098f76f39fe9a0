package plugin

import (
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/record"
)

// Pack is the content of a packed message, which carries a whole batch. Whoever gets one leaves it unchanged.
type Pack struct {
	Records      []record.Record
	RulesVersion string // of the last rules that the records passed

	next *Pack // made of this one
}

var slabs record.Slabs[record.Record]

// NewRecords gives room for the records of a pack.
func NewRecords(n int) []record.Record { return slabs.Take(n) }

// recycle frees a pack and all that were made of it for reuse, once their batch has been acked.
func (p *Pack) recycle() {
	for ; p != nil; p = p.next {
		slabs.Give(p.Records)
		p.Records = nil
	}
}

func packOf(entries []*record.Entry) *Pack {
	pack := &Pack{Records: NewRecords(len(entries))[:len(entries)]}
	for i, entry := range entries {
		pack.Records[i] = record.From(entry)
	}
	return pack
}

// PackOf gives the pack that msg carries, or nil if msg is a single record.
func PackOf(msg *service.Message) *Pack { return envelopeOf(msg).pack }

// Repack gives a message that carries pack in place of the one in msg.
func Repack(msg *service.Message, pack *Pack) *service.Message {
	old := envelopeOf(msg)
	old.pack.next = pack
	return msg.Copy().WithContext(&envelope{Context: msg.Context(), batch: old.batch, pack: pack})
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
