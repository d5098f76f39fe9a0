// Package rules compiles a snapshot of rule rows and applies it to records. It does no I/O.
//
// Its sub-packages are layers: row reads the rows, program compiles and runs their expressions, funcs declares what
// those can call, value is what they compute with, jsonscan reads JSON, and table holds rows for lookup.
package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/funcs"
	"github.com/sluice/sluice/internal/rules/program"
	"github.com/sluice/sluice/internal/rules/row"
	"github.com/sluice/sluice/internal/rules/table"
)

type (
	// Error is why a rule was refused, or why it failed on a record.
	Error = fault.Error
	// Errors lists everything that is wrong with a refused snapshot.
	Errors = fault.List
	// Env is what rules may name besides the record.
	Env = funcs.Env
	// Rule is a row as its author wrote it.
	Rule = row.Rule
	// Table is reference rows by key. It never changes, and goroutines may share it.
	Table = table.Table
	// Tables are the tables in force, by name.
	Tables = map[string]*Table
)

// Ruleset is a compiled snapshot. It never changes, and goroutines may share it.
type Ruleset struct {
	rows     []Rule
	rules    []rule
	index    topicIndex
	compiler *program.Compiler
	version  string
}

// Compile checks and compiles a JSON array of rule rows, and takes it only if it is without fault. Its error is an Errors.
func Compile(snapshot []byte, env Env) (*Ruleset, error) {
	rows, set, err := Check(snapshot, env)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, Errors{ErrEmpty}
	case set == nil:
		return nil, FaultsOf(rows)
	}
	return set, nil
}

// Build compiles rules that are in the order in which they run. Withdrawn has an entry for each rule that a held change
// disables or deletes, with the ids of all the rules in that change. Such a rule fails each record that it matches.
func Build(rows []Rule, withdrawn map[string][]string, env Env) (*Ruleset, error) {
	var faults Errors
	s := build(rows, withdrawn, env, func(_ *rule, found Errors) { faults = append(faults, found...) })
	if len(faults) > 0 {
		return nil, faults
	}
	return s, nil
}

// build tells compiled of each rule's faults. The ruleset must not run if there is one.
func build(rows []Rule, withdrawn map[string][]string, env Env, compiled func(*rule, Errors)) *Ruleset {
	s := &Ruleset{rows: rows, rules: make([]rule, len(rows)), compiler: program.NewCompiler(&env), version: VersionOf(rows, withdrawn)}
	for i := range rows {
		s.rules[i] = rule{Rule: &rows[i], number: i, swap: withdrawn[rows[i].ID]}
		compiled(&s.rules[i], s.rules[i].compile(s.compiler))
	}
	s.compiler.Finish()
	s.index.build(s.rules)
	return s
}

// VersionOf gives the Version that Build's ruleset would have.
func VersionOf(rows []Rule, withdrawn map[string][]string) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(rows) // Both hold only texts, numbers and flags.
	if len(withdrawn) > 0 {
		_ = json.NewEncoder(hash).Encode(withdrawn)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// Version is a short hash of the rules. The order of rows and their bookkeeping columns do not change it.
func (s *Ruleset) Version() string { return s.version }

// Rules gives every rule, disabled ones too, in the order in which they run. Do not change it.
func (s *Ruleset) Rules() []Rule { return s.rows }

// Names says whether any rule, even a disabled one, is for this topic.
func (s *Ruleset) Names(topic string) bool { return s.index.rulesFor(topic).noRule == nil }

// TablesRead names the tables in which the rule at that index of Rules may look rows up.
func (s *Ruleset) TablesRead(index int) []string { return s.rules[index].tablesRead() }

// FixedTargets maps each target topic that has no {{ }} part to the ids of the enabled rules that write to it.
func (s *Ruleset) FixedTargets() map[string][]string {
	targets := map[string][]string{}
	for _, r := range s.rules {
		if r.Enabled && r.TargetTopic != "" && r.target == nil {
			targets[r.TargetTopic] = append(targets[r.TargetTopic], r.ID)
		}
	}
	return targets
}

// LoadTable indexes a JSON array of rows by their column key. Nothing may write to snapshot afterwards.
func LoadTable(snapshot []byte, key string) (*Table, error) { return table.Load(snapshot, key) }
