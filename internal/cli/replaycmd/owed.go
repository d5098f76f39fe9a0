package replaycmd

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
)

// This file computes with the sets of rules that letters owe. A record.Owed cannot be empty, so a flag says that.

func filtered(rules []string, keep func(rule string) bool) []string {
	return slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !keep(rule) })
}

// minus gives what a owes and b does not.
func minus(a, b record.Owed) (_ record.Owed, some bool) {
	notInB := func(rule string) bool { return !b.Includes(rule) }
	wasList := a.IsList()
	if !wasList && !b.IsList() {
		rest := filtered(b.Except, func(rule string) bool { return a.Includes(rule) && notInB(rule) })
		return record.Owed{Rules: rest, Backfill: a.Backfill}, len(rest) > 0
	}
	a.Rules, a.Swap = filtered(a.Rules, notInB), filtered(a.Swap, notInB)
	if wasList {
		return a, a.IsList()
	}
	a.Except, a.Others = sortedUnion(a.Except, slices.Concat(b.Rules, b.Swap)), len(a.Rules)+len(a.Swap) > 0
	return a, true
}

// without gives what is owed besides some rules.
func without(o record.Owed, rules ...string) (_ record.Owed, some bool) {
	if len(rules) == 0 {
		return o, true
	}
	return minus(o, record.Owed{Rules: rules})
}

// only gives what is owed of one rule, or of all where it is "".
func only(o record.Owed, rule string) (_ record.Owed, some bool) {
	if rule == "" {
		return o, true
	}
	return minus(o, record.Owed{Except: []string{rule}})
}

// union gives what either owes.
func union(a, b record.Owed) record.Owed {
	both := record.Owed{Rules: sortedUnion(a.Rules, b.Rules), Backfill: a.Backfill, Failed: a.Failed}
	both.Swap = sortedMinus(sortedUnion(a.Swap, b.Swap), both.Rules)
	if !a.IsList() || !b.IsList() {
		both.Except = filtered(sortedUnion(a.Except, b.Except), func(rule string) bool { return !a.Includes(rule) && !b.Includes(rule) })
		both.Others = len(both.Rules)+len(both.Swap) > 0
	}
	return both
}
