package liverules

import (
	"fmt"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// View is a processor at one moment. It holds no secret, no table row and no value of a record.
type View struct {
	Label       string
	Awaited     string           // what the gate waits for; empty once it is open
	Held        int              // batches that wait
	Snapshots   []Status         // of the rules, and then of each table; a Refusal of the rules is mostly a rules.Errors
	Rules       []rules.Rule     // in force, in the order in which they run; do not change them
	HeldChanges []history.Change // of the rules; do not change them
	Topics      []TopicCounts
	Flows       []Flow
	Failures    []Failure // the latest first
}

// View may be called at any time, and holds up no batch for longer than a copy of the counts.
func (p *Processor) View() View {
	view := View{Label: p.config.Label, Awaited: p.Awaited(), Held: int(p.held.Load()), Snapshots: p.statuses()}
	if state := p.state.Load(); state.Rules != nil {
		view.Rules, view.HeldChanges = state.Rules.Rules(), state.Held
	}
	p.totals.copyInto(&view)
	return view
}

// InForce gives the rules and tables that the next batch will meet. Do not change them.
func (p *Processor) InForce() *State { return p.state.Load() }

// Try shows what a JSON array of rules makes of a record, with the tables in force. It changes and counts nothing. If the
// rules are refused, the error is a rules.Errors. They get no real secret, or whoever can reach the console could hash
// guesses until one matched a pseudonym in the output.
func (p *Processor) Try(rows []byte, entry *record.Entry) (rules.Explanation, error) {
	tables := p.state.Load().Tables
	if len(tables) < len(p.config.Tables) {
		return rules.Explanation{}, fmt.Errorf("still waiting for %s", p.Awaited())
	}
	set, err := rules.Compile(rows, p.config.WithoutSecrets().Env())
	if err != nil {
		return rules.Explanation{}, err
	}
	return set.Explain(&rules.Input{Record: record.From(entry), Tables: tables, Isolation: p.config.Isolation}), nil
}
