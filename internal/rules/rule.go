package rules

import (
	"slices"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/program"
	"github.com/sluice/sluice/internal/rules/value"
)

// rule is a compiled row. A nil expression is an unset column.
type rule struct {
	*Rule
	number int // its place in the ruleset
	// swap is set for a withdrawn rule: the ids of the held change that disables or deletes it, its own among them.
	swap []string
	// readsMatched makes it depend on every earlier rule.
	readsMatched bool

	explode, vars, filter, transform, key, headers *program.Expr
	target                                         []topicPart // nil if the topic is fixed
}

// What each column may give.
const (
	writable       = value.JSON | value.Time
	explodeKinds   = value.List | value.Nil
	objectKinds    = value.Object | value.Nil
	transformKinds = writable&^value.Nil | value.Tombstone | value.Drop
	topicPartKinds = value.Text | value.Number
)

// The columns that hold expressions.
const (
	columnExplode   = "explode"
	columnVars      = "vars"
	columnFilter    = "filter"
	columnTransform = "transform"
	columnTopic     = "target_topic"
	columnKey       = "target_key"
	columnHeaders   = "target_headers"
)

func (r *rule) compile(compiler *program.Compiler) (faults Errors) {
	note := func(column string, err *Error) {
		if err != nil {
			err.Kind = fault.Rule
			faults = append(faults, r.errorIn(column, err))
		}
	}
	note("source_topic", checkSourceTopic(r.SourceTopic))
	if !r.Enabled { // not compiled, so that disabling a broken rule makes the snapshot valid again
		return faults
	}
	var scope program.Column
	compile := func(column string, accepts value.Kind) *program.Expr {
		if r.text(column) == "" {
			return nil
		}
		in := scope
		in.Accepts, in.Condition = accepts, column == columnFilter
		e, err := compiler.Compile(r.text(column), in)
		note(column, err)
		if err != nil {
			return &program.Expr{} // a placeholder, so that later columns can still use item and vars
		}
		r.readsMatched = r.readsMatched || e.ReadsMatched
		return e
	}
	r.explode = compile(columnExplode, explodeKinds)
	scope.Item = r.explode != nil
	r.vars = compile(columnVars, objectKinds)
	scope.Vars = r.vars
	r.filter = compile(columnFilter, value.Bool)
	r.transform = compile(columnTransform, transformKinds)
	var err *Error
	r.target, err = compileTargetTopic(compiler, r.TargetTopic, scope)
	note(columnTopic, err)
	for _, part := range r.target {
		r.readsMatched = r.readsMatched || part.expr != nil && part.expr.ReadsMatched
	}
	r.key = compile(columnKey, writable)
	r.headers = compile(columnHeaders, objectKinds)
	return faults
}

func (r *rule) tablesRead() (tables []string) {
	all := []*program.Expr{r.explode, r.vars, r.filter, r.transform, r.key, r.headers}
	for _, part := range r.target {
		all = append(all, part.expr)
	}
	for _, e := range all {
		if e != nil {
			tables = append(tables, e.Tables()...)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// namesItsTopics is false for a rule that only drops, and is for every topic. Otherwise a general filter, such as one
// for heartbeats, would have all the records of a new topic dropped until that topic's own rule arrives.
func (r *rule) namesItsTopics() bool {
	onlyDrops := r.Transform == "drop()" || r.transform != nil && r.transform.OnlyDrops() // A disabled rule is not compiled.
	return r.SourceTopic != "" || !onlyDrops
}

func (r *rule) text(column string) string {
	switch column {
	case columnExplode:
		return r.Explode
	case columnVars:
		return r.Vars
	case columnFilter:
		return r.Filter
	case columnTransform:
		return r.Transform
	case columnTopic:
		return r.TargetTopic
	case columnKey:
		return r.TargetKey
	case columnHeaders:
		return r.TargetHeaders
	}
	return r.SourceTopic
}

func (r *rule) errWithdrawn() *Error {
	err := fault.New(fault.Withdrawn, "a held change disables or deletes this rule").Hinted("mend the broken rule of that change, and replay")
	err.Rule = r.ID
	return err
}

// errorIn adds the rule and the column to an error.
func (r *rule) errorIn(column string, err error) *Error {
	e := fault.From(err)
	e.Rule, e.Column, e.Text = r.ID, column, r.text(column)
	return e
}
