package replaycmd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// inForce is the rules that a pass's stream runs at one moment.
type inForce struct {
	rules  []rules.Rule     // of the processor whose rules a letter owes by name
	held   []history.Change // to those
	others []rules.Rule     // of its other rules processors
}

// awaitRules waits until the stream has loaded its rules and tables.
func (p *pass) awaitRules(ctx context.Context) (inForce, error) {
	isLoading := func(processor *liverules.Processor) bool { return processor.Awaited() != "" }
	for wanted := len(p.job.StreamRules()); ; {
		if running := p.runtime.Rules(); len(running) >= wanted && !slices.ContainsFunc(running, isLoading) {
			return p.rulesInForce(), nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return inForce{}, ctx.Err()
		}
	}
}

func (p *pass) rulesInForce() (now inForce) {
	running := p.runtime.Rules()
	for _, processor := range running {
		switch state := processor.InForce(); {
		case state.Rules == nil: // The gate has shut again.
		case len(running) == 1 || processor.Isolates():
			now.rules, now.held = state.Rules.Rules(), state.Held
		default:
			now.others = append(now.others, state.Rules.Rules()...)
		}
	}
	return now
}

// enabled gives the ids in order.
func (f inForce) enabled() (ids []string) {
	for _, rule := range f.rules {
		if rule.Enabled {
			ids = append(ids, rule.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// find gives the rule that --rule names, if it can be run by itself.
func (f inForce) find(id string) (rules.Rule, error) {
	for _, change := range f.held {
		if slices.Contains(change.IDs(), id) {
			return rules.Rule{}, fmt.Errorf("a change to rule %q is held, so it does not run as the table has it. First mend this: %w", id, change.Faults)
		}
	}
	hasID := func(rule rules.Rule) bool { return rule.ID == id }
	switch i := slices.IndexFunc(f.rules, hasID); {
	case i >= 0 && f.rules[i].Enabled:
		return f.rules[i], nil
	case i >= 0:
		return rules.Rule{}, fmt.Errorf("rule %q is disabled: enable it first", id)
	case slices.ContainsFunc(f.others, hasID):
		return rules.Rule{}, fmt.Errorf("the job has several rules processors, and rule %q is not in the one with `isolation: rule`: only the rules of that one can run by themselves", id)
	}
	return rules.Rule{}, fmt.Errorf("the job has no rule %q: `sluice rules check` lists its rules", id)
}
