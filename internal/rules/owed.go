package rules

import (
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
)

// Has says whether there is a rule with this id, even a disabled one.
func (s *Ruleset) Has(id string) bool { return s.index.byID[id] != nil }

func (s *Ruleset) lacks(id string) bool { return !s.Has(id) || !s.index.byID[id].Enabled }

// withholdsOwed says whether a rule's failure keeps back anything that is to be written.
func (in *Input) withholdsOwed(failed *record.Owner) bool {
	for rule := range failed.Withheld() {
		if in.Owed == nil || in.Owed.Includes(rule) {
			return true
		}
	}
	return false
}

// errKept says why the current record's letter must stay for a later replay, and is nil if it need not.
func (r *Runner) errKept() *Error {
	owed := r.input.Owed
	var absent []string
	for _, id := range owed.Awaited() {
		if r.set.lacks(id) && !r.tookThePlaceOf(id) {
			absent = append(absent, id)
		}
	}
	inSwap := func(matched *rule) bool { return slices.Contains(owed.Swap, matched.ID) }
	var err *Error
	if i := slices.IndexFunc(owed.Swap, r.set.lacks); i >= 0 && !slices.ContainsFunc(r.tally.pending, inSwap) {
		err = fault.New(fault.Kept, "it is disabled or gone, and no rule that changed with it matches the record")
		err.Rule, err.Swap = owed.Swap[i], owed.Swap
	}
	if len(absent) > 0 {
		kept := fault.New(fault.Kept, "it is disabled or gone")
		if kept.Rule, kept.Absent = absent[0], absent; err != nil {
			kept.Swap = err.Swap
		}
		err = kept
	}
	// A backfill asks for one rule, and has no claim on a topic which that rule does not name.
	if err == nil && !owed.Backfill && !slices.ContainsFunc(r.rules.all, func(r *rule) bool { return r.Enabled && r.namesItsTopics() }) {
		err = fault.New(fault.Kept, "no enabled rule names the topic %q", r.topic)
	}
	return err
}

// tookThePlaceOf says whether a rule has matched that the disabled one with this id would have stopped. The record must
// not get the results of both, as after a staged rollout that is taken back and tried again.
func (r *Runner) tookThePlaceOf(id string) bool {
	disabled := r.set.index.byID[id]
	return disabled != nil && disabled.Stop && slices.ContainsFunc(r.tally.pending, func(matched *rule) bool { return matched.number > disabled.number })
}

// keep adds a record with that error, if there is one, after the current record's failures and results.
func (r *Runner) keep() {
	if err := r.errKept(); err != nil {
		kept := r.input.Record
		kept.Rule, kept.Err = err.Rule, err
		r.results = append(r.results, kept)
	}
}
