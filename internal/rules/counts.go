package rules

// Counts is what one rule did.
type Counts struct {
	Matched int64 // records that it matched, and that no rule failed on
	Emitted int64 // its results
	Failed  int64 // records that it failed on
}

// DrainCounts reports each rule that did something since the last call.
func (r *Runner) DrainCounts(report func(rule string, counts Counts)) {
	for _, rule := range r.tally.active {
		report(rule.ID, r.tally.counts[rule.number])
		r.tally.counts[rule.number] = Counts{}
	}
	r.tally.active = r.tally.active[:0]
}

type tally struct {
	counts  []Counts // by rule number
	active  []*rule  // those whose counts are not zero, so that idle rules cost nothing
	pending []match  // of the record in hand, which a later rule may still fail
}

type match struct {
	rule    *rule
	results int
}

func (t *tally) matched(rule *rule, results int) { t.pending = append(t.pending, match{rule, results}) }

func (t *tally) failed(rule *rule) {
	t.pending = t.pending[:0]
	t.of(rule).Failed++
}

func (t *tally) commit() {
	for _, m := range t.pending {
		counts := t.of(m.rule)
		counts.Matched++
		counts.Emitted += int64(m.results)
	}
	t.pending = t.pending[:0]
}

func (t *tally) of(rule *rule) *Counts {
	counts := &t.counts[rule.number]
	if counts.Matched == 0 && counts.Failed == 0 {
		t.active = append(t.active, rule)
	}
	return counts
}
