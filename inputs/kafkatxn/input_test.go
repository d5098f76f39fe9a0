package kafkatxn_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/sluice/sluice/inputs/kafkatxn"
	"github.com/sluice/sluice/tests/harness"
)

func build(t *testing.T, input string, consume service.MessageHandlerFunc) *service.Stream {
	builder := service.NewStreamBuilder()
	builder.DisableLinting()
	require.NoError(t, builder.SetLoggerYAML("level: none"))
	require.NoError(t, builder.AddInputYAML(input))
	require.NoError(t, builder.AddConsumerFunc(consume))
	stream, err := builder.Build()
	require.NoError(t, err)
	return stream
}

func TestABadFieldIsNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`topics: [], consumer_group: g`:                              "topics: name at least one topic",
		`topics: ["events-*"], consumer_group: g`:                    `topics: "events-*" cannot be a topic's name; if it is a pattern, set regexp_topics: true`,
		`topics: ["a)|(b"], regexp_topics: true, consumer_group: g`:  "topics: error parsing regexp",
		`topics: [a], consumer_group: " "`:                           "consumer_group: must not be empty",
		`topics: [a], consumer_group: g, start_offset: "2026-03-01"`: `start_offset: "2026-03-01" is not earliest, latest or a time with its zone`,
		`topics: [a], consumer_group: g, instance_id: "a b"`:         `instance_id: "a b" may hold only letters`,
		`topics: [a], consumer_group: g, max_batch_records: 0`:       "max_batch_records: must be at least 1",
	} {
		stream := build(t, "kafka_txn: {seed_brokers: [unused], "+fields+"}", func(context.Context, *service.Message) error { return nil })
		require.ErrorContains(t, stream.Run(t.Context()), want)
	}
}

func TestANackedRecordIsReadAgainAndItsOffsetCommitsAfterTheAck(t *testing.T) {
	kafka := harness.FakeKafka(t)
	topic := kafka.Topic("in", 1)
	kafka.Send(&kgo.Record{Topic: topic, Key: []byte("k"), Timestamp: time.UnixMilli(5), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}})

	seen := make(chan map[string]any, 2)
	input := fmt.Sprintf("kafka_txn: {seed_brokers: [%q], topics: [%s], consumer_group: %s}", kafka.Brokers, topic, kafka.Name)
	stream := build(t, input, func(_ context.Context, msg *service.Message) error {
		meta := map[string]any{}
		_ = msg.MetaWalkMut(func(key string, value any) error { meta[key] = value; return nil })
		seen <- meta
		if len(seen) == 1 {
			return errors.New("not yet")
		}
		return nil
	})
	go func() { _ = stream.Run(t.Context()) }()
	kafka.AwaitDrained(topic)
	require.NoError(t, stream.StopWithin(time.Minute))

	require.Len(t, seen, 2)
	require.Equal(t, map[string]any{
		"kafka_topic": topic, "kafka_key": "k", "kafka_partition": int64(0), "kafka_offset": int64(0),
		"kafka_timestamp_ms": int64(5), "kafka_tombstone_message": true, "h": "v",
	}, <-seen)
}
