package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/rules"
)

// RulesName is that of the processor that applies rules.
const RulesName = "rules"

// Rules holds the settings of a rules processor.
type Rules struct {
	liverules.Config
	Cache string
}

// RegisterRules registers the rules processor. Its spec comes without the fields.
func RegisterRules(spec func() *service.ConfigSpec, construct func(*liverules.Processor, *service.Resources) service.BatchProcessor) {
	intercept(nil)
	specWith := func(rows func(string) *service.ConfigField) *service.ConfigSpec {
		return spec().Fields(rulesFields(rows)...)
	}
	registerWithVerbatimRows(RulesName, specWith, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
		live, err := StartRules(conf, res)
		if err != nil {
			return nil, err
		}
		return construct(live, res), nil
	})
}

// DeclaredRules gives the declaration of the rules processor's fields.
func DeclaredRules() Declaration[Rules] {
	return Declaration[Rules]{Fields: rulesFields(verbatimField), Read: readRules}.lenient()
}

func rulesFields(rows func(name string) *service.ConfigField) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewInputField("source").
			Description("Any input. Each of its messages is a whole snapshot: a JSON array of rules.").
			Optional(),
		rows("inline").
			Description("The rules themselves, in place of `source`.").
			Example([]any{map[string]any{"id": "big", "filter": "this.amount > 900", "target_topic": "alerts"}}).
			Optional(),
		service.NewObjectMapField("tables",
			service.NewInputField("source").Description("Any input. Each of its messages is the whole table: a JSON array of rows.").Optional(),
			rows("inline").Description("The rows themselves, in place of `source`.").Optional(),
			service.NewStringField("key").Description("The column that `lookup` finds a row by. A table in which it repeats is refused."),
			service.NewDurationField("shrink_wait").
				Description("A snapshot that has lost more than half of the rows is held until the table has regained its size, or has stayed unchanged for this long. `0s` holds none.").
				Default("1m"),
			service.NewIntField("min_rows").Description("A snapshot with fewer rows is never accepted.").Default(0),
		).Description("Reference rows by the table's name, for `lookup`. They load as the rules do, behind the same gate.").
			Default(map[string]any{}),
		secretField("secrets", "map").
			Description("Values by name, for `secret`. No rule can print or emit one.").
			Example(map[string]any{"pepper": "${PEPPER}"}).
			Default(map[string]any{}),
		service.NewStringAnnotatedEnumField("isolation", map[string]string{
			string(rules.IsolateRecord): "None of the record's results is written.",
			string(rules.IsolateRule):   "Only that rule's results are withheld, with those of the rules that depend on it. The dead letter names the rules that it owes, so the job needs a `dead_letter_topic`.",
		}).Description("What happens when a rule fails on a record, or one of its results is refused.").
			Default(string(rules.IsolateRecord)),
		service.NewStringField("cache").
			Description("A cache resource for the last good snapshots. They are used at start if the source fails, or stays silent for " +
				liverules.SilentFor.String() + ". Processors that share a cache, unless they are replicas, need different labels.").
			Default(""),
		service.NewDurationField("timeout").
			Description("How long the gate holds a batch before its records fail. Unset, as long as it takes.").
			Example("30s").Optional(),
	}
}

func readRules(f *Fields) Rules {
	r := Rules{Cache: f.Text("cache"), Config: liverules.Config{
		Label: f.Label, Rules: readDocument(f, f.Conf, ""), Tables: map[string]liverules.Document{},
		Secrets: get(f, "secrets", f.Conf.FieldStringMap), Timeout: f.Duration("timeout"),
		Isolation: rules.Isolation(f.Text("isolation")),
	}}
	if r.Isolation != rules.IsolateRecord && r.Isolation != rules.IsolateRule {
		f.Refuse("isolation", "isolation must be record or rule")
	}
	for name, conf := range get(f, "tables", f.Conf.FieldObjectMap) {
		table := readDocument(f, conf, "tables."+name)
		if table.Key, _ = conf.FieldString("key"); table.Key == "" {
			f.Check("tables."+name, errors.New("key must name the column that rows are looked up by"))
		}
		var waitErr, rowsErr error
		table.ShrinkWait, waitErr = conf.FieldDuration("shrink_wait")
		table.MinRows, rowsErr = conf.FieldInt("min_rows")
		f.Check("tables."+name, cmp.Or(waitErr, rowsErr))
		if table.ShrinkWait < 0 || table.MinRows < 0 {
			f.Check("tables."+name, errors.New("shrink_wait and min_rows cannot be negative"))
		}
		r.Tables[name] = table
	}
	for name, value := range r.Secrets {
		if strings.TrimSpace(value) == "" {
			f.RefuseLocal("secrets", fmt.Errorf("secrets.%s is empty, so anyone could compute its hashes", name))
		}
	}
	if f.Has("timeout") && r.Timeout <= 0 {
		f.Refuse("timeout", "timeout must be above zero; leave it out to wait as long as it takes")
	}
	return r
}

