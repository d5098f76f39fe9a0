// Package redispoll registers the redis_poll input.
package redispoll

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/plugin/redisfields"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/redissource"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads a Redis key, or the keys under a pattern, again and again, and emits what they hold as rows of JSON.").
		Description("A server that is down is waited for. A key that does not exist has no rows.")
}

func fields() []*service.ConfigField {
	return slices.Concat(redisfields.Fields(), []*service.ConfigField{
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
	}, plugin.PollFields())
}

func init() {
	plugin.RegisterInput(plugin.Declaration[plugin.Input]{Name: "redis_poll", Spec: spec(), Fields: fields(), Read: read})
}

func read(f *plugin.Fields) plugin.Input {
	conf := redissource.Config{
		Options: redisfields.Read(f), Key: f.Text("key"), Pattern: f.Text("pattern"), Log: f.Conf.Resources().Logger(),
		Shape: redissource.Shape{Text: f.Text("format") == "text", KeyColumn: f.Text("key_column"), ScoreColumn: f.Text("score_column")},
	}
	return plugin.Input{Poll: f.Poll(func() (poll.Source, error) { return redissource.New(conf) })}
}
