package record

import (
	"iter"
	"math"
)

// Owner is a rule that answers for its own results, under `isolation: rule`. It knows which later rules of the same topic
// are withheld with it. Once LinkOwners has seen it, it never changes.
type Owner struct {
	Rule         string
	Place        int // grows in the order in which the rules run
	Stops        bool
	ReadsMatched bool

	cutoff                  int
	first, next, nextReader *Owner
}

// LinkOwners works out how the enabled rules of one topic depend on each other. They are in the order in which they run.
func LinkOwners(owners []Owner) {
	var next, nextReader *Owner
	for i := len(owners) - 1; i >= 0; i-- {
		o := &owners[i]
		o.first, o.next, o.nextReader = &owners[0], next, nextReader
		switch {
		case o.Stops:
			o.cutoff = o.Place
		case nextReader != nil:
			o.cutoff = nextReader.cutoff
		default:
			o.cutoff = math.MaxInt
		}
		next = o
		if o.ReadsMatched {
			nextReader = o
		}
	}
}

// Cutoff gives the place after which every rule is withheld with this one: that of the first withheld rule with `stop`.
// Up to there, only those that read `matched` are.
func (o *Owner) Cutoff() int { return o.cutoff }

// Withheld yields this rule, and then each that is withheld with it.
func (o *Owner) Withheld() iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := o; at != nil && yield(at.Rule); {
			if at.Place >= o.cutoff {
				at = at.next
			} else {
				at = at.nextReader
			}
		}
	}
}

// Withholds says whether Withheld yields the other's rule.
func (o *Owner) Withholds(other *Owner) bool {
	if o.first == other.first {
		return other == o || other.Place > o.Place && (other.ReadsMatched || other.Place > o.cutoff)
	}
	// An earlier processor has split the record, and its parts have met the rules of other topics or another version.
	for rule := range o.Withheld() {
		if rule == other.Rule {
			return true
		}
	}
	return false
}
