package plugin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice"
)

// bench is another Benthos build, with an input and an output of its own that it registers after Sluice's components.
// The input sends 1, 2 and 3 in one batch, and the output notes what it gets under its name.
type bench struct {
	mu      sync.Mutex
	sent    bool
	written []string
	nacked  []string
}

func (b *bench) Connect(context.Context) error { return nil }
func (b *bench) Close(context.Context) error   { return nil }

func (b *bench) ReadBatch(context.Context) (batch service.MessageBatch, _ service.AckFunc, _ error) {
	if b.sent {
		return nil, nil, service.ErrEndOfInput
	}
	b.sent = true
	values := []string{"1", "2", "3"}
	for _, value := range values {
		batch = append(batch, service.NewMessage([]byte(value)))
	}
	index := batch.Index()
	return batch, func(_ context.Context, err error) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		if some, named := err.(*service.BatchError); named { //nolint:errorlint // Benthos hands it over unwrapped.
			some.WalkMessagesIndexedBy(index, func(i int, _ *service.Message, err error) bool {
				if err != nil {
					b.nacked = append(b.nacked, values[i])
				}
				return true
			})
		} else if err != nil {
			b.nacked = values
		}
		return nil
	}, nil
}

type noting struct {
	*bench
	name string
}

func (n noting) Write(_ context.Context, msg *service.Message) error {
	if n.name == "broken" {
		return fmt.Errorf("it is broken")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	value, err := msg.AsBytes()
	n.written = append(n.written, n.name+":"+string(value))
	return err
}

// RULES multiplies by ten, and fails on 2.
const failsOnTwo = `rules: {inline: [{id: r, transform: 'this == 2 ? fail("no") : this * 10'}]}`

type guardCase struct{ input, processors, output, more string }

func (c guardCase) run(t *testing.T) (outcome string, _ error) {
	b, env := new(bench), service.NewEnvironment()
	require.NoError(t, env.RegisterBatchInput("numbers", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) {
		return b, nil
	}))
	require.NoError(t, env.RegisterOutput("note", service.NewConfigSpec().Field(service.NewStringField("")), func(conf *service.ParsedConfig, _ *service.Resources) (service.Output, int, error) {
		name, err := conf.FieldString()
		return noting{b, name}, 1, err
	}))
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	config := fmt.Sprintf("logger: {level: none}\ninput: {numbers: {}, processors: [%s]}\npipeline: {processors: [%s]}\noutput: {%s}\n%s", c.input, c.processors, c.output, c.more)
	require.NoError(t, builder.SetYAML(strings.ReplaceAll(config, "RULES", failsOnTwo)))
	stream, err := builder.Build()
	if err == nil {
		err = stream.Run(t.Context())
	}
	slices.Sort(b.written)
	return fmt.Sprintf("%s nacked %s", strings.Join(b.written, " "), b.nacked), err
}

