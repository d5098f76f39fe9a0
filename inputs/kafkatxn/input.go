// Package kafkatxn registers the kafka_txn input.
package kafkatxn

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/txn"
)

const atLeastOnce = "at_least_once"

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads committed records from Kafka topics, in a consumer group.").
		Description(`With a ` + "`kafka_txn`" + ` output, the offsets commit in the same transaction as the results: exactly once. With any other output they commit after its ack: at least once.

Each message has the metadata ` + "`kafka_topic`, `kafka_key`, `kafka_partition`, `kafka_offset`, `kafka_timestamp_ms` and `kafka_tombstone_message`" + `, and one entry for each header.`)
}

func fields() []*service.ConfigField {
	return append(plugin.KafkaFields(),
		service.NewStringListField("topics").
			Description("The topics to read. An entry may hold several names, separated by commas.").Example([]string{"events-web", "events-app"}),
		service.NewBoolField("regexp_topics").
			Description("Takes each entry of `topics` as a regular expression that matches whole names. A new topic is found within seconds.").Default(false),
		service.NewStringField("consumer_group").
			Description("The group that holds the job's offsets and shares its partitions among replicas.").Example("etl"),
		service.NewStringField("start_offset").
			Description("Where a new group begins: `earliest`, `latest` or an RFC 3339 time. It is committed at the group's first start; partitions that appear later start at their earliest record.").
			Default("earliest").Example("latest").Example("2026-03-01T00:00:00Z"),
		service.NewStringField("instance_id").
			Description("This replica's stable name. A restart then resumes at once, and of two replicas with one name the older exits. Unset, it is random, and a crash costs the others about 10 s.").
			Default("").Example("${HOSTNAME}"),
		service.NewStringAnnotatedEnumField("delivery", map[string]string{
			"exactly_once": "Offsets commit in the output's transaction, which needs both on one cluster.",
			atLeastOnce:    "Offsets commit after the output's transaction, which may be on another cluster. A crash repeats results.",
		}).Description("The promise that holds with a `kafka_txn` output.").Default("exactly_once"),
		service.NewIntField("max_batch_records").
			Description("The most records in a batch. Batches start small, and shrink when the pipeline is slow.").
			Default(txn.DefaultMaxBatchRecords).LintRule(plugin.Positive).Advanced(),
		service.NewIntField("max_buffered_bytes").
			Description("Reading pauses while this many bytes of records and their results are in the pipeline or on their way to the broker. Unset, it is 4 MiB, and 4 MiB more for each core, up to 64 MiB. Raise it where the brokers are over 5 ms away.").
			Optional().LintRule(plugin.Positive).Advanced(),
	)
}

func init() {
	plugin.RegisterInput(plugin.Declaration[plugin.Input]{Name: "kafka_txn", Spec: spec(), Fields: fields(), Read: read})
}

func read(f *plugin.Fields) plugin.Input {
	res := f.Res
	consumer := &kafka.Consumer{Connection: f.KafkaConnection(), Log: res.Logger(), Meter: plugin.NewMeter(res)}
	topics, patterns := f.CommaList("topics"), f.Flag("regexp_topics")
	if patterns { // A comma has a meaning in them.
		topics = f.Texts("topics")
	}
	var err error
	consumer.Subscription, err = kafka.Subscribe(topics, patterns)
	if len(topics) == 0 {
		f.CheckLocal("topics", err)
	} else {
		f.Check("topics", err)
	}
	consumer.Group, consumer.InstanceID, consumer.AtLeastOnce = f.Required("consumer_group"), f.Text("instance_id"), f.Text("delivery") == atLeastOnce
	consumer.Start, err = kafka.ParseStart(f.Text("start_offset"))
	f.Check("start_offset", err)
	f.Check("instance_id", kafka.CheckInstanceID(consumer.InstanceID))
	return plugin.Input{Consumer: consumer, Limits: txn.Limits{MaxBatchRecords: f.Positive("max_batch_records"), MaxBufferedBytes: f.Positive("max_buffered_bytes")}}
}