// readDocument reads source and inline: those of the table at that path, or else those of the rules.
func readDocument(f *Fields, conf *service.ParsedConfig, table string) (document liverules.Document) {
	var err error
	switch {
	case isSet(conf, "source") == isSet(conf, "inline"):
		err = errors.New("set either source or inline, and not both")
	case isSet(conf, "inline"):
		document.Inline, err = rowsJSON(conf, "inline")
	default:
		document.Open = func() (liverules.Source, error) {
			input, err := conf.FieldInput("source")
			if err != nil {
				return nil, err
			}
			return &inputSource{read: input.ReadBatch, close: input.Close, resource: resourceNamed(conf, "source")}, nil
		}
	}
	if table != "" {
		f.Check(table, err)
	} else if err != nil {
		f.Refuse("inline", "%w", err)
	}
	return document
}

// StartRules reads the fields of a rules processor, and begins to load.
func StartRules(conf *service.ParsedConfig, res *service.Resources) (*liverules.Processor, error) {
	settings, h, err := Declaration[Rules]{Read: readRules}.construct(conf, res)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkPlace(h.place), checkSources(conf)); err != nil {
		return nil, err
	}
	guardLateOutputs(res)
	settings.Ledger, settings.OpenJournal, settings.Observer = h.ledger(), h.journal(), h.stream.Observer
	withCache := func(document liverules.Document, name string) liverules.Document {
		if settings.Cache != "" && document.Open != nil && err == nil {
			// The file cache makes a path of the key. No label can be "-".
			document.Cache, err = NewCacheEntry(res, settings.Cache, "sluice."+cmp.Or(h.label, "-")+"."+url.QueryEscape(name), nil)
		}
		return document
	}
	settings.Rules = withCache(h.withPoll(settings.Rules, "source"), "rules")
	for name, table := range settings.Tables {
		settings.Tables[name] = withCache(h.withPoll(table, "tables", name, "source"), "table."+name)
	}
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	return liverules.Start(settings.Config, func(p *liverules.Processor) (func(), error) { return h.listRules(p, settings.Cache) }, res.Logger(), NewMeter(res))
}

// resourceNamed gives the label of the resource that the input at a field stands for, and "" for any other input.
func resourceNamed(conf *service.ParsedConfig, field string) string {
	var input struct{ Resource string }
	value, _ := conf.FieldAny(field)
	_ = decodeFields(value, &input) // The input has been built, so it is sound.
	return input.Resource
}

// HideFailures lists the stock processors that do not pass on the errors of those inside them.
var HideFailures = []string{"cached", "workflow"}

func checkPlace(at place) error {
	for _, around := range HideFailures {
		if slices.Contains(at.path, around) {
			return fmt.Errorf("inside `%s`, a record that a rule fails on would lose its error and be written as it came: move `rules` out of it", around)
		}
	}
	return nil
}

// ErrNoSnapshot is the fault of a poll that is a source of rules or of a table, and sends its rows one by one.
var ErrNoSnapshot = errors.New("set snapshot: true on the poll, so that it sends all its rows as one message")

func checkSources(conf *service.ParsedConfig) error {
	sources := map[string]*service.ParsedConfig{"source": conf}
	tables, _ := conf.FieldObjectMap("tables") // readRules has read them.
	for name, table := range tables {
		sources["tables."+name+": source"] = table
	}
	for field, conf := range sources {
		if source, _ := conf.FieldAny("source"); sendsSingleRows(source) {
			return fmt.Errorf("%s: %w", field, ErrNoSnapshot)
		}
	}
	return nil
}

// sendsSingleRows says whether an input is a poll with no snapshot, and with no processor that could gather its rows.
// Any other fault shows when the input is built.
func sendsSingleRows(input any) bool {
	var config map[string]any
	_ = decodeFields(input, &config)
	if processors, _ := config["processors"].([]any); len(processors) > 0 {
		return false
	}
	for name, declared := range inputs {
		fields, named := config[name]
		if !named && config["type"] == name { // the older spelling
			fields, named = config["plugin"], true
		}
		if named {
			text, _ := yaml.Marshal(fields)
			settings, _, _ := declared.FromYAML("", string(text))
			return settings.Poll != nil && !settings.Poll.Snapshot
		}
	}
	return false
}

// listRules refuses a processor whose cache keys another one uses: after a restart, one would run on the other's rules.
func (h *Host) listRules(p *liverules.Processor, cache string) (remove func(), err error) {
	remove = h.runtime.add(&component{place: h.place, rules: p, cache: cache, awaited: func() string {
		if awaited := p.Awaited(); awaited != "" {
			return "the gate waits for " + awaited
		}
		return ""
	}})
	if users, _ := h.runtime.find(func(c *component) bool { return c.cache == cache && c.label == h.label }); cache != "" && len(users) > 1 {
		remove()
		return nil, fmt.Errorf("cache: another rules processor saves its snapshots in %q under the same keys; give each a label of its own", cache)
	}
	return remove, nil
}

// isSet is false for null too, which `sluice create` writes for a field that is left out.
func isSet(conf *service.ParsedConfig, field string) bool {
	value, _ := conf.FieldAny(field)
	node, isNode := value.(*yaml.Node)
	return value != nil && (!isNode || node.ShortTag() != "!!null")
}
