//go:build real

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// owed gives, once all of in is committed, each letter's offset and what it owes.
func (j *job) owed() (letters []string) {
	j.AwaitDrained(j.in)
	for _, letter := range j.Records(j.dead) {
		letters = append(letters, fmt.Sprint(header(letter, "sluice_offset")[0], header(letter, "sluice_owes")))
	}
	return letters
}

func TestARuleThatFailsOnEveryRecordStopsNoOther(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		targets := []string{j.Topic("a", 1), j.Topic("c", 1), j.Topic("d", 1)}
		j.inMySQL(everyRule, rule{ID: "a", TargetTopic: targets[0]}, rule{ID: "b", Filter: `this.n > "x"`, TargetTopic: j.out},
			rule{ID: "c", TargetTopic: targets[1]}, rule{ID: "d", TargetTopic: targets[2]})
		j.rules["isolation"] = "rule"
		j.feed(numbers(0, 100)...)
		sluice := j.run()

		var want []string
		for offset := range 100 {
			want = append(want, fmt.Sprintf(`%d[{"rules":["b"]}]`, offset))
		}
		assert.Equal(t, want, j.owed())
		for _, target := range targets {
			j.expect(target, numbers(0, 100)...)
		}
		assert.Empty(t, j.Records(j.out))
		assert.EqualValues(t, 100, sluice.Metric(`sluice_rules_failed_total.*rule="b"`))
		assert.EqualValues(t, 300, sluice.Metric(`sluice_rules_matched_total`))
		assert.EqualValues(t, 300, sluice.Metric(`sluice_rules_results_total`))
	})
}

func TestARefusedResultWithholdsOnlyItsRuleAndThoseThatDependOnIt(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		small, compacted, after := j.Topic("small", 1, "max.message.bytes=2000"), j.Topic("keyed", 1, "cleanup.policy=compact"), j.Topic("after", 1)
		j.inline(
			rule{ID: "a-large", Filter: "this.n == 1", Explode: "[1, 2]", Transform: `item == 2 ? headers.noise : this`, TargetTopic: small},
			rule{ID: "b-missing", Filter: "this.n == 2", TargetTopic: j.Name + ".missing"},
			rule{ID: "c-keyless", Filter: "this.n in [2, 3]", TargetTopic: compacted},
			rule{ID: "d-copy", TargetTopic: j.out},
			rule{ID: "e-after", Filter: "matched", TargetTopic: after},
		)
		j.rules["isolation"] = "rule"
		for n, value := range numbers(0, 5) {
			r := &kgo.Record{Topic: j.in, Value: []byte(value)}
			if n == 1 {
				r.Headers = []kgo.RecordHeader{{Key: "noise", Value: fmt.Appendf(nil, "%x", noise(700))}}
			}
			j.Send(r)
		}
		j.run()
		assert.Equal(t, []string{
			`1[{"rules":["a-large","e-after"]}]`, `2[{"rules":["b-missing","c-keyless","e-after"]}]`, `3[{"rules":["c-keyless","e-after"]}]`,
		}, j.owed())
		j.expect(j.out, numbers(0, 5)...)
		j.expect(after, `{"n":0}`, `{"n":4}`)
		assert.Empty(t, j.Records(small, compacted))
	})
}

func TestALaterProcessorFailsOnlyTheRuleWhoseResultItFlags(t *testing.T) {
	for name, later := range map[string]fields{
		"a mapping that wipes the metadata": {"mapping": `root = if this.bad == true { throw("no") } else { this }` + "\n" + `meta = {"target_topic": @target_topic}`},
		"more rules":                        {"rules": fields{"inline": []rule{{ID: "second", Filter: "this.bad == nil || this.bad > 1"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.inline(rule{ID: "a", Transform: "{bad: true}", TargetTopic: j.out}, j.copyRule())
			j.rules["isolation"], j.after = "rule", []any{fields{"mutation": `meta rule_id = deleted()`}, later}
			if later["rules"] != nil { // The batches are then packed.
				j.after = j.after[1:]
			}
			j.feed(numbers(0, 1)...)
			j.run()
			assert.Equal(t, []string{`0[{"rules":["a"]}]`}, j.owed())
			j.expect(j.out, numbers(0, 1)...)
		})
	}
}

func TestBesideKafkaAStockOutputGetsTheResultsOfHealthyRules(t *testing.T) {
	j := newJob(t)
	file, written := j.failOneOfFive()
	j.inline(rule{ID: "a", Filter: "1 / (this.n - 2) > 9", TargetTopic: j.out}, rule{ID: "mask", Transform: "{n: this.n}", TargetTopic: j.out})
	j.rules["isolation"], j.sections["output"] = "rule", fields{"broker": fields{"outputs": []fields{file, j.outputTo(j.out)}}}
	j.run()
	assert.Equal(t, []string{`2[{"rules":["a"]}]`}, j.owed())
	assert.Equal(t, numbers(0, 5), written())
	j.expect(j.out, numbers(0, 5)...)
}

func TestIsolationWithNoPlaceForDeadLettersIsRefused(t *testing.T) {
	j := newJob(t)
	j.rules["isolation"] = "rule"
	delete(j.output, "dead_letter_topic")
	output, code := j.command("lint")
	assert.NotZero(t, code)
	assert.Contains(t, output, "Set `dead_letter_topic`")
	sluice := harness.Run(t, j.config())
	require.NotZero(t, sluice.AwaitExit())
	assert.Contains(t, sluice.Log(), "Set `dead_letter_topic`")
}

func TestAmongSeveralRulesProcessorsAReplayWritesOnlyWhatIsOwed(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		other := j.Topic("other", 1)
		j.inline(rule{ID: "first"})
		then := func(rules ...rule) {
			rules = append(rules, rule{ID: "healthy", TargetTopic: other})
			j.after = []any{fields{"rules": fields{"inline": rules, "isolation": "rule"}}, fields{"rules": fields{"inline": []rule{{ID: "last"}}}}}
		}
		then(rule{ID: "a", Filter: `this.n > "x"`, TargetTopic: j.out})
		j.feed(numbers(0, 3)...)
		sluice := j.run()
		j.AwaitDrained(j.in)
		sluice.Stop()

		then() // The rule is gone, so its letters stay.
		j.replay()
		assert.Empty(t, j.Records(j.out))
		then(rule{ID: "a", TargetTopic: j.out})
		j.replay()
		j.expect(j.out, numbers(0, 3)...)
		j.expect(other, numbers(0, 3)...)
	})
}
