package replaycmd

import (
	"slices"

	"github.com/sluice/sluice/internal/kafka"
)

// maxReplays bounds the stored position.
const maxReplays = 32

// replays says which rules ran when each letter was taken, oldest first. From that and the letters, a backfill learns
// which records have had a rule's results by replay. The records themselves would be too many to store.
type replays []replayed

// replayed is some letters that were taken in one manner and under the same rules.
type replayed struct {
	manner
	// Added and Removed tell the enabled rules from those of the entry before. A job may have thousands.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Letters offsets  `json:"letters"`
	Times   span     `json:"times"` // of their records

	rules []string // sorted
}

// manner is how letters were taken.
type manner struct {
	Rule      string `json:"rule,omitempty"`      // the only one that was asked for
	Again     bool   `json:"again,omitempty"`     // They had been taken before.
	Since     int64  `json:"since,omitempty"`     // With Again, older letters were left alone.
	Discarded bool   `json:"discarded,omitempty"` // by `cursor set --replay latest`, so no rule ran
	Forgotten bool   `json:"forgotten,omitempty"` // It stands for the oldest entries, whose letters are not known any more.
}

func (r *replayed) ran(rule string) bool {
	_, enabled := slices.BinarySearch(r.rules, rule)
	return enabled && !r.Discarded && (r.Rule == "" || r.Rule == rule)
}

// open adds an entry, to which note then adds letters.
func (all *replays) open(how manner, rules []string) {
	*all = append(*all, replayed{manner: how, rules: rules, Letters: offsets{}})
	if len(*all) > maxReplays {
		all.shorten()
	}
	var before []string
	for i := range *all {
		r := &(*all)[i]
		r.Added, r.Removed, before = sortedMinus(r.rules, before), sortedMinus(before, r.rules), r.rules
	}
}

func (all replays) note(letters kafka.Extent, times span) {
	last := &all[len(all)-1]
	last.Letters.add(letters)
	last.Times = last.Times.around(times)
}

// shorten joins the oldest two neighbours that are alike. Only if there are none does it forget something.
func (all *replays) shorten() {
	list := *all
	for i := range len(list) - 2 {
		if a, b := &list[i], list[i+1]; a.manner == b.manner && slices.Equal(a.rules, b.rules) {
			a.Letters, a.Times = a.Letters.add(b.Letters.extents()...), a.Times.around(b.Times)
			*all = slices.Delete(list, i+1, i+2)
			return
		}
	}
	list[1] = replayed{manner: manner{Forgotten: true}, rules: sortedUnion(list[0].rules, list[1].rules), Letters: offsets{}, Times: list[0].Times.around(list[1].Times)}
	*all = list[1:]
}

func (all replays) restoreRules() {
	var rules []string
	for i := range all {
		rules = sortedUnion(sortedMinus(rules, all[i].Removed), all[i].Added)
		all[i].rules = rules
	}
}

// lastToTake gives the last entry that decided what became of a rule's part of a letter, or -1, and whether the rule ran then.
func (all replays) lastToTake(l letter, rule string) (index int, ran bool) {
	for i := len(all) - 1; i >= 0; i-- {
		r := &all[i]
		if !r.Letters.of(l.in).has(l.entry.Offset) {
			continue
		}
		if ran := r.ran(rule); !r.Again || ran && l.isSince(r.Since) {
			return i, ran
		}
	}
	return -1, false
}

// unknown gives the times of records that may have had a rule's results from letters that are not there to look at.
func (all replays) unknown(rule string, letters []kafka.Extent) (times []span) {
	there := offsets{}.add(letters...)
	for i := range all {
		r := &all[i]
		if _, gone := there.split(r.Letters.extents()...); r.ran(rule) && !r.Times.empty() && (r.Forgotten || len(gone) > 0) {
			times = append(times, r.Times)
		}
	}
	return times
}

func sortedUnion(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func sortedMinus(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(id string) bool {
		_, found := slices.BinarySearch(b, id)
		return found
	})
}
