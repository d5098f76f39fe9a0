package checker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

// A story is what became of one duty, which takes every record.
type story struct {
	duty    *workload.Duty
	results []delivery // by record
	letters map[int]Writer
	doubled []int
}

const storyLength = 120

// newStory has the job write the first half of the results with text 0, and the rest with text 1.
func newStory() *story {
	s := &story{duty: workload.NewSharedTable().All, letters: map[int]Writer{}}
	s.duty.Edits = append(s.duty.Edits, workload.Edit{Rule: "all", Number: 1})
	for i := range storyLength {
		s.results = append(s.results, delivery{Job, i / (storyLength / 2)})
	}
	return s
}

func (s *story) check() Findings {
	feed := workload.Orders.Feed
	c := ForDuties(feed, []*workload.Duty{s.duty}, "out.", storyLength)
	for i, result := range s.results {
		due := s.duty.Result(i, result.text)
		r := &kgo.Record{Topic: "out." + due.Topic, Key: []byte(due.Key), Value: due.Value()}
		r.Partition = javaPartition(r.Key, workload.TargetPartitions)
		if result.by != 0 {
			c.Observe(r, result.by)
		}
		if slices.Contains(s.doubled, i) {
			c.Observe(r, Command)
		}
		if by := s.letters[i]; by != 0 {
			c.Observe(&kgo.Record{Topic: "out.dead", Value: feed.Value(i), Headers: []kgo.RecordHeader{{Key: "sluice_owes", Value: []byte(`{"rules":["all"]}`)}}}, by)
		}
	}
	findings, _ := c.Finish()
	return findings
}

func TestEachAnomalyOfASharedTableIsCountedAsItself(t *testing.T) {
	const last = storyLength - 1
	edit := func(s *story, e workload.Edit) { e.Rule = "all"; s.duty.Edits = append(s.duty.Edits, e) }
	replayed := func(s *story) { s.results[5].by, s.letters[5] = Command, Job }
	retire := func(s *story, absent int) { s.duty.Retired, s.results[absent].by = true, 0 }
	delayed, regressed := Anomalies{RuleAnomalies: RuleAnomalies{Delayed: 1}}, Anomalies{RuleAnomalies: RuleAnomalies{Regressed: 1}}
	for name, test := range map[string]struct {
		spoil func(*story)
		want  Anomalies
	}{
		"none":                          {func(*story) {}, Anomalies{}},
		"a lost result":                 {func(s *story) { s.results[last].by = 0 }, Anomalies{Lost: 1}},
		"a replay of what was written":  {func(s *story) { s.doubled = []int{5} }, Anomalies{Duplicated: 1}},
		"a text that nobody wrote":      {func(s *story) { s.results[5].text = 9 }, Anomalies{Wrong: 1, Lost: 1}},
		"a letter that is never taken":  {func(s *story) { s.letters[5] = LastReplay }, Anomalies{Wrong: 1}},
		"a replay for a healthy rule":   {replayed, delayed},
		"a replay for a failed rule":    {func(s *story) { replayed(s); edit(s, workload.Edit{Number: 2, Tenths: 10}) }, Anomalies{}},
		"a backfill":                    {func(s *story) { s.duty.Added, s.results[5].by = true, Command }, Anomalies{}},
		"a backfill past the first run": {func(s *story) { s.duty.Added, s.results[50].by = true, Command }, delayed},
		"an older text":                 {func(s *story) { s.results[last].text = 0 }, regressed},
		"a rollback":                    {func(s *story) { s.results[last].text = 0; edit(s, workload.Edit{From: last}) }, Anomalies{}},
		"an older text, and a rollback": {func(s *story) { s.results[last].text = 0; edit(s, workload.Edit{From: last + 1}) }, regressed},
		"half of a held change":         {func(s *story) { s.duty.Edits[1].Never = true }, Anomalies{RuleAnomalies: RuleAnomalies{Premature: 60}}},
		"a text before its release":     {func(s *story) { s.duty.Edits[1].From = 61 }, Anomalies{RuleAnomalies: RuleAnomalies{Premature: 1}}},
		"a disabled rule's result":      {func(s *story) { s.duty.GoneFrom = map[string]int{"all": last} }, Anomalies{RuleAnomalies: RuleAnomalies{Leaked: 1}}},
		"a retired rule's end":          {func(s *story) { retire(s, last) }, Anomalies{}},
		"a retired rule's early end":    {func(s *story) { retire(s, last); s.duty.DueBelow = storyLength }, Anomalies{Lost: 1}},
		"a retired rule's gap":          {func(s *story) { retire(s, 5) }, Anomalies{Lost: 1}},
		"a retired rule's kept letter":  {func(s *story) { retire(s, 5); s.letters[5] = LastReplay }, Anomalies{}},
	} {
		s := newStory()
		test.spoil(s)
		assert.Equal(t, test.want, s.check().Anomalies, name)
	}
}
