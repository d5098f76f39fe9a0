// Package history decides which rules are in force while many people change one table, and how the replicas of a job
// come to agree on that. It does no I/O and reads no clock.
//
// Set.Next accepts or holds a change. A Log is the job's versions as its replicas have written them down. A Replica
// decides when to write a new one.
package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules"
)

// maxFaults bounds the faults that a held change keeps. One unknown column can break every row.
const maxFaults = 50

// Set is the rules in force, and the changes to them that are held. It never changes.
type Set struct {
	Rules []rules.Rule `json:"rules"` // in the order in which they run
	Held  []Change     `json:"held,omitempty"`
}

// Change is rows that came together, and that wait together because one of them is broken.
type Change struct {
	// Rows holds a digest of each row as the source now has it, by the rule's id. That of a deleted row is empty.
	Rows      map[string]string `json:"rows"`
	Broken    []string          `json:"broken"`              // the keys in Rows that hold the others up
	Withdrawn []string          `json:"withdrawn,omitempty"` // the enabled rules in force that it disables or deletes
	Faults    rules.Errors      `json:"faults"`
}

// withoutID begins the key of a row that has no id. No id can hold it.
const withoutID = "\t"

// IDs lists the rules that the change adds, alters or removes.
func (c Change) IDs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Rows)), func(key string) bool { return strings.HasPrefix(key, withoutID) })
}

// Reason says in a word what is held of one of the change's rules: it is broken, withdrawn, or waiting for a broken one.
func (c Change) Reason(id string) string {
	if _, broken := slices.BinarySearch(c.Broken, id); broken {
		return "broken"
	}
	if _, withdrawn := slices.BinarySearch(c.Withdrawn, id); withdrawn {
		return "withdrawn"
	}
	return "waiting"
}

// Withdrawn gives each withdrawn rule with the ids of its change, as rules.Build takes them.
func (s Set) Withdrawn() map[string][]string {
	withdrawn := map[string][]string{}
	for _, change := range s.Held {
		ids := change.IDs()
		for _, id := range change.Withdrawn {
			withdrawn[id] = ids
		}
	}
	return withdrawn
}

// Has says whether a rule is in force with just this text.
func (s Set) Has(rule rules.Rule) bool {
	at, found := slices.BinarySearchFunc(s.Rules, rule, rules.Compare)
	return found && s.Rules[at] == rule
}

// Faults says why changes are held.
func (s Set) Faults() (faults rules.Errors) {
	for _, change := range s.Held {
		faults = append(faults, change.Faults...)
	}
	return faults
}

// Version is the hash that results carry as @rules_version.
func (s Set) Version() string { return rules.VersionOf(s.Rules, s.Withdrawn()) }

// Equal leaves out the texts of the faults, which may name a row by its place in a snapshot.
func (s Set) Equal(other Set) bool {
	return s.holdsTheSame(other) && slices.EqualFunc(s.Held, other.Held, func(a, b Change) bool { return slices.Equal(a.Broken, b.Broken) })
}

// holdsTheSame says whether the same rules are in force and the same rows held, whichever of those count as broken.
func (s Set) holdsTheSame(other Set) bool {
	return slices.Equal(s.Rules, other.Rules) && slices.EqualFunc(s.Held, other.Held, func(a, b Change) bool { return maps.Equal(a.Rows, b.Rows) })
}

// isNewsAfter says whether a set is worth a new version. Replicas may find other rows of a held change broken, as when
// one lacks a secret or cannot poll a table. Only fewer such rows are news, or the replicas would take turns for ever.
func (s Set) isNewsAfter(logged Set) bool {
	return !s.holdsTheSame(logged) || s.brokenRows() < logged.brokenRows()
}

func (s Set) brokenRows() (n int) {
	for _, change := range s.Held {
		n += len(change.Broken)
	}
	return n
}

// Next gives the set that follows from a snapshot's rows. Those that differ from the last snapshot are one change. It
// joins each held change with which it shares a row, since it may build on that. A change takes effect whole, once none
// of its rows is broken.
func (s Set) Next(rows []rules.Row) Set {
	t := newTable(s.Rules, rows)
	var next Set
	inForce := maps.Clone(t.inForce)
	for _, keys := range t.changes(s.Held) {
		if change := t.describe(keys); len(change.Broken) > 0 {
			next.Held = append(next.Held, change)
			continue
		}
		for _, key := range keys {
			delete(inForce, key)
			if len(t.rows[key]) > 0 {
				inForce[key] = t.rows[key][0].Rule
			}
		}
	}
	next.Rules = slices.SortedFunc(maps.Values(inForce), rules.Compare)
	return next
}

