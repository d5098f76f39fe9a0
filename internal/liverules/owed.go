package liverules

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/record"
)

// Ledger says, in a replay or a backfill, which of a stream's rules processors writes only what a record is owed. The
// others pass on all their results, as they do in the job.
type Ledger struct {
	// Processors lists them, and first the one that answers for a rule which none of them has.
	Processors func() []*Processor

	holders sync.Map // by rule; one must hold for a record's whole way, even if the rules change meanwhile
}

// Share gives what a processor is to take a record to be owed. It may wait for the rules of the others until ctx ends.
func (l *Ledger) Share(ctx context.Context, p *Processor, owed record.Owed) record.Owed {
	processors := l.Processors()
	if len(processors) < 2 {
		return owed
	}
	named := slices.Concat(owed.Rules, owed.Except, owed.Swap)
	holder := l.holderOf(ctx, processors, append(named, owed.Failed)[0])
	if holder != p {
		return record.Owed{Backfill: owed.Backfill}
	}
	if other := firstWith(ctx, processors, owed.Failed); other != nil && other != p {
		owed.Failed = ""
	}
	if len(owed.Swap) > 0 && !owed.IsList() && l.holderOf(ctx, processors, owed.Swap[0]) != p {
		owed.Swap = nil
	}
	return owed
}

func (l *Ledger) holderOf(ctx context.Context, processors []*Processor, rule string) *Processor {
	holder, known := l.holders.Load(rule)
	if !known {
		found := firstWith(ctx, processors, rule)
		if found == nil {
			found = processors[0]
		}
		if ctx.Err() != nil { // Some rules may not have loaded.
			return found
		}
		holder, _ = l.holders.LoadOrStore(rule, found)
	}
	return holder.(*Processor)
}

// firstWith gives the first processor that has the rule, or nil.
func firstWith(ctx context.Context, processors []*Processor, rule string) *Processor {
	for _, p := range processors {
		state := p.state.Load()
		for ; state.Rules == nil; state = p.state.Load() {
			select {
			case <-state.replaced:
			case <-ctx.Done():
				return nil
			}
		}
		if state.Rules.Has(rule) {
			return p
		}
	}
	return nil
}

// Share is Ledger.Share for this processor.
func (b *Batch) Share(ctx context.Context, owed record.Owed) *record.Owed {
	if ledger := b.processor.config.Ledger; ledger != nil {
		owed = ledger.Share(ctx, b.processor, owed)
	}
	return &owed
}
