package plugin

import (
	"cmp"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
)

// OwedOf gives what each record of a message's batch is owed. It is nil except in a replay or a backfill.
func OwedOf(msg *service.Message) map[*record.Entry]record.Owed {
	if batch := envelopeOf(msg).batch; batch != nil {
		return batch.Owed
	}
	return nil
}

type ledgerKey struct{}

// ledger gives the one that all rules processors share. A replay or a backfill runs a single stream.
func (h *Host) ledger() *liverules.Ledger {
	ledger, _ := h.res.GetOrSetGeneric(ledgerKey{}, &liverules.Ledger{Processors: h.rulesOfStream})
	return ledger.(*liverules.Ledger)
}

// rulesOfStream lists the isolating processor first. It leaves out a resource that the stream does not use.
func (h *Host) rulesOfStream() (all []*liverules.Processor) {
	found, _ := h.runtime.find(func(c *component) bool {
		return c.rules != nil && (!slices.Contains(c.path, "processor_resources") || slices.Contains(h.stream.Resources, c.label))
	})
	rank := func(c *component) int {
		switch {
		case c.rules.Isolates():
			return 0
		case slices.Contains(c.path, "pipeline"):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(a, b *component) int { return cmp.Compare(rank(a), rank(b)) })
	for _, c := range found {
		all = append(all, c.rules)
	}
	return all
}
