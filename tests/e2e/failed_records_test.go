//go:build real

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

func TestBrokenJSONIsDeadLetteredAsItWasReadAndTheRestFlow(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "project", Transform: "{n: this.n}", TargetTopic: j.out, TargetKey: "this.n"})
		broken := &kgo.Record{Topic: j.in, Key: []byte("k"), Value: []byte(`{"n":"confidential`), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}}
		j.feed(`{"n":0}`)
		j.Send(broken)
		j.feed(`{"n":1}`)
		sluice := j.run()
		letter, cause := j.onlyLetter(1)
		assert.Contains(t, cause, "JSON")
		assert.Equal(t, broken.Value, letter.Value)
		assert.Equal(t, broken.Key, letter.Key)
		assert.Equal(t, []string{"t"}, header(letter, "trace"))
		assert.Equal(t, []string{"project"}, header(letter, "sluice_rule"))
		assert.Equal(t, numbers(0, 2), j.drained(j.out))
		assert.NotContains(t, sluice.Log(), "confidential")
	})
}

func TestNoResultOfARecordCommitsWhenOneIsRefused(t *testing.T) {
	t.Parallel()
	for name, refusing := range map[string]func(*job) (topic string){
		"missing":        func(j *job) string { return j.Name + ".missing" },
		"illegal":        func(*job) string { return "no such/name" },
		"internal":       func(*job) string { return "__consumer_offsets" },
		"its own source": func(j *job) string { return j.in },
		"too large":      func(j *job) string { return j.Topic("small", 1, "max.message.bytes=500") },
		"needs a key":    func(j *job) string { return j.Topic("compacted", 1, "cleanup.policy=compact") },
		"not allowed": func(j *job) string {
			j.output["allowed_topics"] = []string{j.out, j.Name + ".sec*"}
			return j.Topic("forbidden", 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, j *job) {
				second, refuser := j.Topic("second", 1), refusing(j)
				j.inline(j.copyRule(), rule{ID: "routed", TargetTopic: "{{ this.to }}"})
				good, bad := fmt.Sprintf(`{"to":%q}`, second), fmt.Sprintf(`{"to":%q,"fill":"%x"}`, refuser, noise(1000))
				j.feed(good, bad, good)
				j.run()
				letter, cause := j.onlyLetter(1)
				assert.Equal(t, bad, string(letter.Value))
				if name == "illegal" { // such a name is record data, which must not reach the log with the cause
					refuser = name
				}
				assert.Contains(t, cause, refuser)
				assert.Equal(t, []string{good, good}, j.drained(j.out))
				assert.Equal(t, []string{good, good}, j.drained(second))
			})
		})
	}
}

func TestNoResultOfARecordCommitsWhenAProcessorFlagsOne(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "split", Explode: "this", Transform: "{n: item}", TargetTopic: j.out})
	j.after = []any{fields{"mapping": `root = if this.n < 0 { throw("below zero") }`}}
	j.feed(`[0,1]`, `[7,-1,8]`, `[2]`)
	j.run()
	letter, cause := j.onlyLetter(1)
	assert.Equal(t, `[7,-1,8]`, string(letter.Value))
	assert.Contains(t, cause, "below zero")
	assert.Equal(t, numbers(0, 3), j.drained(j.out))
}

func TestOneKeylessRecordInAThousandForACompactedTopicFailsAlone(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		compacted := j.Topic("compacted", 1, "cleanup.policy=compact")
		j.inline(rule{ID: "keyed", TargetTopic: compacted, TargetKey: "this.n"})
		j.feed(slices.Concat(numbers(0, 600), []string{"{}"}, numbers(600, 999))...)
		j.run()
		j.onlyLetter(600)
		assert.Equal(t, numbers(0, 999), j.drained(compacted))
	})
}

func TestARecordFromNextYearFailsAloneAndItsLetterIsStampedNow(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const punctual = "message.timestamp.after.max.ms=3600000"
		j.in = j.Topic("lenient", 1, "message.timestamp.after.max.ms=9223372036854775807")
		j.out, j.dead = j.Topic("punctual", 1, punctual), j.Topic("punctual-dead", 1, punctual)
		j.input["topics"], j.output["dead_letter_topic"] = []string{j.in}, j.dead
		j.inline(j.copyRule())
		nextYear := time.Now().AddDate(1, 0, 0)
		j.feed(numbers(0, 50)...)
		j.Send(&kgo.Record{Topic: j.in, Value: []byte("{}"), Timestamp: nextYear})
		j.feed(numbers(50, 100)...)
		j.run()
		letter, _ := j.onlyLetter(50)
		assert.WithinDuration(t, time.Now(), letter.Timestamp, time.Hour)
		assert.Equal(t, []string{strconv.FormatInt(nextYear.UnixMilli(), 10)}, header(letter, "sluice_timestamp_ms"))
		assert.Equal(t, numbers(0, 100), j.drained(j.out))
	})
}