// table is a snapshot beside the rules in force.
type table struct {
	inForce map[string]rules.Rule
	rows    map[string][]rules.Row // by key; there are several only where an id repeats
}

func newTable(inForce []rules.Rule, rows []rules.Row) table {
	t := table{make(map[string]rules.Rule, len(inForce)), make(map[string][]rules.Row, len(rows))}
	for _, rule := range inForce {
		t.inForce[rule.ID] = rule
	}
	for i, row := range rows {
		// A faulty row that is disabled counts as deleted. It must hold nothing up, and its topic may have been misread.
		if len(row.Faults) > 0 && !row.Enabled {
			continue
		}
		key := row.ID
		if key == "" {
			key = withoutID + digestOf(rows[i:i+1])
		}
		t.rows[key] = append(t.rows[key], row)
	}
	return t
}

func digestOf(rows []rules.Row) string {
	if len(rows) == 0 {
		return ""
	}
	var texts []string
	for _, row := range rows {
		texts = append(texts, rules.VersionOf([]rules.Rule{row.Rule}, nil)+row.Cells)
	}
	slices.Sort(texts) // A query may give its rows in any order.
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(texts, "\n"))))
}

func (t table) isBroken(key string) bool {
	return slices.ContainsFunc(t.rows[key], func(row rules.Row) bool { return len(row.Faults) > 0 })
}

// isInForce says whether the snapshot has for a key just what is in force.
func (t table) isInForce(key string) bool {
	rule, exists := t.inForce[key]
	if len(t.rows[key]) == 0 {
		return !exists
	}
	return exists && rule == t.rows[key][0].Rule && !t.isBroken(key)
}

// changes sorts the keys that are not in force into changes, each in order, and those in the order of their first keys.
func (t table) changes(held []Change) (changes [][]string) {
	pending := map[string]bool{}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(t.rows)), maps.Keys(t.inForce)) {
		if !t.isInForce(key) {
			pending[key] = true
		}
	}
	for _, change := range held {
		keys, edited := slices.Sorted(maps.Keys(change.Rows)), false
		keys = slices.DeleteFunc(keys, func(key string) bool { return !pending[key] })
		for key, digest := range change.Rows {
			edited = edited || digest != digestOf(t.rows[key])
		}
		// With no rule in force, a part of the table must not run alone: records would pass that the rest is meant for.
		if edited && t.staysEntangled(change, keys) || len(t.inForce) == 0 || len(keys) == 0 {
			continue
		}
		changes = append(changes, keys)
		for _, key := range keys {
			delete(pending, key)
		}
	}
	if len(pending) > 0 {
		changes = append(changes, slices.Sorted(maps.Keys(pending)))
	}
	slices.SortFunc(changes, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return changes
}

// staysEntangled says whether an edit to a held change ties it to the other rows of that edit. It does not where it only
// takes rows out of a change that stays held for another reason: the rows are then as they are in force.
func (t table) staysEntangled(change Change, pending []string) bool {
	return !slices.ContainsFunc(pending, t.isBroken) ||
		slices.ContainsFunc(pending, func(key string) bool { return change.Rows[key] != digestOf(t.rows[key]) })
}

func (t table) describe(keys []string) Change {
	change := Change{Broken: slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !t.isBroken(key) })}
	if len(change.Broken) == 0 {
		return change
	}
	change.Rows = make(map[string]string, len(keys))
	var rows []rules.Row
	for _, key := range keys {
		change.Rows[key], rows = digestOf(t.rows[key]), append(rows, t.rows[key]...)
		if t.inForce[key].Enabled && !slices.ContainsFunc(t.rows[key], func(row rules.Row) bool { return row.Enabled }) {
			change.Withdrawn = append(change.Withdrawn, key)
		}
	}
	faults := rules.FaultsOf(rows)
	change.Faults = faults[:min(len(faults), maxFaults)]
	return change
}
