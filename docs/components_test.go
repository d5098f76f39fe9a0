package docs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice/internal/cli" // the whole distribution
	"github.com/sluice/sluice/internal/telemetry/promexport"
)

// field is a field's spec. ConfigView.TemplateData would not say whether it is required.
type field struct {
	Name, Type, Kind, Description string
	Default                       json.RawMessage
	Optional                      bool `json:"is_optional"`
	Deprecated                    bool `json:"is_deprecated"`
	Secret                        bool `json:"is_secret"`
	Interpolated                  bool
	Options                       []string
	Annotated                     [][2]string `json:"annotated_options"`
	Examples                      []json.RawMessage
	Children                      []field
}

type component struct {
	Name, Type, Summary, Description string
	Config                           field
	Examples                         []struct{ Title, Summary, Config string }
}

func (c component) page() string { return c.Type + "-" + c.Name + ".md" }

func components(t *testing.T) (all []component) {
	add := func(view *service.ConfigView, found bool) {
		require.True(t, found)
		spec, err := view.FormatJSON()
		require.NoError(t, err)
		var c component
		require.NoError(t, json.Unmarshal(spec, &c))
		all = append(all, c)
	}
	promexport.Register()
	env := service.GlobalEnvironment()
	for _, name := range []string{"kafka_txn", "sql_poll", "redis_poll", "mongodb_poll"} {
		add(env.GetInputConfig(name))
	}
	add(env.GetProcessorConfig("rules"))
	add(env.GetOutputConfig("kafka_txn"))
	add(env.GetCacheConfig("redis"))
	add(env.GetMetricsConfig("prometheus"))
	return all
}

func TestComponentPagesAreCurrent(t *testing.T) {
	index := generatedNote + "\n# Reference\n\n" + header("page", "covers") +
		row("[Commands](commands.md)", "Sluice's own commands and their flags.") +
		row("[Metrics](metrics.md)", "Every metric that Sluice adds.")
	for _, c := range components(t) {
		index += row(fmt.Sprintf("[`%s` %s](%s)", c.Name, c.Type, c.page()), c.Summary)
		page := fmt.Sprintf("%s\n# `%s` %s\n\n%s\n\n%s\n", generatedNote, c.Name, c.Type, c.Summary, strings.TrimSpace(c.Description))
		if len(c.Config.Children) > 0 {
			page += "\n## Fields\n\n" + header("field", "type", "default", "meaning") + fieldRows("", c.Config.Children)
		}
		for _, example := range c.Examples {
			page += fmt.Sprintf("\n## %s\n\n%s\n\n```yaml\n%s\n```\n", example.Title, strings.TrimSpace(example.Summary), strings.Trim(example.Config, "\n"))
		}
		assertCurrent(t, "reference/"+c.page(), page)
	}
	assertCurrent(t, "reference/README.md", index+"\nThe stock Benthos components are listed by `sluice list`; `sluice create stdin/mapping/stdout` prints a config with\nthe fields of those that it names.\n")
}

// Benthos describes these itself, at length and for its own site.
var stockFields = map[string]string{
	"tls":      "Benthos's TLS settings: `enabled`, `root_cas` or `root_cas_file`, `client_certs` (each with `cert_file` and `key_file`, or `cert` and `key`) and `skip_cert_verify`.",
	"batching": "It is a Benthos batch policy: `count`, `byte_size`, `period`, `check` and `processors`.",
	"metadata": "It takes `include_prefixes` and `include_patterns`.",
}

func fieldRows(prefix string, fields []field) (rows string) {
	for _, f := range fields {
		if f.Deprecated {
			continue
		}
		if stock, is := stockFields[f.Name]; is && len(f.Children) > 0 {
			if f.Name != "tls" {
				stock = f.Description + " " + stock
			}
			rows += row(code(prefix+f.Name), "object", "", stock)
			continue
		}
		kind := map[string]string{"array": "list of ", "map": "map of "}[f.Kind] + strings.Replace(f.Type, "unknown", "any", 1)
		rows += row(code(prefix+f.Name), kind, f.fallback(), f.meaning())
		rows += fieldRows(prefix+f.Name+map[string]string{"array": "[]", "map": ".<name>"}[f.Kind]+".", f.Children)
	}
	return rows
}

func (f field) fallback() string {
	switch {
	case f.Default != nil:
		return code(plainJSON(f.Default))
	case f.Optional || len(f.Children) > 0 && f.Kind == "scalar":
		return ""
	}
	return "required"
}

func (f field) meaning() string {
	text := f.Description
	if len(f.Options) > 0 {
		text += " One of " + code(f.Options...) + "."
	}
	for _, option := range f.Annotated {
		text += " " + code(option[0]) + ": " + option[1]
	}
	if f.Interpolated {
		text += " It may hold `${! ... }`."
	}
	if f.Secret {
		text += " A secret."
	}
	var examples []string
	for _, example := range f.Examples {
		examples = append(examples, plainJSON(example))
	}
	if len(examples) > 0 {
		text += " For example " + code(examples...) + "."
	}
	return text
}

// plainJSON shows text without quotes, and undoes the escapes that encoding/json adds for HTML.
func plainJSON(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(value))
}