func TestAFailedRecordReachesAnOutputOnlyOnPurpose(t *testing.T) {
	const (
		heldBack = "out:10 out:30 nacked [2]"
		routed   = "dead:2 out:10 out:30 nacked []"
		out      = "note: out"
	)
	cases := func(first, second string) string {
		return "switch: {cases: [{" + first + "}, {" + second + "}]}"
	}
	const toOut, toDead = "output: {note: out}", "output: {note: dead}"
	for c, want := range map[guardCase]string{
		{processors: "RULES", output: out}: heldBack,
		{input: "RULES", output: out}:      heldBack,
		{processors: "resource: r", output: out, more: "processor_resources: [{label: r, RULES}]"}:          heldBack,
		{processors: "RULES", output: "resource: o", more: "output_resources: [{label: o, note: out}]"}:     heldBack,
		{processors: "rules: {inline: [id: copy]}", output: out + ", processors: [RULES]"}:                  heldBack,
		{processors: "RULES, split: {}", output: out}:                                                       heldBack,
		{processors: "RULES, mapping: 'root = if this == 2 { throw(\"again\") }'", output: out}:             heldBack,
		{processors: "mapping: 'root = if this == 2 { throw(\"early\") }', RULES", output: out}:             heldBack,
		{processors: "branch: {processors: [RULES], result_map: root = this}", output: out}:                 heldBack,
		{processors: "RULES, log: {message: '${! errored() }'}", output: out}:                               heldBack,
		{processors: "catch: [], RULES", output: out}:                                                       heldBack,
		{processors: "RULES, retry: {processors: [noop: {}]}", output: out}:                                 heldBack,
		{processors: "RULES, archive: {format: lines}", output: out}:                                        heldBack,
		{processors: "RULES", output: "fallback: [note: out, note: dead]"}:                                  "out:10 out:30 nacked [1 2 3]",
		{processors: "RULES", output: cases("check: this > 99, "+toDead, toOut)}:                            heldBack,
		{processors: "RULES", output: cases("check: errored() && this > 99, "+toDead, toOut)}:               heldBack,
		{processors: "RULES", output: cases("check: '!errored() && this < 5', "+toDead, toOut)}:             heldBack,
		{processors: "RULES", output: cases("check: this > 9, "+toOut, "output: {drop: {}}")}:               heldBack,
		{processors: "RULES", output: cases("check: errored(), continue: true, "+toDead, toOut)}:            "dead:2 " + heldBack,
		{processors: "RULES", output: "broker: {pattern: fan_out_fail_fast, outputs: [note: broken]}"}:      " nacked [1 2 3]",
		{processors: "rules: {timeout: 1ms, source: {generate: {mapping: root = deleted()}}}", output: out}: " nacked [1 2 3]",

		{processors: "RULES", output: cases("check: errored(), "+toDead, toOut)}:                                                                                      routed,
		{processors: "RULES", output: cases("check: errored() || this == 2, "+toDead, toOut)}:                                                                         routed,
		{processors: "RULES", output: cases("check: 'error().contains(\"no\")', "+toDead, toOut)}:                                                                     routed,
		{processors: "RULES", output: cases("check: '!errored()', "+toOut, toDead)}:                                                                                   routed,
		{processors: "RULES", output: "fallback: [reject_errored: {note: out}, note: dead]"}:                                                                          routed,
		{processors: "RULES", output: cases("check: errored(), output: {resource: d}", toOut), more: "output_resources: [{label: d, retry: {output: {note: dead}}}]"}: routed,
		{processors: "RULES, catch: [mapping: root = 0]", output: out}:                                                                                                "out:0 out:10 out:30 nacked []",
		{processors: "RULES", output: out + ", processors: [catch: []]"}:                                                                                              "out:10 out:2 out:30 nacked []",
		{processors: "RULES", output: "drop: {}"}:                                                                                                                     " nacked []",
		{processors: "mapping: 'root = throw(\"no rules\")'", output: out}:                                                                                            "out:1 out:2 out:3 nacked []",
	} {
		got, err := c.run(t)
		require.NoError(t, err, "%+v", c)
		assert.Equal(t, want, got, "%+v", c)
	}
}

func TestRulesRefuseWhatNoCheckOfTheConfigHasSeen(t *testing.T) {
	const poll = "{sql_poll: {driver: sqlite, dsn: ':memory:', query: SELECT 1}}"
	for processors, want := range map[string]string{
		"workflow: {branches: {a: {processors: [RULES]}}}":                       "inside `workflow`",
		"cached: {cache: c, key: k, processors: [RULES]}":                        "inside `cached`",
		"rules: {source: " + poll + "}":                                          "source: set snapshot: true",
		"rules: {inline: [id: r], tables: {t: {key: id, source: " + poll + "}}}": "tables.t: source: set snapshot: true",
	} {
		_, err := guardCase{processors: processors, output: "drop: {}", more: "cache_resources: [{label: c, memory: {}}]"}.run(t)
		assert.ErrorContains(t, err, want)
	}
}

func TestRulesAreRefusedInTheBatchingOfAStockOutput(t *testing.T) {
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer server.Close()
	for _, processors := range []string{"RULES", "try: [RULES]"} {
		_, err := guardCase{output: fmt.Sprintf("http_client: {url: %q, batching: {count: 3, processors: [%s]}}", server.URL, processors)}.run(t)
		assert.ErrorContains(t, err, "batching.processors")
		assert.Zero(t, posts.Load())
	}
	got, err := guardCase{output: "broker: {pattern: round_robin, outputs: [note: out], batching: {count: 3, processors: [RULES]}}"}.run(t)
	require.NoError(t, err)
	assert.Contains(t, got, "out:10 out:30 nacked", "the outputs of a broker have guards of their own")
	assert.NotContains(t, got, "out:2")
}
