// Package kafkatxn registers the kafka_txn input.
package kafkatxn

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/txn"
)

const atLeastOnce = "at_least_once"

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads committed records from Kafka topics, in a consumer group.").
		Description(`With a `+"`kafka_txn`"+` output, the offsets commit in the same transaction as the results: exactly once. With any other output they commit after its ack: at least once.

Each message has the metadata `+"`kafka_topic`, `kafka_key`, `kafka_partition`, `kafka_offset`, `kafka_timestamp_ms` and `kafka_tombstone_message`"+`, and one entry for each header.`).
		Fields(kafkaspec.Fields()...).
		Fields(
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
				Default(txn.DefaultMaxBatchRecords).LintRule(kafkaspec.Positive).Advanced(),
			service.NewIntField("max_buffered_bytes").
				Description("Reading pauses while this many bytes of records and their results are in the pipeline or on their way to the broker. Unset, it is 4 MiB, and 4 MiB more for each core, up to 64 MiB. Raise it where the brokers are over 5 ms away.").
				Optional().LintRule(kafkaspec.Positive).Advanced(),
		)
}

func init() { service.MustRegisterBatchInput("kafka_txn", spec(), newInput) }

func newInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	if err := bridge.Admit(res); err != nil {
		return nil, err
	}
	conn, err := kafkaspec.Parse(conf)
	if err != nil {
		return nil, err
	}
	subscription, err := kafkaspec.Subscription(conf)
	if err != nil {
		return nil, err
	}
	fields := kafkaspec.Reader{Conf: conf}
	topics := kafka.TopicsConfig{
		Connection: conn, Subscription: subscription, Log: res.Logger(), Meter: bridge.NewMeter(res),
		Group: fields.Required("consumer_group"), InstanceID: fields.Text("instance_id"),
	}
	topics.Start, err = kafka.ParseStart(fields.Text("start_offset"))
	fields.Check("start_offset", err)
	fields.Check("instance_id", kafka.CheckInstanceID(topics.InstanceID))
	coordinator := txn.Config{
		Feed: kafka.NewTopics(topics), AtLeastOnce: fields.Text("delivery") == atLeastOnce,
		MaxBatchRecords: fields.Positive("max_batch_records"),
	}
	if conf.Contains("max_buffered_bytes") {
		coordinator.MaxBufferedBytes = fields.Positive("max_buffered_bytes")
	}
	if fields.Err != nil {
		return nil, fields.Err
	}
	return bridge.NewInput(res, func(context.Context) (txn.Config, error) { return coordinator, nil }), nil
}
