// Package rulespec declares and reads the fields of the rules processor, for it and for the `sluice rules` commands.
package rulespec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/fieldspec"
	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/snapshot"
)

// LintRule tells `sluice lint` what Parse would refuse about the choice of source, and of a poll that sends
// its rows one by one, with no processor that could make a snapshot of them.
const LintRule = `
map unfed { root = (this.source == null) == (this.inline == null) }
map by_row {
  let poll = this.source.sql_poll | this.source.redis_poll | this.source.mongodb_poll | null
  root = $poll != null && [null, false].contains($poll.snapshot) && this.source.processors.or([]).length() == 0
}
map fault {
  root = if this.apply("unfed") { "` + oneFeed + `" } else if this.apply("by_row").catch(false) {
    "source: set snapshot: true on the poll, so that it sends all its rows as one message"
  } else { "" }
}
let tables = this.tables.or({}).key_values().filter(table -> table.value.apply("fault") != "")
root = $tables.map_each(table -> "tables." + table.key + ": " + table.value.apply("fault")).append(this.apply("fault")).filter(fault -> fault != "")`

const oneFeed = "set either source or inline, and not both"

// Fields gives the processor's fields.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewInputField("source").
			Description("Any input. Each of its messages is a whole snapshot: a JSON array of rules.").
			Optional(),
		fieldspec.Verbatim("inline").
			Description("The rules themselves, in place of `source`.").
			Example([]any{map[string]any{"id": "big", "filter": "this.amount > 900", "target_topic": "alerts"}}).
			Optional(),
		service.NewObjectMapField("tables",
			service.NewInputField("source").Description("Any input. Each of its messages is the whole table: a JSON array of rows.").Optional(),
			fieldspec.Verbatim("inline").Description("The rows themselves, in place of `source`.").Optional(),
			service.NewStringField("key").Description("The column that `lookup` finds a row by. A table in which it repeats is refused."),
		).Description("Reference rows by the table's name, for `lookup`. They load as the rules do, behind the same gate.").
			Default(map[string]any{}),
		fieldspec.SecretMap("secrets").
			Description("Values by name, for `secret`. No rule can print or emit one.").
			Example(map[string]any{"pepper": "${PEPPER}"}).
			Default(map[string]any{}),
		service.NewStringField("cache").
			Description("A cache resource for the last good snapshots. They are used at start if no good one arrives in " +
				snapshot.CacheAfter.String() + ". Processors that share a cache, unless they are replicas, need different labels.").
			Default(""),
		service.NewDurationField("timeout").
			Description("How long the gate holds a batch before its records fail. Unset, as long as it takes.").
			Example("30s").Optional(),
	}
}

// Parse reads the fields. It starts no source.
func Parse(conf *service.ParsedConfig) (config gate.Config, err error) {
	if config, err = ParseAllButRules(conf); err == nil {
		config.Rules, err = parseFeed(conf, conf, "rules")
	}
	return config, err
}

// ParseAllButRules is Parse for one who brings rules of their own.
func ParseAllButRules(conf *service.ParsedConfig) (config gate.Config, err error) {
	if config.Tables, err = parseTables(conf); err != nil {
		return config, err
	}
	if config.Secrets, err = conf.FieldStringMap("secrets"); err != nil {
		return config, err
	}
	for name, value := range config.Secrets {
		if strings.TrimSpace(value) == "" {
			return config, fmt.Errorf("secrets.%s is empty, so anyone could compute its hashes", name)
		}
	}
	if conf.Contains("timeout") {
		if config.Timeout, err = conf.FieldDuration("timeout"); err == nil && config.Timeout <= 0 {
			err = errors.New("timeout must be above zero; leave it out to wait as long as it takes")
		}
	}
	return config, err
}

func parseTables(conf *service.ParsedConfig) (map[string]gate.Table, error) {
	confs, err := conf.FieldObjectMap("tables")
	if err != nil {
		return nil, err
	}
	tables := map[string]gate.Table{}
	for name, tableConf := range confs {
		var table gate.Table
		if table.Feed, err = parseFeed(conf, tableConf, "table."+name); err != nil {
			return nil, fmt.Errorf("tables.%s: %w", name, err)
		}
		if table.Key, err = tableConf.FieldString("key"); err != nil || table.Key == "" {
			return nil, fmt.Errorf("tables.%s: key must name the column that rows are looked up by", name)
		}
		tables[name] = table
	}
	return tables, nil
}

func parseFeed(processor, conf *service.ParsedConfig, name string) (feed gate.Feed, err error) {
	if isSet(conf, "source") == isSet(conf, "inline") {
		return feed, errors.New(oneFeed)
	}
	if isSet(conf, "inline") {
		feed.Inline, err = rowsJSON(conf, "inline")
		return feed, err
	}
	feed.Open = func() (snapshot.Source, error) {
		input, err := conf.FieldInput("source")
		if err != nil {
			return nil, err
		}
		return &inputSource{input: input}, nil
	}
	feed.Cache, err = newCacheEntry(processor, name)
	return feed, err
}

// isSet is false for null too, which `sluice create` writes for a field that is left out.
func isSet(conf *service.ParsedConfig, field string) bool {
	value, _ := conf.FieldAny(field)
	node, isNode := value.(*yaml.Node)
	return value != nil && (!isNode || node.ShortTag() != "!!null")
}