func TestWithNoDeadLetterTopicThePartitionWaitsUntilTheRuleIsMended(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		delete(j.output, "dead_letter_topic")
		table := j.inMySQL(everyRule, rule{ID: "r", Filter: "this.n >= 0", TargetTopic: j.out})
		j.feed(`{"n":0}`, `{"n":"one"}`, `{"n":2}`)
		sluice := j.run()
		awaitWaiting(j, sluice)
		j.expect(j.out, `{"n":0}`)

		j.feedTo(j.in, 1, `{"n":100}`)
		j.expect(j.out, `{"n":0}`, `{"n":100}`)
		require.Equal(t, 2, j.Progress(j.in))

		require.NoError(t, table.Store(rule{ID: "r", TargetTopic: j.out}))
		assert.Equal(t, []string{`{"n":0}`, `{"n":100}`, `{"n":"one"}`, `{"n":2}`}, j.drained(j.out))
		harness.Eventually(t, "the gauge to fall", func() bool { return sluice.Metric(waitingGauge) == 0 })
	})
}

const waitingGauge = `sluice_\w*waiting\w*\{.*topic=`

// awaitWaiting waits for the log and the gauge to name a waiting partition of in.
func awaitWaiting(j *job, sluice *harness.Replica) {
	j.t.Helper()
	sluice.AwaitLog(j.in + `.*(?i:wait)|(?i:wait).*` + j.in)
	harness.Eventually(j.t, "the gauge to rise", func() bool { return sluice.Metric(waitingGauge+`"`+j.in) == 1 })
}

func TestWhereALetterCannotFitThePartitionWaitsUntilItCan(t *testing.T) {
	t.Parallel()
	const limit, framing = 10_000, 72 // a batch's and a record's own bytes
	for name, size := range map[string]int{"50 bytes under the limit": limit - framing - 50, "far over the limit": 20 * limit} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, j *job) {
				j.dead = j.Topic("small-dead", 1, fmt.Sprint("max.message.bytes=", limit))
				j.output["dead_letter_topic"] = j.dead
				j.inline(rule{ID: "project", Transform: "{n: this.n}", TargetTopic: j.out})
				j.feed(`{"n":0}`, string(noise(size)), `{"n":1}`)
				sluice := j.run()
				awaitWaiting(j, sluice)
				sluice.AwaitLog(`(?i)too.large`)
				j.expect(j.out, `{"n":0}`)

				_, err := j.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000000")}}, j.dead)
				require.NoError(t, err)
				j.onlyLetter(1)
				assert.Equal(t, numbers(0, 2), j.drained(j.out))
			})
		})
	}
}

func TestALongCauseIsCappedSoThatItsLetterFits(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.dead = j.Topic("small-dead", 1, "max.message.bytes=50000")
		j.output["dead_letter_topic"], j.output["compression"] = j.dead, "none"
		j.inline(rule{ID: "wordy", Transform: "fail(this.why)", TargetTopic: j.out})
		j.feed(fmt.Sprintf(`{"why":%q}`, strings.Repeat("é", 20_000)))
		j.run()
		_, cause := j.onlyLetter(0)
		assert.Equal(t, strings.ToValidUTF8(cause, "?"), cause, "cut inside a character")
	})
}

func TestBehindAStockInputARejectedRecordFailsNoOtherWithItsValue(t *testing.T) {
	j := newJob(t)
	j.out = j.Topic("punctual", 1, "message.timestamp.after.max.ms=3600000")
	j.inline(j.copyRule())
	j.output["timestamp_ms"] = "${! @at }"
	j.sections["input"] = fields{"generate": fields{"count": 3, "interval": "", "mapping": `
meta at = timestamp_unix_milli() + if counter() == 1 { 86400000 } else { 0 }
root = {}`}}
	require.Zero(t, j.run().AwaitExit())
	assert.Len(t, j.Records(j.out), 2)
	assert.Len(t, j.Records(j.dead), 1)
}
