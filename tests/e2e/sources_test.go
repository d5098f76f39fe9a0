//go:build real

package e2e

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

func (j *job) match(pattern string) {
	j.input["topics"], j.input["regexp_topics"] = []string{regexp.QuoteMeta(j.Name+".") + pattern}, true
}

func TestAPatternMatchesWholeNamesAndFindsNewTopics(t *testing.T) {
	bothWays(t, func(_ *testing.T, j *job) {
		j.match(`in(-\d)?`)
		j.feedTo(j.Topic("in-1-suffix", 1), 0, "a longer name")
		j.feed("first")
		j.run()
		j.expect(j.out, "first")
		j.feedTo(j.Topic("in-2", 1), 0, "second")
		j.expect(j.out, "first", "second")
	})
}

func TestASourceTopicThatIsMissingAtStartIsNamedAndWaitedFor(t *testing.T) {
	bothWays(t, func(_ *testing.T, j *job) {
		j.input["topics"] = []string{j.in, j.Name + ".late"}
		j.feed("first")
		j.run().AwaitLog(`level=(warning|error).*` + j.Name + ".late")
		j.expect(j.out, "first")
		j.feedTo(j.Topic("late", 1), 0, "second")
		j.expect(j.out, "first", "second")
	})
}

func TestLatestSkipsOnlyWhatWasThereAtTheGroupsFirstStart(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.match(`in.*`)
		j.input["start_offset"] = "latest"
		j.feed("old")
		j.feedTo(j.in, 1, "old")
		sluice := j.run()
		j.AwaitDrained(j.in) // the first positions commit though no record has come
		j.feed("busy partition")
		j.expect(j.out, "busy partition")
		sluice.Kill()

		j.feedTo(j.in, 1, "idle partition")
		_, err := j.Admin.UpdatePartitions(t.Context(), 3, j.in)
		require.NoError(t, err)
		harness.Eventually(t, "the new partition", func() bool {
			ends, err := j.Ends(t.Context(), j.in)
			return err == nil && len(ends[j.in]) == 3
		})
		harness.KafkaAt(t, j.Brokers).Send(&kgo.Record{Topic: j.in, Partition: 2, Value: []byte("new partition")})
		j.feedTo(j.Topic("in-new", 1), 0, "new topic")
		sluice.Restart()
		j.Await(4, j.out)
		j.feedTo(j.Topic("in-newer", 1), 0, "newer topic")
		assert.ElementsMatch(t, []string{"busy partition", "idle partition", "new partition", "new topic", "newer topic"}, harness.Values(j.Await(5, j.out)))
	})
}

func TestAStartTimeBeginsAtTheFirstRecordSinceThen(t *testing.T) {
	bothWays(t, func(_ *testing.T, j *job) {
		now := time.Now()
		j.Send(&kgo.Record{Topic: j.in, Value: []byte("before"), Timestamp: now.Add(-2 * time.Hour)},
			&kgo.Record{Topic: j.in, Value: []byte("after"), Timestamp: now},
			&kgo.Record{Topic: j.in, Partition: 1, Value: []byte("before"), Timestamp: now.Add(-2 * time.Hour)})
		j.input["start_offset"] = now.Add(-time.Hour).Format(time.RFC3339)
		j.run()
		j.AwaitDrained(j.in)
		j.expect(j.out, "after")
	})
}

func TestAnOffsetOutOfRangeIsNeverSkippedSilently(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.feed(numbers(0, 5)...)
		sluice := j.run()
		j.AwaitDrained(j.in)
		sluice.Stop()
		j.feed(numbers(5, 20)...)
		var retained kadm.Offsets
		retained.AddOffset(j.in, 0, 15, -1)
		_, err := j.Admin.DeleteRecords(t.Context(), retained)
		require.NoError(t, err)
		sluice.Restart()
		sluice.AwaitLog(`level=error msg="Offsets 5 to 14 of ` + j.in + `\S* were out of range`)
		assert.Equal(t, append(numbers(0, 5), numbers(15, 20)...), j.drained(j.out))
		assert.EqualValues(t, 10, sluice.Metric("sluice_kafka_offsets_lost_total"))
	})
}

func (j *job) recreate(suffix string, partitions int) {
	name := j.Name + "." + suffix
	_, err := j.Admin.DeleteTopic(j.t.Context(), name)
	require.NoError(j.t, err)
	harness.Eventually(j.t, "the topic to be created again", func() bool { return j.Create(j.t.Context(), partitions, nil, name) == nil })
}

// goesOn expects the job to outlive a recreated topic, with these results and no dead letter.
func (j *job) goesOn(sluice *harness.Replica, want []string) {
	harness.Eventually(j.t, "the results", func() bool {
		require.False(j.t, sluice.Exited(), "the job has stopped")
		stored, err := j.Stored(j.t.Context(), j.out) // It fails for as long as the topic is unknown.
		return err == nil && stored > len(want)
	})
	j.expect(j.out, want...)
	assert.Empty(j.t, harness.Values(j.Records(j.dead)))
}

func TestARecreatedSourceIsReadFromItsStart(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.feed(numbers(0, 10)...)
		sluice := j.run()
		j.AwaitDrained(j.in)
		j.recreate("in", 2)
		j.Kafka = harness.KafkaAt(t, j.Brokers) // the old client knows the old topic
		j.feed(numbers(10, 40)...)              // past the old offset, so a stale position would be in range
		j.goesOn(sluice, numbers(0, 40))
	})
}

func TestARecreatedTargetIsWrittenAgain(t *testing.T) {
	bothWays(t, func(_ *testing.T, j *job) {
		j.feed(numbers(0, 10)...)
		sluice := j.run()
		j.expect(j.out, numbers(0, 10)...)
		j.recreate("out", 1)
		j.feed(numbers(10, 40)...)
		j.goesOn(sluice, numbers(10, 40))
	})
}
