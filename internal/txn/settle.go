package txn

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
)

// mostListed is more rules than any letter has room for.
const mostListed = 200

// settlement decides, for one record with a failed result, which of its results are written and what its letter owes.
// A rule's results are either written or owed, never both, and the letter owes no more than the record was owed before.
type settlement struct {
	siblings []Result
	before   record.Owed

	failed, kept *Result         // the first that is at fault, and the first that keeps the letter for an absent rule
	owners       []*record.Owner // that have failed
	whole        bool            // nothing is written
	unowned      bool            // some result has no owner
	absent       []string        // the owed rules that are disabled or gone
	swap         []string        // of the withdrawn rules that have failed
	swapIsKept   bool
}

func (s *settlement) begin(siblings []Result, before record.Owed) {
	*s = settlement{siblings: siblings, before: before, owners: s.owners[:0]}
	for i := range siblings {
		r := &siblings[i]
		cause, _ := errors.AsType[*fault.Error](r.Err)
		switch {
		case r.Err == nil || isTemporary(r.Err):
			s.unowned = s.unowned || r.Owner == nil
		case cause != nil && cause.Kind == fault.Kept:
			s.kept = cmp.Or(s.kept, r)
			s.absent, s.swapIsKept = append(s.absent, cause.Absent...), s.swapIsKept || cause.Swap != nil
			s.whole = s.whole || cause.Absent == nil && cause.Swap == nil
		default:
			s.noteFailure(r, cause)
		}
	}
	// A result that no rule owns would be written again by the replay.
	s.whole = s.whole || s.failed != nil && s.unowned
}

func (s *settlement) noteFailure(r *Result, cause *fault.Error) {
	if s.failed == nil || s.failed.Owner != nil && r.Owner == nil {
		s.failed = r
	}
	// Only the rules of the owner's processor are owed by name, and a list may not grow.
	if cause != nil && (r.Owner == nil || r.Owner.Rule == cause.Rule) && !s.before.IsList() {
		for _, rule := range cause.Swap {
			if s.before.Includes(rule) {
				s.swap = append(s.swap, rule)
			}
		}
	}
	if r.Owner == nil {
		s.whole = true
	} else if !slices.Contains(s.owners, r.Owner) {
		s.owners = append(s.owners, r.Owner)
	}
}

// cause gives the result that the letter tells of. It is nil if none is at fault, and the record only has to wait.
func (s *settlement) cause() *Result { return cmp.Or(s.failed, s.kept) }

func (s *settlement) withholds(r *Result) bool {
	return s.whole || r.Owner != nil && slices.ContainsFunc(s.owners, func(failed *record.Owner) bool { return failed.Withholds(r.Owner) })
}

func (s *settlement) writes(r *Result) bool { return r.Err == nil && !s.withholds(r) }

// waitsFor gives a result that would be written if the sink could take it now, or nil.
func (s *settlement) waitsFor() *Result {
	for i := range s.siblings {
		if r := &s.siblings[i]; r.Err != nil && isTemporary(r.Err) && !s.withholds(r) {
			return r
		}
	}
	return nil
}

// decide gives what the letter owes, in the first form that it has room for. The last resort is to write nothing.
func (s *settlement) decide() record.Owed {
	if s.failed == nil && !slices.ContainsFunc(s.siblings, func(r Result) bool { return r.Err == nil || isTemporary(r.Err) }) {
		s.whole = true // The letter goes back as it came.
	}
	if !s.whole {
		if owed, ok := s.asList(); ok && owed.Fits() {
			return owed
		} else if ok && !s.before.IsList() && !s.unowned {
			if owed = s.allBut(s.written()); owed.Fits() {
				return owed
			}
		}
	}
	s.whole = true
	if s.before.IsList() {
		return s.before
	}
	return s.allBut(nil)
}

// asList names the withheld and the absent rules. It gives up if a failure withholds no rule that was owed, as when
// what is owed is a rule of another processor.
func (s *settlement) asList() (owed record.Owed, ok bool) {
	owed = record.Owed{Rules: slices.Clone(s.absent), Swap: slices.Clone(s.swap), Backfill: s.before.Backfill}
	for _, owner := range s.owners {
		listed := len(owed.Rules)
		for rule := range owner.Withheld() {
			if s.before.Includes(rule) {
				owed.Rules = append(owed.Rules, rule)
			}
			if len(owed.Rules) > listed+mostListed && len(s.before.Swap) == 0 {
				break
			}
		}
		if len(owed.Rules) == listed {
			return owed, false
		}
	}
	s.swapIsKept = s.swapIsKept || slices.ContainsFunc(s.before.Swap, func(rule string) bool { return slices.Contains(owed.Rules, rule) })
	if s.swapIsKept {
		owed.Swap = slices.Concat(owed.Swap, s.before.Swap)
	}
	if len(owed.Swap) > 0 {
		owed.Swap = without(owed.Swap, s.written())
	}
	owed.Rules = without(owed.Rules, owed.Swap)
	return owed, owed.IsList()
}

// allBut gives the open form, less the rules that are written now. It names the rules that keep the letter only if there
// is room: they are owed either way.
func (s *settlement) allBut(written []string) record.Owed {
	bare := record.Owed{Except: without(slices.Concat(s.before.Except, written), nil), Backfill: s.before.Backfill}
	named := bare
	if named.Swap = slices.Clone(s.swap); s.whole || s.swapIsKept {
		named.Swap = slices.Concat(s.swap, s.before.Swap)
	}
	named.Swap = without(named.Swap, written)
	named.Rules = without(slices.Clone(s.absent), []string{s.rule()}) // The letter's own rule needs no other mention.
	if named.Others = len(named.Rules)+len(named.Swap) > 0; named.Fits() {
		return named
	}
	return bare
}

// rule gives the rule that the letter names. Where no rule is at fault, it stays the one that the letter is kept for.
func (s *settlement) rule() string { return cmp.Or(s.cause().Rule, s.before.Failed) }

// written gives the rules whose results are written.
func (s *settlement) written() (rules []string) {
	for i := range s.siblings {
		if r := &s.siblings[i]; s.writes(r) {
			rule := r.Rule
			if r.Owner != nil {
				rule = r.Owner.Rule
			}
			rules = append(rules, rule)
		}
	}
	return slices.Compact(rules)
}

// without takes rules over, and gives those that are not among the others, sorted and each once.
func without(rules, others []string) []string {
	rest := slices.DeleteFunc(rules, func(rule string) bool { return slices.Contains(others, rule) })
	slices.Sort(rest)
	return slices.Compact(rest)
}
