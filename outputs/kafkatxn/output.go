// Package kafkatxn registers the kafka_txn output.
package kafkatxn

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Writes records to Kafka topics in transactions.").
		Description(`Behind a ` + "`kafka_txn`" + ` input, or a poll with ` + "`cursor.commit_with`" + `, the results of a source record commit once, together with each other and with its position. Behind any other input, each batch is a transaction, and is acknowledged after its commit.

A source record fails when a processor flags one of its results, or its topic refuses one. Then none of its results is written, and the record goes to ` + "`dead_letter_topic`" + `. Under ` + "`isolation: rule`" + `, the results of the other rules are written beside that letter.`)
}

func fields() []*service.ConfigField {
	return append(plugin.KafkaFields(),
		service.NewStringField("transactional_id").
			Description("The prefix of each replica's transactional id. Outputs with the same one, and the same `seed_brokers`, share a transaction.").Example("etl"),
		service.NewInterpolatedStringField("topic").
			Description("The topic to write to. Unset, it is `@target_topic`, which `rules` sets.").Optional().Example("clean").Example("clean.${! this.type }"),
		service.NewInterpolatedStringField("key").
			Description("The key; empty is none. Unset, it is `@kafka_key`. A key lands in the partition where the Java client puts it.").Optional().Example("${! this.user.id }"),
		service.NewInterpolatedStringField("timestamp_ms").
			Description("The record's time, in milliseconds since 1970. Unset, it is that of the source record, or else now.").Optional().Example("${! timestamp_unix_milli() }").Advanced(),
		service.NewMetadataFilterField("metadata").
			Description("Metadata to add as headers. The source record's own headers pass through without it.").Optional().Advanced(),
		service.NewStringField("dead_letter_topic").
			Description("Takes each failed record as it was read, in the same transaction. Without it, a partition waits at a failed record and tries it again.").Default("").Example("etl.dead"),
		service.NewStringListField("allowed_topics").
			Description("The topics that results may go to, as names or globs with `*`. Empty allows any.").Default([]any{}).Example([]string{"clean.*", "alerts"}),
		service.NewBoolField("allow_auto_topic_creation").
			Description("Creates a missing topic, with the broker's default settings. Bound it with `allowed_topics` where names come from data.").Default(false),
		service.NewStringEnumField("compression", slices.Sorted(maps.Keys(kafka.Compressions))...).
			Description("The compression of record batches.").Default("lz4").Advanced(),
		service.NewDurationField("linger").
			Description("How long a partition's records gather before they are sent. A commit sends them at once. With a longer one, raise the input's `max_buffered_bytes` too.").Default("2ms").Advanced(),
		service.NewIntField("max_message_bytes").
			Description("The largest record batch, and so the largest result, before compression. A topic's own `max.message.bytes` applies where it is lower.").
			Default(64<<20).LintRule(plugin.Positive).Advanced(),
		service.NewDurationField("transaction_timeout").
			Description("How long a transaction may stay open before the broker aborts it. Time in processors does not count.").Default("10s").Advanced(),
		service.NewDurationField("commit_interval").
			Description("The least time between commits, up to half of `transaction_timeout`. It makes for fewer transactions and requests, which hosted Kafka limits and bills, and delays results by about as much.").Default("0s").Example("1s").Advanced(),
		service.NewBatchPolicyField("batching").
			Description("Gathers the messages of an input that has no batches of its own, such as `stdin`, into one transaction.").Advanced(),
	)
}

func init() {
	plugin.RegisterOutput(plugin.Declaration[plugin.Output]{Name: "kafka_txn", Spec: spec(), Fields: fields(), Read: read}, newShaper)
}

func read(f *plugin.Fields) plugin.Output {
	res := f.Res
	output := &kafka.Output{
		Connection: f.KafkaConnection(), TransactionalID: f.Required("transactional_id"), Log: res.Logger(), Meter: plugin.NewMeter(res),
		DeadLetterTopic: f.Text("dead_letter_topic"), AllowedTopics: f.CommaList("allowed_topics"), CreateTopics: f.Flag("allow_auto_topic_creation"),
		Compression: kafka.Compressions[f.Text("compression")], Linger: f.DurationWithin("linger", 0, time.Minute),
		MaxBatchBytes: min(f.Positive("max_message_bytes"), kafka.MaxRecordBytes), Timeout: f.DurationWithin("transaction_timeout", time.Second, 24*time.Hour),
	}
	if output.CommitInterval = f.DurationWithin("commit_interval", 0, 12*time.Hour); output.CommitInterval > output.Timeout/2 {
		f.Check("commit_interval", fmt.Errorf("a transaction may stay open this long, so transaction_timeout must be at least %s", 2*output.CommitInterval))
	}
	if _, known := kafka.Compressions[f.Text("compression")]; !known {
		f.Check("compression", errors.New("there is no such compression"))
	}
	if topic := output.DeadLetterTopic; topic != "" && !record.LegalTopic(topic) {
		f.Check("dead_letter_topic", fmt.Errorf("%q cannot be a topic's name", topic))
	}
	for _, glob := range output.AllowedTopics {
		if _, err := path.Match(glob, ""); errors.Is(err, path.ErrBadPattern) {
			f.Check("allowed_topics", fmt.Errorf("%q is no glob", glob))
		}
	}
	return plugin.Output{Kafka: output, Topic: f.Text("topic"), PackingObstacle: packingObstacle(f)}
}

// packingObstacle names a field that needs a message for each record.
func packingObstacle(f *plugin.Fields) string {
	if policy, err := f.Conf.FieldBatchPolicy("batching"); err != nil || !policy.IsNoop() {
		return "the output has batching"
	}
	if metadataFilter(f) != nil {
		return "the output writes metadata as headers"
	}
	for _, field := range []string{"topic", "key", "timestamp_ms"} {
		if strings.Contains(f.Text(field), "${!") {
			return fmt.Sprintf("the output's %s is interpolated", field)
		}
	}
	return ""
}
