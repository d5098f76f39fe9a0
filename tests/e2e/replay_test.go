//go:build real

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

func (j *job) replay(flags ...string) string {
	j.t.Helper()
	output, code := j.command(append([]string{"replay"}, flags...)...)
	require.Zero(j.t, code, output)
	return output
}

func TestReplayTakesEachDeadLetterOnceAsFromItsOrigin(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "r", Transform: `fail("not yet")`, TargetTopic: j.out})
		trace := []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}
		source := &kgo.Record{Topic: j.in, Partition: 1, Key: []byte("k"), Value: []byte(`{"n":7}`), Headers: trace}
		j.Send(source)
		j.feed(`broken`)
		j.run() // it stays up, as it would in production
		require.Len(t, j.drained(j.dead), 2)

		j.inline(rule{ID: "r", SourceTopic: j.in, Transform: `[this.n, topic, partition, offset]`, TargetTopic: j.out})
		j.replay("--dry-run")
		require.Empty(t, j.drained(j.out))
		require.Len(t, j.drained(j.dead), 2)

		j.replay()
		results := j.Records(j.out)
		require.Equal(t, []string{`[7,"` + j.in + `",1,0]`}, harness.Values(results))
		assert.Equal(t, source.Key, results[0].Key)
		assert.Equal(t, trace, results[0].Headers)
		assert.Equal(t, source.Timestamp.UnixMilli(), results[0].Timestamp.UnixMilli())
		assert.Equal(t, []string{"broken"}, j.drained(j.dead)[2:], "the one that fails again goes back")

		j.replay()
		assert.Len(t, j.drained(j.out), 1)
	})
}

func TestALetterReplayedTwentyTimesKeepsOneSetOfHeaders(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "r", Transform: `fail("never")`, TargetTopic: j.out})
	j.feed("{}")
	j.run()
	first, _ := j.onlyLetter(0)
	for range 20 {
		j.replay()
	}
	letters := j.Records(j.dead)
	require.Len(t, letters, 21)
	assert.Equal(t, first.Headers, letters[20].Headers)
}

func TestReplayWithNoDeadLettersEnds(t *testing.T) {
	j := newJob(t)
	j.replay()
	assert.Empty(t, j.Records(j.out))
}

func TestAMissingTargetIsWarnedOfHoldsNothingUpAndIsUsedOnceItExists(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		late := j.Name + ".late"
		j.inline(rule{ID: "copy", Filter: "this.n % 10 != 0", TargetTopic: j.out}, rule{ID: "tenth", Filter: "this.n % 10 == 0", TargetTopic: late})
		output, _ := j.command("rules", "check")
		assert.Contains(t, strings.ToLower(output), "warn")
		assert.Contains(t, output, late)

		j.feed(numbers(0, 50_000)...)
		j.run()
		require.Equal(t, 45_000, len(j.drained(j.out)))
		require.Equal(t, 5_000, len(j.drained(j.dead)))

		j.Topic("late", 1)
		probes := 0
		harness.Eventually(t, "the new topic to be used", func() bool {
			probes++
			j.feed(`{"n":0}`)
			return len(j.drained(late)) > 0
		})
		j.replay()
		assert.Equal(t, 5_000+probes, len(j.drained(late)))
	})
}

func TestAReplayKeepsTheLettersOfARuleThatWasRolledBack(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"rule", "record"} {
		t.Run(isolation, func(t *testing.T) {
			j := newJob(t)
			risky := rule{ID: "risky", Filter: `this.n > "x"`, TargetTopic: j.Topic("risky", 1)}
			table := j.inMySQL(everyRule, j.copyRule(), risky)
			j.rules["isolation"] = isolation
			j.feed(numbers(0, 100)...)
			j.run()
			require.Len(t, j.drained(j.dead), 100)

			_, err := table.ExecContext(t.Context(), "DELETE FROM rules WHERE id = 'risky'")
			require.NoError(t, err)
			assert.Contains(t, j.replay(), "0 delivered, 0 dropped by a rule, 0 failed again, 100 kept, 0 superseded")

			risky.Filter = ""
			require.NoError(t, table.Store(risky))
			assert.Contains(t, j.replay(), "100 delivered")
			j.expect(risky.TargetTopic, numbers(0, 100)...)
			j.expect(j.out, numbers(0, 100)...)
		})
	}
}

func TestAReplayBringsNoDeletedUserBack(t *testing.T) {
	j := newJob(t)
	users := rule{ID: "users", Filter: `meta.kafka_tombstone_message || this.age > 0`, TargetTopic: j.Topic("users", 1, "cleanup.policy=compact")}
	table := j.inMySQL(everyRule, users)
	delete(j.input, "instance_id") // A named replica would be listed for 10 s after its stop.
	j.Send(&kgo.Record{Topic: j.in, Key: []byte("ada"), Value: []byte(`{"age":"36"}`)}, &kgo.Record{Topic: j.in, Key: []byte("bob"), Value: []byte(`{"age":"41"}`)},
		&kgo.Record{Topic: j.in, Key: []byte("ada")})
	sluice := j.run()
	require.Len(t, j.drained(j.dead), 2)
	users.Filter = ""
	require.NoError(t, table.Store(users))

	output, code := j.command("replay")
	require.Equal(t, 1, code, output)
	assert.Contains(t, output, "the job is running: stop every replica")

	sluice.Stop()
	assert.Contains(t, j.replay(), "1 delivered, 0 dropped by a rule, 0 failed again, 0 kept, 1 superseded")
	j.expect(users.TargetTopic, "", `{"age":"41"}`)
}

func TestAReplayDoesNotTakeHiddenSettingsForNoCompaction(t *testing.T) {
	j := newJob(t)
	j.failEverything()
	j.Send(&kgo.Record{Topic: j.in, Key: []byte("k"), Value: []byte("{}")})
	j.run()
	j.onlyLetter(0)
	j.inline(j.copyRule())
	j.hideSettings()
	output, code := j.command("replay")
	require.Equal(t, 1, code, output)
	assert.Contains(t, output, "grant DescribeConfigs")
	assert.Empty(t, j.Records(j.out))
	j.replay("--assume-uncompacted")
	j.expect(j.out, "{}")
}
