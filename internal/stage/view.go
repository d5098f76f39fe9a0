package stage

import (
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// View is a stage at one moment. It holds no secret, no table row and no value of a record.
type View struct {
	Label     string
	Awaited   string          // what the gate waits for; empty once it is open
	Held      int             // batches that wait
	Snapshots []gate.Snapshot // the rules, then each table; a Refusal of the rules is mostly a rules.Errors
	Rules     []rules.Rule    // in force, in the order in which they run; do not change them
	Topics    []TopicCounts
	Flows     []Flow
	Failures  []Failure // the latest first
}

// View may be called at any time, and holds up no batch for longer than a copy of the counts.
func (s *Stage) View() View {
	view := View{Label: s.label, Awaited: s.gate.Awaited(), Held: s.gate.Held(), Snapshots: s.gate.Snapshots()}
	if set := s.gate.State().Rules; set != nil {
		view.Rules = set.Rules()
	}
	s.history.copyInto(&view)
	return view
}

// StandInSecret is the value of every secret in Try. With the real ones, whoever can reach the console could hash
// guesses until one matched a pseudonym in the output.
const StandInSecret = "stand-in"

// Try shows what rows, a JSON array of rules, make of a record, with the tables in force; nil rows are the rules in
// force. It changes and counts nothing. If the rows are refused, the error is a rules.Errors.
func (s *Stage) Try(rows []byte, source *record.Entry) (rules.Explanation, error) {
	state := s.gate.State()
	if len(state.Tables) < len(s.config.Tables) || rows == nil && state.Rules == nil {
		return rules.Explanation{}, fmt.Errorf("still waiting for %s", s.gate.Awaited())
	}
	if rows == nil {
		rows, _ = json.Marshal(state.Rules.Rules())
	}
	env := s.config.Env()
	env.Secrets = map[string]string{}
	for name := range s.config.Secrets {
		env.Secrets[name] = StandInSecret
	}
	set, err := rules.Compile(rows, env)
	if err != nil {
		return rules.Explanation{}, err
	}
	return Explain(set, state.Tables, source), nil
}

// Explain says what a stage would make of a record, and why.
func Explain(set *rules.Ruleset, tables rules.Tables, source *record.Entry) rules.Explanation {
	if !set.Names(source.Topic) {
		return rules.Explanation{Err: Unnamed(source.Topic)}
	}
	return set.Explain(&rules.Input{Record: record.From(source), Tables: tables})
}
