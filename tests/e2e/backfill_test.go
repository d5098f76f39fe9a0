//go:build real

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// feedAt deals {"n":from} to {"n":to-1} out to both partitions of in.
func (j *job) feedAt(at time.Time, from, to int) {
	var records []*kgo.Record
	for i, value := range numbers(from, to) {
		records = append(records, &kgo.Record{Topic: j.in, Partition: int32(i % 2), Value: []byte(value), Timestamp: at})
	}
	j.Send(records...)
}

// requireEachOnce expects a topic to hold {"n":from} to {"n":to-1}, in any order.
func (j *job) requireEachOnce(topic string, from, to int) {
	j.t.Helper()
	want, got := numbers(from, to), j.drained(topic)
	require.Equal(j.t, len(want), len(got), topic)
	require.True(j.t, slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))), "%s has a gap and an overlap", topic)
}

func TestANewRuleGetsYesterdayWithNoGapAndNoOverlapWhileRecordsFlow(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		added := rule{ID: "added", TargetTopic: j.Topic("added", 1)}
		table := j.inMySQL(everyRule, j.copyRule())
		j.rules["isolation"] = "rule"
		yesterday := time.Now().Add(-24 * time.Hour)
		j.feedAt(yesterday.Add(-time.Hour), 0, 100)
		j.feedAt(yesterday, 100, 2000)
		j.run()
		j.AwaitDrained(j.in)

		fed := 2000
		flowUntil := func(what string, holds func() bool) {
			harness.Eventually(t, what, func() bool {
				j.feedAt(time.Now(), fed, fed+50)
				fed += 50
				return holds()
			})
		}
		require.NoError(t, table.Store(added))
		flowUntil("the job to run the rule", func() bool { return len(j.Records(added.TargetTopic)) > 0 })
		args := []string{"backfill", harness.File(t, "sluice.yaml", j.config()), "--rule", "added", "--from", yesterday.Format(time.RFC3339)}
		backfill := harness.Background(t, args)
		flowUntil("the backfill to end", backfill.Exited)
		require.Zero(t, backfill.ExitCode(), backfill.Log())
		j.requireEachOnce(added.TargetTopic, 100, fed)
		j.requireEachOnce(j.out, 0, fed)

		output, _ := harness.Command(t, append(args, "--to", "latest", "--dry-run"))
		assert.Contains(t, output, "The range overlaps what the job has run")

		require.NoError(t, table.Store(rule{ID: "added", Filter: "this.n >", TargetTopic: added.TargetTopic}))
		output, code := harness.Command(t, args)
		assert.Equal(t, 1, code)
		assert.Contains(t, output, `a change to rule "added" is held`)
	})
}

func TestABackfillThatIsKilledGoesOnWhereItStopped(t *testing.T) {
	const records = 20_000
	j := newJob(t)
	j.feedAt(time.Now(), 0, records)
	j.run()
	j.AwaitDrained(j.in)
	added := j.Topic("added", 1)
	j.inline(j.copyRule(), rule{ID: "added", TargetTopic: added})
	args := []string{"backfill", "--rule", "added", "--from", "earliest", "--to", "latest"}

	j.after = []any{fields{"sleep": fields{"duration": "2ms"}}}
	slow := harness.Background(t, append(args, harness.File(t, "slow.yaml", j.config())))
	j.Await(1, added)
	slow.Kill()
	j.feedAt(time.Now(), records, records+10) // They lie past the end that the first run has fixed.
	j.AwaitDrained(j.in)

	j.after = nil
	output, code := j.command(args...)
	require.Zero(t, code, output)
	assert.Regexp(t, `Skipping \d+ offsets(?s:.*)Backfilled rule "added" over \d+ records`, output)
	j.requireEachOnce(added, 0, records)
}

func TestARuleThatIsAddedAmidAReplayGetsEachRecordOnce(t *testing.T) {
	const records = 1000
	j := newJob(t)
	added := rule{ID: "added", TargetTopic: j.Topic("added", 1)}
	table := j.inMySQL(everyRule, rule{ID: "copy", Filter: `this.n > "x"`, TargetTopic: j.out})
	j.feed(numbers(0, records)...)
	j.run()
	require.Len(t, j.drained(j.dead), records)
	require.NoError(t, table.Store(j.copyRule()))

	j.after = []any{fields{"sleep": fields{"duration": "10ms"}}}
	replay := harness.Background(t, []string{"replay", harness.File(t, "slow.yaml", j.config())})
	j.Await(1, j.out)
	require.NoError(t, table.Store(added))
	harness.Eventually(t, "the replay to end", replay.Exited)
	require.Zero(t, replay.ExitCode(), replay.Log())

	j.after = nil
	output, code := j.command("backfill", "--rule", "added", "--from", "earliest")
	require.Zero(t, code, output)
	assert.Regexp(t, `Backfilled rule(?s:.*)records were skipped`, output, "some letters were taken before the rule came, and some after")
	j.requireEachOnce(added.TargetTopic, 0, records)
	j.requireEachOnce(j.out, 0, records)
}

func TestABackfillReadsOnTheInputsCluster(t *testing.T) {
	j := newJob(t)
	far := harness.FakeKafka(t)
	first, added := far.Topic("first", 1), far.Topic("added", 1)
	j.input["delivery"], j.output["seed_brokers"] = "at_least_once", []string{far.Brokers}
	delete(j.output, "dead_letter_topic")
	j.inline(rule{ID: "first", TargetTopic: first})
	j.feed(numbers(0, 5)...)
	j.run()
	j.AwaitDrained(j.in)
	j.inline(rule{ID: "first", TargetTopic: first}, rule{ID: "added", TargetTopic: added})
	output, code := j.command("backfill", "--rule", "added", "--from", "earliest", "--to", "latest")
	require.Zero(t, code, output)
	assert.Equal(t, numbers(0, 5), harness.Values(far.Records(added)))
}
