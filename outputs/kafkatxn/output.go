// Package kafkatxn registers the kafka_txn output.
package kafkatxn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/txn"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Writes records to Kafka topics in transactions.").
		Description(`Behind a `+"`kafka_txn`"+` input, or a poll with `+"`cursor.commit_with`"+`, the results of a source record commit once, together with each other and with its position. Behind any other input, each batch is a transaction, and is acknowledged after its commit.

A source record fails when a processor flags one of its results, or its topic refuses one. Then none of its results is written, and the record goes to `+"`dead_letter_topic`"+`.`).
		Fields(kafkaspec.Fields()...).
		Fields(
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
				Description("The largest record batch, and so the largest record, before compression. A topic's own `max.message.bytes` applies where it is lower.").
				Default(64<<20).LintRule(kafkaspec.Positive).Advanced(),
			service.NewDurationField("transaction_timeout").
				Description("How long a transaction may stay open before the broker aborts it. Time in processors does not count.").Default("10s").Advanced(),
			service.NewBatchPolicyField("batching").
				Description("Gathers the messages of an input that has no batches of its own, such as `stdin`, into one transaction.").Advanced(),
		)
}

func init() {
	service.MustRegisterBatchOutput("kafka_txn", spec(), func(conf *service.ParsedConfig, res *service.Resources) (_ service.BatchOutput, policy service.BatchPolicy, inFlight int, err error) {
		if policy, err = conf.FieldBatchPolicy("batching"); err != nil {
			return nil, policy, 0, err
		}
		out, err := newOutput(conf, res)
		return out, policy, 1, err // with more in flight, the batches of a stock input would overtake each other
	})
}

type output struct {
	shape    shape
	direct   *txn.Direct
	sent     *bridge.TopUp
	withdraw func()
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (*output, error) {
	conn, err := kafkaspec.Parse(conf)
	if err != nil {
		return nil, err
	}
	fields := &kafkaspec.Reader{Conf: conf}
	producers := &kafka.Producers{
		Connection: conn, Log: res.Logger(), Meter: bridge.NewMeter(res),
		Compression: kafka.Compressions[fields.Text("compression")], Linger: fields.Duration("linger", 0, time.Minute),
		MaxBatchBytes: min(fields.Positive("max_message_bytes"), 96<<20), Timeout: fields.Duration("transaction_timeout", time.Second, 24*time.Hour),
	}
	settings := &txn.Output{
		TransactionalID: fields.Required("transactional_id"), Brokers: conn.String(), Timeout: producers.Timeout, Connect: producers.Connect,
		DeadLetterTopic: fields.Text("dead_letter_topic"), AllowedTopics: allowedTopics(fields), CreateTopics: fields.Flag("allow_auto_topic_creation"),
	}
	if producers.Compression == nil {
		fields.Check("compression", errors.New("there is no such compression"))
	}
	if topic := settings.DeadLetterTopic; topic != "" && !txn.LegalTopic(topic) {
		fields.Check("dead_letter_topic", fmt.Errorf("%q cannot be a topic's name", topic))
	}
	out := &output{shape: parseShape(fields, settings), sent: bridge.NewTopUp(res, "output_sent")}
	if fields.Err != nil {
		return nil, fields.Err
	}
	out.direct = txn.NewDirect(settings, res.Logger(), producers.Meter)
	out.withdraw = kafkaspec.Publish(res, &kafkaspec.Output{Output: settings, Connection: conn, Label: res.Label()})
	return out, nil
}

func allowedTopics(fields *kafkaspec.Reader) []string {
	globs, err := kafkaspec.CommaList(fields.Conf, "allowed_topics")
	fields.Check("allowed_topics", err)
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); errors.Is(err, path.ErrBadPattern) {
			fields.Check("allowed_topics", fmt.Errorf("%q is no glob", glob))
		}
	}
	return globs
}

// Connect has nothing to do: a producer starts with the first result, under the name of the replica that read it.
func (o *output) Connect(context.Context) error { return nil }

// WriteBatch only stages what a coordinator has read. Waiting for the commit would hold up the acks that it waits for.
func (o *output) WriteBatch(ctx context.Context, messages service.MessageBatch) error {
	var direct []txn.Result
	for from, to := 0, 0; from < len(messages); from = to {
		batch := txn.BatchOf(messages[from].Context())
		for to++; to < len(messages) && txn.BatchOf(messages[to].Context()) == batch; {
			to++
		}
		results := o.shape.results(messages, from, to)
		if bridge.PackOf(messages[from]) != nil {
			o.sent.Count(len(results))
		}
		if batch != nil {
			batch.Stage(results)
		} else {
			direct = append(direct, results...)
		}
	}
	if len(direct) == 0 {
		return nil
	}
	return o.direct.Write(ctx, direct)
}

func (o *output) Close(context.Context) error {
	o.withdraw()
	o.direct.Close()
	return nil
}
