//go:build real

package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

// noise is bytes that no codec can shrink.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestHeadersPassAsTheyCameAndNeverRoute(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		decoy := j.Topic("decoy", 1)
		headers := []kgo.RecordHeader{
			{Key: "a", Value: []byte("1")}, {Key: "null"}, {Key: "a", Value: []byte("2")}, {Key: "empty", Value: []byte{}},
			{Key: "binary", Value: []byte{0, 0xff, 0xfe}}, {Key: "kafka_topic", Value: []byte(decoy)},
			{Key: "kafka_key", Value: []byte("forged")}, {Key: "target_topic", Value: []byte(decoy)}, {Key: "rule_id", Value: []byte("decoy")},
		}
		j.inline(rule{ID: "copy", SourceTopic: j.in, TargetTopic: j.out}, rule{ID: "decoy", SourceTopic: decoy, TargetTopic: decoy})
		j.Send(&kgo.Record{Topic: j.in, Key: []byte("key"), Value: []byte("{}"), Headers: headers})
		j.run()
		results := j.Await(1, j.out)
		require.Len(t, results, 1)
		assert.Equal(t, headers, results[0].Headers)
		assert.Equal(t, "key", string(results[0].Key))
		assert.Empty(t, j.drained(decoy))
	})
}

func TestAHeaderCannotChooseTheTopicThatNoRuleSets(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "unrouted"})
		j.Send(&kgo.Record{Topic: j.in, Value: []byte("{}"), Headers: []kgo.RecordHeader{{Key: "target_topic", Value: []byte(j.out)}}})
		j.run()
		j.onlyLetter(0)
		assert.Empty(t, j.drained(j.out))
	})
}

func TestNullEmptyAndTheTextNullStayDistinctAndKeepTheirTime(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		lastWeek := time.Now().AddDate(0, 0, -6).Truncate(time.Millisecond)
		values := [][]byte{nil, {}, []byte("null")}
		for _, value := range values {
			j.Send(&kgo.Record{Topic: j.in, Key: []byte("k"), Value: value, Timestamp: lastWeek})
		}
		j.run()
		results := j.Await(len(values), j.out)
		require.Len(t, results, len(values))
		for i, r := range results {
			assert.Equal(t, values[i], r.Value)
			assert.Equal(t, lastWeek.UnixMilli(), r.Timestamp.UnixMilli())
		}
	})
}

func TestKeysLandWhereOtherClientsPutThem(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		ours, theirs := j.Topic("ours", 7), j.Topic("theirs", 7)
		j.inline(rule{ID: "keyed", TargetTopic: ours, TargetKey: "this.n"})
		j.feed(numbers(0, 200)...)
		j.run()
		var lines []string
		for n, value := range numbers(0, 200) {
			lines = append(lines, fmt.Sprintf("%d|%s\n", n, value))
		}
		runKcat(t, "-b", j.Brokers, "-P", "-t", theirs, "-K", "|", "-X", "partitioner=murmur2", "-l", harness.File(t, "keyed", strings.Join(lines, "")))
		j.AwaitDrained(j.in)
		j.Await(200, ours)
		assert.Equal(t, sorted(kcat(t, j.Brokers, theirs, `%k %p\n`)), sorted(kcat(t, j.Brokers, ours, `%k %p\n`)))
	})
}

func TestRecordsWithNoKeySpread(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		wide := j.Topic("wide", 3)
		j.inline(rule{ID: "keyless", TargetTopic: wide, TargetKey: `""`})
		var records []*kgo.Record
		for range 400 {
			records = append(records, &kgo.Record{Topic: j.in, Key: []byte("k"), Value: noise(10_000)})
		}
		j.Send(records...)
		j.run()
		used := map[int32]bool{}
		for _, r := range j.Await(len(records), wide) {
			require.Nil(t, r.Key)
			used[r.Partition] = true
		}
		assert.Len(t, used, 3)
	})
}

func TestARecordAsLargeAsItsTopicAllowsPasses(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const roomy = "max.message.bytes=5000000"
		source, target, value := j.Topic("big-in", 1, roomy), j.Topic("big-out", 1, roomy), noise(3_000_000)
		harness.KafkaAt(t, j.Brokers, kgo.ProducerBatchMaxBytes(5_000_000)).Send(&kgo.Record{Topic: source, Value: value})
		j.input["topics"] = []string{source}
		j.inline(rule{ID: "copy", TargetTopic: target})
		j.run()
		j.AwaitDrained(source)
		require.Zero(t, len(j.Records(j.dead)), "dead letters")
		assert.True(t, slices.Equal(value, j.Await(1, target)[0].Value))
	})
}

func TestTopicKeyAndTimeCanBeInterpolated(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "unrouted"})
	j.output["topic"], j.output["key"], j.output["timestamp_ms"] = "${! this.to }", "${! @kafka_offset }-${! @rule_id }", "${! this.at }"
	at := time.Now().Add(-time.Hour).UnixMilli()
	j.feed(fmt.Sprintf(`{"to":%q,"at":%d}`, j.out, at))
	j.run()
	result := j.Await(1, j.out)[0]
	assert.Equal(t, "0-unrouted", string(result.Key))
	assert.Equal(t, at, result.Timestamp.UnixMilli())
}

func TestEachCompressionIsUsedAsNamed(t *testing.T) {
	t.Parallel()
	for code, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			j := newJob(t)
			value := strings.Repeat("again ", 1000)
			j.output["compression"] = codec
			j.feed(value)
			j.run()
			assert.EqualValues(t, code, j.Await(1, j.out)[0].Attrs.CompressionType())
			assert.Equal(t, []string{value}, kcat(t, j.Brokers, j.out, `%s\n`))
		})
	}
}
