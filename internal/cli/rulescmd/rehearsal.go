package rulescmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

// refuseBroken checks only the rules that are to be written, since someone else's broken row must not stop them.
// A broken row may be disabled as it is.
func (w *writer) refuseBroken(changes []rulestable.Change) error {
	var written []*rulestable.Row
	byID := map[string]rulestable.Change{}
	for _, change := range changes {
		if change.After != nil {
			written, byID[change.ID] = append(written, change.After), change
		}
	}
	checked, _, err := rules.Check(rulestable.List(written), w.processor.EnvWithoutSecrets())
	if err != nil {
		return err
	}
	var faults rules.Errors
	for _, r := range checked {
		change := byID[r.ID]
		for _, fault := range r.Faults {
			if r.Enabled || change.Before == nil || fault.Column == "" || slices.Contains(change.Columns(), fault.Column) {
				faults = append(faults, fault)
			}
		}
	}
	return refusal(faults)
}

// rehearse works out what the job will run once the changes are written, compares that with what it runs now on real
// records, and gives the reasons not to write.
func (w *writer) rehearse(changes []rulestable.Change) (objections []string, _ error) {
	loaded, err := w.loadInForce()
	if err != nil {
		return []string{fmt.Sprintf("the changes cannot be compared on records: %v", err)}, nil
	}
	before, after, err := w.forecast(loaded, changes)
	if err != nil {
		return nil, err
	}
	objections = w.heldBack(after, changes)
	if w.c.String("dsn") != "" && loaded.Rules != nil && loaded.Rules.Version() != before.Version() {
		objections = append(objections, "the job's query gives other rules under --dsn than under the config's dsn: it may be another database, or a replica lags")
	}
	env, oldState, newState := w.processor.Env(), *loaded, *loaded
	if oldState.Rules, err = rules.Build(before.Rules, before.Withdrawn(), env); err != nil {
		return nil, err
	}
	if newState.Rules, err = rules.Build(after.Rules, after.Withdrawn(), env); err != nil {
		return nil, err
	}
	watch, err := newWatch(before.Rules, after.Rules, env)
	if err != nil {
		return nil, err
	}
	found, err := w.compare(&oldState, &newState, watch)
	if err != nil {
		return nil, err
	}
	missing, created := targetWarnings(w.c, w.job, watch.targets(newState.Rules))
	if !created {
		return slices.Concat(objections, found, missing), nil
	}
	for _, topic := range missing {
		say(w.c.App.Writer, "note: %s", topic)
	}
	return append(objections, found...), nil
}

// loadInForce takes a table that is empty, or broken with no rule in force, since a write may be what mends it.
// The state's Rules are then nil.
func (w *writer) loadInForce() (*liverules.State, error) {
	ctx, cancel := withTimeout(w.c)
	defer cancel()
	loaded, errs := w.processor.Load(ctx, nil)
	return loaded, errors.Join(slices.DeleteFunc(errs, func(err error) bool {
		_, isOfRules := errors.AsType[rules.Errors](err)
		return isOfRules
	})...)
}

// heldBack objects where a written rule will be held together with a broken one, and tells of the other held changes.
func (w *writer) heldBack(after history.Set, changes []rulestable.Change) (objections []string) {
	for _, held := range after.Held {
		isPart := func(change rulestable.Change) bool {
			_, found := held.Rows[change.ID]
			return found
		}
		if slices.ContainsFunc(changes, isPart) {
			objections = append(objections, "what is written would wait, untried, as part of "+describeHeld(held))
		} else {
			say(w.c.App.Writer, "note: this does not touch %s", describeHeld(held))
		}
	}
	return objections
}

// forecast gives what a replica makes of the table as it is, and as it will be.
func (w *writer) forecast(loaded *liverules.State, changes []rulestable.Change) (before, after history.Set, _ error) {
	current := slices.Concat(w.table.Selected, w.table.Nameless)
	changed := map[string]bool{}
	var next []*rulestable.Row
	for _, change := range changes {
		changed[change.ID] = true
		if change.After != nil {
			next = append(next, change.After)
		}
	}
	next = append(next, slices.DeleteFunc(slices.Clone(current), func(r *rulestable.Row) bool { return changed[r.ID] })...)

	currentRows, _, err := rules.Check(rulestable.List(current), w.processor.Env())
	if err != nil {
		return before, after, err
	}
	nextRows, _, err := rules.Check(rulestable.List(next), w.processor.Env())
	if err != nil {
		return before, after, err
	}
	var inForce history.Set
	if loaded.Rules != nil {
		inForce = history.Set{Rules: loaded.Rules.Rules(), Held: loaded.Held}
	} else { // With no history, the best guess at what runs is every row that is not broken.
		say(w.c.App.Writer, "note: no rule is known to be in force, and a job that starts now waits until the table has rules and none is broken")
		inForce = history.Set{}.Next(slices.DeleteFunc(slices.Clone(currentRows), func(r rules.Row) bool { return len(r.Faults) > 0 }))
	}
	before = inForce.Next(currentRows)
	return before, before.Next(nextRows), nil
}

// compare prints the report of `diff`, and gives what speaks against the new rules.
func (w *writer) compare(before, after *liverules.State, watch *watch) (objections []string, _ error) {
	unread := func(err error) []string {
		return []string{fmt.Sprintf("the records to compare on cannot be read: %v", err)}
	}
	samples, err := readSamples(w.c, w.job, !w.c.IsSet("records") && !w.c.IsSet("as"), func() {})
	if err != nil {
		return unread(err), nil
	}
	report := newComparison(before.Rules.Version(), after.Rules.Version(), w.c.Int("examples"))
	oldRules, newRules := newRunner(before), newRunner(after)
	for s := range samples {
		if s.err != nil {
			return unread(s.err), nil
		}
		was, now := oldRules.run(s), newRules.run(s)
		report.add(s, was, now)
		watch.see(s.entry, now.results, was.err != nil && now.err != nil)
	}
	if err := report.print(w.c.App.Writer); err != nil {
		return nil, err
	}
	fmt.Fprintln(w.c.App.Writer)
	if report.Records == 0 {
		return []string{"there are no records to compare on: give some with --topic or --records"}, nil
	}
	if failures := report.Effects[fails]; failures > 0 {
		objections = append(objections, fmt.Sprintf("new failures on %d of %s", failures, cmdutil.Count(report.Records, "record")))
	}
	return append(objections, watch.objections()...), nil
}
