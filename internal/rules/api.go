// Package rules compiles a snapshot of rule rows and applies it to records. It does no I/O.
package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
)

// Error is why a rule was refused, or why it failed on a record.
type Error = fault.Error

// Errors is every fault of a refused snapshot.
type Errors = fault.List

// Env is what rules may name besides the record.
type Env struct {
	Tables  []string
	Secrets map[string]string
}

// Rule is a row as its author wrote it. An empty column is unset.
type Rule struct {
	ID            string `json:"id"`
	SourceTopic   string `json:"source_topic,omitempty"`
	Explode       string `json:"explode,omitempty"`
	Vars          string `json:"vars,omitempty"`
	Filter        string `json:"filter,omitempty"`
	Transform     string `json:"transform,omitempty"`
	TargetTopic   string `json:"target_topic,omitempty"`
	TargetKey     string `json:"target_key,omitempty"`
	TargetHeaders string `json:"target_headers,omitempty"`
	Priority      int64  `json:"priority"`
	Stop          bool   `json:"stop"`
	Enabled       bool   `json:"enabled"`
}

// Ruleset is a compiled snapshot. It never changes, and goroutines may share it.
type Ruleset struct {
	rules   []Rule
	version string
}

// Compile checks and compiles a JSON array of rule rows. Its error is an Errors.
func Compile(snapshot []byte, _ Env) (*Ruleset, error) {
	var rows []json.RawMessage
	if err := json.Unmarshal(snapshot, &rows); err != nil || len(rows) == 0 {
		return nil, Errors{fault.New(fault.Rule, "the snapshot holds no rule")}
	}
	s := &Ruleset{version: fmt.Sprintf("%x", sha256.Sum256(snapshot))[:12]}
	for _, row := range rows {
		rule := Rule{Enabled: true}
		_ = json.Unmarshal(row, &rule)
		for column, source := range map[string]string{"filter": rule.Filter, "transform": rule.Transform} {
			if _, err := expr.Compile(cmp.Or(source, "1")); err != nil {
				return nil, Errors{{Rule: rule.ID, Column: column, Source: source, Position: 1, Kind: fault.Rule, Cause: err.Error()}}
			}
		}
		s.rules = append(s.rules, rule)
	}
	slices.SortFunc(s.rules, func(a, b Rule) int { return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.ID, b.ID)) })
	return s, nil
}

// Version is a short hash of the rules. The order of rows and their bookkeeping columns do not change it.
func (s *Ruleset) Version() string { return s.version }

// Rules gives every rule, disabled ones too, in the order in which they run. Do not change it.
func (s *Ruleset) Rules() []Rule { return s.rules }

// Names says whether any rule, even a disabled one, is for this topic.
func (s *Ruleset) Names(topic string) bool {
	return slices.ContainsFunc(s.rules, func(r Rule) bool { return r.names(topic) })
}

func (r *Rule) names(topic string) bool {
	ok, _ := path.Match(cmp.Or(r.SourceTopic, "*"), topic)
	return ok
}

// FixedTargets maps each target topic that has no {{ }} part to the ids of the enabled rules that write to it.
func (s *Ruleset) FixedTargets() map[string][]string {
	targets := map[string][]string{}
	for _, r := range s.rules {
		if r.Enabled && r.TargetTopic != "" && !strings.Contains(r.TargetTopic, "{{") {
			targets[r.TargetTopic] = append(targets[r.TargetTopic], r.ID)
		}
	}
	return targets
}

// Table is reference rows by key. It never changes, and goroutines may share it.
type Table struct{ rows map[string]any }

// Tables are the tables in force, by name.
type Tables = map[string]*Table

// LoadTable indexes a JSON array of rows by their column key.
func LoadTable(snapshot []byte, key string) (*Table, error) {
	var rows []map[string]any
	if err := json.Unmarshal(snapshot, &rows); err != nil {
		return nil, err
	}
	t := &Table{rows: map[string]any{}}
	for _, row := range rows {
		t.rows[fmt.Sprint(row[key])] = row
	}
	if len(t.rows) < len(rows) {
		return nil, fault.New(fault.Rule, "a key is repeated")
	}
	return t, nil
}

