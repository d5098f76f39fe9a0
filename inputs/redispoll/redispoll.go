// Package redispoll registers the redis_poll input.
package redispoll

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/pollinput"
	"github.com/sluice/sluice/internal/poll/redissource"
	"github.com/sluice/sluice/internal/poll/redisspec"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads a Redis key, or the keys under a pattern, again and again, and emits what they hold as rows of JSON.").
		Description("A server that is down is waited for. A key that does not exist has no rows.").
		Fields(redisspec.Fields()...).
		Fields(
			service.NewStringField("key").
				Description("A hash, list, set or sorted set, each of whose values is a row, or a string that holds a JSON array of rows. It is read as it was at one moment.").
				Example("rules").Optional(),
			service.NewStringField("pattern").
				Description("In place of `key`, a glob. Each key that matches is a row: a string by its value, and a hash with its fields as columns. Keys are read one after another.").
				Example("rule:*").Optional(),
			service.NewStringAnnotatedEnumField("format", map[string]string{
				"json": "Each value is a JSON object, and is the row.",
				"text": "Each value is plain text, and goes in the column `value`.",
			}).Description("What the values are.").Default("json"),
			service.NewStringField("key_column").
				Description("A column to add, with the hash field, the key that matched `pattern`, or else the value's index, as text.").
				Example("id").Optional(),
			service.NewStringField("score_column").Description("A column to add, with the score in a sorted set.").
				Example("priority").Optional(),
		).
		Fields(pollinput.Fields()...)
}

func init() {
	service.MustRegisterBatchInput("redis_poll", spec(), func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchInput, error) {
		source, err := newSource(conf)
		if err != nil {
			return nil, err
		}
		return pollinput.New(conf, source)
	})
}

func newSource(conf *service.ParsedConfig) (*redissource.Source, error) {
	options, err := redisspec.Parse(conf)
	if err != nil {
		return nil, err
	}
	fields := kafkaspec.Reader{Conf: conf}
	c := redissource.Config{
		Options: options, Key: fields.Optional("key"), Pattern: fields.Optional("pattern"), Log: conf.Resources().Logger(),
		Shape: redissource.Shape{Text: fields.Text("format") == "text", KeyColumn: fields.Optional("key_column"), ScoreColumn: fields.Optional("score_column")},
	}
	if fields.Err != nil {
		return nil, fields.Err
	}
	return redissource.New(c)
}

// Check tries the config of a redis_poll input against its server, and changes nothing.
func Check(ctx context.Context, conf *service.ParsedConfig) error {
	source, err := newSource(conf)
	if err != nil {
		return err
	}
	return pollinput.Check(ctx, conf, source)
}
