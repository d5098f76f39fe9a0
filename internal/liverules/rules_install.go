package liverules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// candidate is a version on its way into force.
type candidate struct {
	history.Set
	compiled *rules.Ruleset // nil if it has no rule
	err      error          // why it cannot run with this replica's config
	since    time.Time
}

// prepare compiles a version, unless that has been done.
func (l *rulesLoader) prepare(v history.Version) *candidate {
	if l.next != nil && l.next.Equal(v.Set) {
		return l.next
	}
	l.next = &candidate{Set: v.Set, since: time.Now()}
	if v.Equal(l.running.Set) && l.compiled != nil {
		l.next.compiled = l.compiled
	} else if len(v.Rules) > 0 {
		l.next.compiled, l.next.err = compile(v.Set, l.last.compiled, l.env)
	}
	return l.next
}

// putInForce runs the replica's current version if it can. Where it cannot, it shuts the gate, and does not stay on
// older rules than the other replicas run.
func (l *rulesLoader) putInForce() {
	v := l.replica.Current
	if v.ID == l.running.ID && v.At.Equal(l.running.At) && (l.compiled != nil || len(v.Rules) == 0) {
		l.next = nil
		return
	}
	next := l.prepare(v)
	if next.err != nil {
		l.shut(fmt.Errorf("the rules that the job has in force cannot run with this config: %w", next.err))
		return
	}
	if l.hasInstalled() && !l.replica.IsOwn() {
		if stale := l.tables.staleSince(l.newlyRead(next.compiled), next.since); len(stale) > 0 {
			if time.Since(next.since) >= tableWait {
				l.shut(fmt.Errorf("the rules that the job has in force need table %s to be polled again", strings.Join(stale, ", ")))
			}
			return
		}
	}
	remembered := l.currentStatus().Since.IsZero() && !l.replica.IsConfirmed() && next.compiled != nil
	l.install(v, next.compiled)
	switch {
	case remembered && v.Number > 0:
		l.runsOnRemembered(fmt.Sprintf("version %d of the job's history, which came into force", v.Number), v.At)
	case remembered:
		l.runsOnRemembered("the cached one, saved", v.At)
	}
}

// hasInstalled says whether any version has been in force, if only one with no rule.
func (l *rulesLoader) hasInstalled() bool { return !l.running.At.IsZero() }

// newlyRead names the tables that those rules of a set read which are not in force yet.
func (l *rulesLoader) newlyRead(set *rules.Ruleset) (tables []string) {
	if set == nil {
		return nil
	}
	for i, rule := range set.Rules() {
		if !l.running.Has(rule) {
			tables = append(tables, set.TablesRead(i)...)
		}
	}
	if len(l.running.Rules) == 0 {
		tables = slices.DeleteFunc(tables, l.tables.awaitsFirstPoll)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

func (l *rulesLoader) install(v history.Version, compiled *rules.Ruleset) {
	before := l.compiled
	if before != nil && compiled != nil && before.Version() == compiled.Version() {
		compiled = before // The same rules in another order, or with another change held, keep their runners.
	}
	l.reportEnabled(l.running.Rules, v.Rules)
	heldBefore := l.running.Held
	l.running, l.compiled, l.forCache, l.next = v, compiled, nil, nil
	if compiled != before || len(heldBefore)+len(v.Held) > 0 {
		l.swap(func(s *State) { s.Rules, s.Held = compiled, v.Held })
	}
	if compiled == nil {
		l.update(func(s *Status) { s.Version, s.Rows = "", 0 })
	} else if compiled != before {
		l.loaded(compiled.Version(), len(v.Rules))
	}
	l.showHeld()
}

func (l *rulesLoader) shut(cause error) {
	if l.compiled != nil {
		l.compiled = nil
		l.swap(func(s *State) { s.Rules = nil })
	}
	l.update(func(s *Status) { s.Version, s.Rows = "", 0 })
	if refusal := l.currentStatus().Refusal; refusal == nil || refusal.Error() != cause.Error() {
		l.refuse(cause)
	}
}