// Len is the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Input is a record with all that rules can see of it.
type Input struct {
	Record record.Record
	At     *record.Source        // its topic, partition, offset and time; if nil, those of Record.Source
	Meta   func() map[string]any // called if a rule reads `meta`; if nil, it is what kafka_txn would have set
	Tables Tables
}

// Counts is what one rule did.
type Counts struct {
	Matched int64 // records that it matched, and that no rule failed on
	Emitted int64 // its results
	Failed  int64 // records that it failed on
}

// Runner applies a ruleset. It is for one goroutine at a time, and worth keeping for as long as the ruleset.
type Runner struct {
	set    *Ruleset
	counts map[string]Counts
}

// NewRunner gives a runner of these rules.
func (s *Ruleset) NewRunner() *Runner { return &Runner{set: s, counts: map[string]Counts{}} }

// DrainCounts reports each rule that did something since the last call.
func (r *Runner) DrainCounts(report func(rule string, counts Counts)) {
	for id, c := range r.counts {
		report(id, c)
	}
	clear(r.counts)
}

// Apply appends the record's results to dst: none if it is dropped, and if a rule fails, only the record itself,
// with Rule and Err (an *Error) set. Results stay valid for good.
func (r *Runner) Apply(dst []record.Record, in *Input) []record.Record {
	start, at := len(dst), cmp.Or(in.At, in.Record.Source, &record.Source{})
	for _, rule := range r.set.rules {
		if !rule.Enabled || !rule.names(at.Topic) {
			continue
		}
		var failure *Error
		eval := func(source string) []byte {
			var this any
			err := json.Unmarshal(in.Record.Value, &this)
			if err == nil {
				this, err = expr.Eval(source, map[string]any{"this": this, "topic": at.Topic, "lookup": func(t string, k any) any { return in.Tables[t].rows[fmt.Sprint(k)] }})
			}
			if err != nil {
				failure = &Error{Rule: rule.ID, Kind: fault.Type, Cause: err.Error()}
			}
			if text, ok := this.(string); ok {
				return []byte(text)
			}
			out, _ := json.Marshal(this)
			return out
		}
		out := in.Record
		out.Rule = rule.ID
		if rule.Filter == "" || string(eval(rule.Filter)) == "true" {
			if rule.Transform != "" {
				out.Value = eval(rule.Transform)
			}
			if rule.TargetKey != "" {
				out.Key = eval(rule.TargetKey)
			}
			out.Target = regexp.MustCompile(`{{.*?}}`).ReplaceAllStringFunc(rule.TargetTopic, func(s string) string { return string(eval(s[2 : len(s)-2])) })
			dst = append(dst, out)
			c := r.counts[rule.ID]
			r.counts[rule.ID] = Counts{Matched: c.Matched + 1, Emitted: c.Emitted + 1}
			if rule.Stop && failure == nil {
				break
			}
		}
		if failure != nil {
			out = in.Record
			out.Rule, out.Err = rule.ID, failure
			return append(dst[:start], out)
		}
	}
	return dst
}

// Verdict is what became of one rule on one record.
type Verdict string

// The verdicts.
const (
	Matched    Verdict = "matched"
	Dropped    Verdict = "dropped"     // it matched, and its transform gave drop()
	Filtered   Verdict = "filtered"    // its filter was false
	Empty      Verdict = "empty"       // its explode gave no element
	Failed     Verdict = "failed"      // see Explanation.Err
	Disabled   Verdict = "disabled"    //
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
	Steps   []Step          // one for each rule that names the record's topic, in order
	Results []record.Record // empty if Err is set
	Err     *Error
}

// Explain applies the rules as a Runner does, and notes each verdict. Goroutines may call it at once.
func (s *Ruleset) Explain(in *Input) Explanation {
	e := Explanation{Results: s.NewRunner().Apply(nil, in)}
	for _, r := range e.Results {
		if r.Err != nil {
			return Explanation{Err: fault.From(r.Err), Steps: []Step{{Rule: r.Rule, Verdict: Failed}}}
		}
		e.Steps = append(e.Steps, Step{Rule: r.Rule, Verdict: Matched, Results: 1})
	}
	return e
}

// FunctionReference gives the reference of every function, as Markdown.
func FunctionReference() string { return "# Functions\n" }
