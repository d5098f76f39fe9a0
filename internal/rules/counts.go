package rules

// Counts is what one rule did.
type Counts struct {
	Matched int64 // records that it matched, and whose results it gave
}

// DrainCounts reports each rule that matched a record since the last call.
func (r *Runner) DrainCounts(report func(rule string, counts Counts)) {
	for _, rule := range r.tally.active {
		report(rule.ID, r.tally.counts[rule.number])
		r.tally.counts[rule.number] = Counts{}
	}
	r.tally.active = r.tally.active[:0]
}

type tally struct {
	counts  []Counts // by rule number
	active  []*rule  // the rules whose counts are not zero, so that idle rules cost nothing
	pending []*rule  // the rules that matched the current record; they do not count if the whole record fails
}

func (t *tally) matched(rule *rule) { t.pending = append(t.pending, rule) }

func (t *tally) discard() { t.pending = t.pending[:0] }

func (t *tally) commit() {
	for _, rule := range t.pending {
		counts := &t.counts[rule.number]
		if counts.Matched == 0 {
			t.active = append(t.active, rule)
		}
		counts.Matched++
	}
	t.pending = t.pending[:0]
}
