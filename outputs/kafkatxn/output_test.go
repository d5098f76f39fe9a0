package kafkatxn_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/sluice/sluice/inputs/kafkatxn"
	_ "github.com/sluice/sluice/outputs/kafkatxn"
	"github.com/sluice/sluice/tests/harness"
)

// build takes a config in which SEEDS and NAME stand for those of kafka.
func build(t *testing.T, kafka *harness.Kafka, config string) *service.Stream {
	builder := service.NewStreamBuilder()
	builder.DisableLinting()
	config = strings.NewReplacer("SEEDS", fmt.Sprintf("seed_brokers: [%q]", kafka.Brokers), "NAME", kafka.Name).Replace(config)
	require.NoError(t, builder.SetYAML(config+"\nlogger: {level: none}"))
	stream, err := builder.Build()
	require.NoError(t, err)
	return stream
}

func TestABadFieldIsNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`transactional_id: ""`:                            "transactional_id: must not be empty",
		`transactional_id: t, dead_letter_topic: "a b"`:   `dead_letter_topic: "a b" cannot be a topic's name`,
		`transactional_id: t, allowed_topics: ["a["]`:     `allowed_topics: "a[" is no glob`,
		`transactional_id: t, transaction_timeout: 1ms`:   "transaction_timeout: must be from 1s to",
		`transactional_id: t, sasl: [{mechanism: PLAIN}]`: "sasl.0: PLAIN needs a username and a password",
	} {
		stream := build(t, &harness.Kafka{Brokers: "unused"}, "input: {generate: {mapping: root = 1}}\noutput: {kafka_txn: {SEEDS, "+fields+"}}")
		require.ErrorContains(t, stream.Run(t.Context()), want)
	}
}

func TestTheResultsOfARecordCommitTogetherOrItIsDeadLettered(t *testing.T) {
	kafka := harness.FakeKafka(t)
	in, out, dead := kafka.Topic("in", 1), kafka.Topic("out", 1), kafka.Topic("dead", 1)
	for _, value := range []string{`["out","out"]`, `["out","missing"]`, `broken`, `["out"]`} {
		kafka.Send(&kgo.Record{Topic: in, Value: []byte(value)})
	}
	stream := build(t, kafka, `
input: {kafka_txn: {SEEDS, topics: [NAME.in], consumer_group: NAME}}
pipeline:
  processors:
    - unarchive: {format: json_array}
    - mapping: |
        meta target_topic = "NAME." + this
        root = @kafka_offset
output: {kafka_txn: {SEEDS, transactional_id: t, dead_letter_topic: NAME.dead}}`)
	go func() { _ = stream.Run(t.Context()) }()
	kafka.AwaitDrained(in)
	require.NoError(t, stream.StopWithin(time.Minute))

	require.Equal(t, []string{"0", "0", "3"}, harness.Values(kafka.Records(out)))
	require.Equal(t, []string{`["out","missing"]`, `broken`}, harness.Values(kafka.Records(dead)))
}

func TestBehindAStockInputFieldsAndMetadataShapeTheRecord(t *testing.T) {
	kafka := harness.FakeKafka(t)
	out := kafka.Topic("out", 1)
	require.NoError(t, build(t, kafka, `
input:
  generate:
    count: 1
    mapping: |
      meta trace_id = "abc"
      meta other = "left out"
      root = {"id": 7, "at": 1234}
output:
  kafka_txn: {SEEDS, transactional_id: t, topic: NAME.out, key: "${! this.id }", timestamp_ms: "${! this.at }", metadata: {include_prefixes: [trace_]}}
`).Run(t.Context()))

	records := kafka.Records(out)
	require.Len(t, records, 1)
	require.Equal(t, "7", string(records[0].Key))
	require.EqualValues(t, 1234, records[0].Timestamp.UnixMilli())
	require.Equal(t, []kgo.RecordHeader{{Key: "trace_id", Value: []byte("abc")}}, records[0].Headers)
}

func TestANackedRecordHoldsUpOnlyItsOwnPartition(t *testing.T) {
	kafka := harness.FakeKafka(t)
	in, out := kafka.Topic("in", 2), kafka.Topic("out", 1)
	var records []*kgo.Record
	for _, value := range []string{"before", "before", "bad", "after"} {
		records = append(records, &kgo.Record{Topic: in, Value: []byte(value)})
	}
	for range 5000 {
		records = append(records, &kgo.Record{Topic: in, Partition: 1, Value: []byte("other")})
	}
	kafka.Send(records...)
	stream := build(t, kafka, `
input: {kafka_txn: {SEEDS, topics: [NAME.in], consumer_group: NAME}}
output:
  switch:
    cases:
      - {check: content() == "bad", output: {reject: refused}}
      - output: {kafka_txn: {SEEDS, transactional_id: t, topic: NAME.out}}`)
	go func() { _ = stream.Run(t.Context()) }()
	kafka.Await(5002, out)
	require.NoError(t, stream.StopWithin(time.Minute))
	values := slices.DeleteFunc(harness.Values(kafka.Records(out)), func(value string) bool { return value == "other" })
	require.Equal(t, []string{"before", "before"}, values)
}

func TestASeedThatHangsHoldsNothingUp(t *testing.T) {
	kafka := harness.FakeKafka(t)
	in, out := kafka.Topic("in", 1), kafka.Topic("out", 1)
	kafka.Send(&kgo.Record{Topic: in, Value: []byte("a")})
	hanging, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer hanging.Close()
	stream := build(t, &harness.Kafka{Name: kafka.Name, Brokers: hanging.Addr().String() + "," + kafka.Brokers}, `
input: {kafka_txn: {SEEDS, topics: [NAME.in], consumer_group: NAME}}
output: {kafka_txn: {SEEDS, transactional_id: t, topic: NAME.out}}`)
	go func() { _ = stream.Run(t.Context()) }()
	kafka.Await(1, out)
	require.NoError(t, stream.StopWithin(time.Minute))
}
