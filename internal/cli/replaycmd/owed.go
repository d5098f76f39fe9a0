package replaycmd

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
)

// This file computes with the sets of rules that letters owe. A record.Owed cannot be empty, so a flag says that.

func isListed(o record.Owed) bool { return len(o.Rules)+len(o.Swap) > 0 }

func filtered(rules []string, keep func(rule string) bool) []string {
	return slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !keep(rule) })
}

// minus gives what a owes and b does not.
func minus(a, b record.Owed) (_ record.Owed, some bool) {
	notInB := func(rule string) bool { return !b.Includes(rule) }
	switch {
	case isListed(a):
		a.Rules, a.Swap = filtered(a.Rules, notInB), filtered(a.Swap, notInB)
	case isListed(b):
		a.Except = sortedUnion(a.Except, slices.Concat(b.Rules, b.Swap))
		return a, true
	default:
		a.Rules, a.Except = filtered(b.Except, a.Includes), nil
	}
	return a, isListed(a)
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
	if isListed(a) && isListed(b) {
		a.Rules = sortedUnion(a.Rules, b.Rules)
		a.Swap = sortedMinus(sortedUnion(a.Swap, b.Swap), a.Rules)
		return a
	}
	except := filtered(sortedUnion(a.Except, b.Except), func(rule string) bool { return !a.Includes(rule) && !b.Includes(rule) })
	return record.Owed{Except: except, Backfill: a.Backfill}
}
