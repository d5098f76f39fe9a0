package rules

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// Verdict is what became of one rule on one record.
type Verdict string

// The verdicts.
const (
	Matched    Verdict = "matched"
	Dropped    Verdict = "dropped"  // it matched, and its transform gave drop()
	Filtered   Verdict = "filtered" // its filter was false
	Empty      Verdict = "empty"    // its explode gave no element
	Failed     Verdict = "failed"   // see Explanation.Err and Failures
	Withheld   Verdict = "withheld" // under IsolateRule, it depends on a rule that failed
	Disabled   Verdict = "disabled"
	NotReached Verdict = "not reached" // an earlier rule stopped or failed
)

// Read is a value that a rule read.
type Read struct {
	Column string `json:"column"`
	Expr   string `json:"expr"`  // such as this.user.id
	Value  string `json:"value"` // as JSON, cut short if long; "nil" if missing
}

// Step is one rule's part in an Explanation.
type Step struct {
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"verdict"`
	Results int     `json:"results"`
	Reads   []Read  `json:"reads,omitempty"`
}

// Explanation is what the rules make of a record, and why.
type Explanation struct {
	Steps    []Step          // one for each rule that names the record's topic, in order
	Results  []record.Record // empty if Err is set
	Err      *Error          // why the whole record failed
	Failures []*Error        // of the rules that failed alone, under IsolateRule
}

// Explain applies the rules as a Runner does, and notes each verdict. Goroutines may call it at once.
func (s *Ruleset) Explain(in *Input) Explanation {
	r := s.NewRunner()
	r.tracer = &tracer{}
	r.tracer.arena.Reset(value.MaxSteps)
	r.machine.Trace = r.tracer.read
	var e Explanation
	e.Results, e.Failures, e.Err = Sort(r.Apply(nil, in))
	traced := r.tracer.steps
	for _, rule := range s.index.rulesFor(in.position().Topic).all {
		step := Step{Rule: rule.ID, Verdict: NotReached}
		if !rule.Enabled {
			step.Verdict = Disabled
		} else if len(traced) > 0 {
			step, traced = traced[0], traced[1:]
		}
		e.Steps = append(e.Steps, step)
	}
	return e
}

// Sort takes apart what Apply gave for one record that had no Owner and no Owed: its results, the failures of isolated
// rules, and that of the whole record.
func Sort(applied []record.Record) (results []record.Record, failures []*Error, whole *Error) {
	for ; len(applied) > 0 && applied[0].Err != nil; applied = applied[1:] {
		if applied[0].Owner == nil {
			return nil, nil, fault.From(applied[0].Err)
		}
		failures = append(failures, fault.From(applied[0].Err))
	}
	return applied, failures, nil
}

// tracer notes what a runner does. A nil one notes nothing.
type tracer struct {
	steps  []Step
	column string
	reads  []Read // of the current rule

	arena      value.Arena // see display
	overBudget bool
}

func (t *tracer) enter(column string) {
	if t != nil {
		t.column = column
	}
}

func (t *tracer) finish(rule *rule, verdict Verdict, results int) {
	if t != nil {
		t.steps = append(t.steps, Step{Rule: rule.ID, Verdict: verdict, Results: results, Reads: t.reads})
		t.reads = nil
	}
}

func (t *tracer) forgetReads() {
	if t != nil {
		t.reads = nil
	}
}

func (t *tracer) read(expr string, v *value.Value) {
	const mostReads = 50
	if len(t.reads) == mostReads {
		return
	}
	if read := (Read{t.column, cutShort(expr), t.display(v)}); !slices.Contains(t.reads, read) {
		t.reads = append(t.reads, read)
	}
}

// display formats a value with a separate arena, so that tracing does not use up the rules' steps. A loop can read a
// huge value a million times. So once tracing has used a record's worth of steps, it shows only small values.
func (t *tracer) display(v *value.Value) string {
	const smallSteps = 32
	if t.overBudget || t.arena.Exhausted() {
		t.overBudget = true
		t.arena.Reset(smallSteps)
	}
	json, err := t.arena.AppendJSON(nil, v)
	if v == nil || err != nil {
		return v.Kind().String()
	}
	return cutShort(value.View(json))
}

func cutShort(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
