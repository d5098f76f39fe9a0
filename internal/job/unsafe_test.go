package job

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice"
)

// stream is a config in parts. IN and OUT stand for a kafka_txn input and output, which are also the defaults.
type stream struct{ input, processors, output, more string }

func (s stream) parse(t *testing.T) *Job {
	t.Helper()
	text := fmt.Sprintf("input: {%s}\npipeline: {processors: [%s]}\noutput: {%s}\n%s", cmp.Or(s.input, "IN"), s.processors, cmp.Or(s.output, "OUT"), s.more)
	config, err := Parse("job.yaml", []byte(strings.NewReplacer(
		"IN", "kafka_txn: {seed_brokers: ['a:9092,b:9092']}", "OUT", "kafka_txn: {seed_brokers: ['a:9092'], transactional_id: etl}",
	).Replace(text)))
	require.NoError(t, err)
	return config
}

const mixed = "switch: {cases: [{check: errored(), output: {stdout: {}}}, {output: {OUT}}]}"

// unsafe pairs each stream with the one place where it is refused.
var unsafe = map[stream]string{
	{more: "buffer: {memory: {}}"}:                                                                  "buffer",
	{more: "buffer: {type: system_window}"}:                                                         "buffer",
	{output: "stdout: {}", more: "buffer: {memory: {}}"}:                                            "buffer",
	{input: "batched: {child: {IN}}"}:                                                               "input",
	{input: "dynamic: {inputs: {a: {IN}}}"}:                                                         "input",
	{input: "broker: {copies: 2, inputs: [{IN}]}"}:                                                  "input",
	{input: "broker: {inputs: [{IN}], batching: {count: 9}}"}:                                       "input",
	{input: "sequence: {sharded_join: {type: outer}, inputs: [{IN}]}"}:                              "input",
	{input: "IN, processors: [{dedupe: {}}]"}:                                                       "input.processors.0",
	{input: "resource: in", processors: "{dedupe: {}}", more: "input_resources: [{label: in, IN}]"}: "pipeline.processors.0",
	{input: "sql_poll: {cursor: {cache: c}}", more: "buffer: {memory: {}}"}:                         "buffer",
	{input: "sql_poll: {cursor: {commit_with: out}}"}:                                               "input",

	{processors: "{switch: [{processors: [{for_each: [{dedupe: {}}]}]}]}"}:                                                                               "pipeline.processors.0.switch.0.processors.0.for_each.0",
	{processors: "{resource: a}, {resource: a}", more: "processor_resources: [{label: a, try: [{resource: a}, {resource: b}]}, {label: b, dedupe: {}}]"}: "processor_resources.1",
	{processors: "{workflow: {branch_resources: [a]}}", more: "processor_resources: [{label: a, branch: {processors: [{dedupe: {}}]}}]"}:                 "processor_resources.0.branch.processors.0",
	{processors: "{cache: {operator: add}}"}:                                                        "pipeline.processors.0",
	{processors: "{cached: {processors: [{noop: {}}]}}"}:                                            "pipeline.processors.0",
	{processors: "{cached: {skip_on: errored(), processors: [{rules: {}}]}}"}:                       "pipeline.processors.0",
	{processors: "{rules: {}}, {retry: {}}"}:                                                        "pipeline.processors.1",
	{input: "IN, processors: [{noop: {}}]", processors: "{retry: {}}"}:                              "pipeline.processors.0",
	{processors: "{while: {}}"}:                                                                     "pipeline.processors.0",
	{processors: "{branch: {processors: [{while: {}}]}}"}:                                           "pipeline.processors.0.branch.processors.0",
	{processors: "{cache: {resource: c, operator: exists}}, {cache: {resource: c, operator: set}}"}: "pipeline.processors.0",
	{processors: "{cache: {resource: c, operator: get}}", output: "cache: {target: both}", more: "cache_resources: [{label: c, file: {}}, {label: both, multilevel: [c]}]"}: "pipeline.processors.0",
	{input: "stdin: {}", processors: "{workflow: {branch_resources: [a]}}", more: "processor_resources: [{label: a, branch: {processors: [{rules: {}}]}}]"}:                 "pipeline.processors.0",
	{processors: "{archive: {}}"}:                                       "pipeline.processors.0",
	{processors: "{branch: {processors: [{noop: {}}, {archive: {}}]}}"}: "pipeline.processors.0.branch.processors.1",
	{processors: "{bounds_check: {}}"}:                                  "pipeline.processors.0",
	{processors: "{select_parts: {}}"}:                                  "pipeline.processors.0",
	{processors: "{insert_part: {}}"}:                                   "pipeline.processors.0",
	{processors: "{http: {batch_as_multipart: true}}"}:                  "pipeline.processors.0",
	{processors: "{my_template: {}}"}:                                   "pipeline.processors.0",

	{output: "OUT, processors: [{archive: {}}]"}:                                                                         "output.processors.0",
	{output: "drop_on: {output: {OUT}}"}:                                                                                 "output",
	{output: "fallback: [{OUT}, {stdout: {}}]"}:                                                                          "output",
	{output: "fallback: [{stdout: {}}, {drop: {}}]"}:                                                                     "output",
	{output: "retry: {output: {resource: out}}", more: "output_resources: [{label: out, OUT}]"}:                          "output",
	{output: "reject_errored: {OUT}"}:                                                                                    "output",
	{output: "kafka_txn: {batching: {count: 9}}"}:                                                                        "output",
	{input: "kafka_txn: {topics: ['a,b']}", output: "kafka_txn: {topic: b}"}:                                             "output",
	{input: "kafka_txn: {topics: ['e.{1,9}'], regexp_topics: true}", output: "kafka_txn: {dead_letter_topic: etl.dead}"}: "output",
	{input: "kafka_txn: {topics: [2024.10]}", output: "kafka_txn: {topic: '2024.10'}"}:                                   "output",
	{output: "subprocess: {}"}:                                                                                           "output",
	{output: "http_server: {}"}:                                                                                          "output",
	{output: "file: {path: all, codec: all-bytes}"}:                                                                      "output",
	{output: "cache: {target: c}", more: "cache_resources: [{label: c, lru: {}}]"}:                                       "output",
	{output: "dynamic: {}"}:                                                                                              "output",
	{output: "inproc: next"}:                                                                                             "output",
	{output: "sync_response: {}"}:                                                                                        "output",
	{output: "http_client: {batching: {count: 10}}"}:                                                                     "output",
	{output: "broker: {outputs: [{OUT}], batching: {period: 1s}}"}:                                                       "output",
	{output: "broker: {outputs: [{stdout: {}}], batching: {byte_size: 99}}"}:                                             "output",
	{output: "broker: {copies: 2, outputs: [{OUT}]}"}:                                                                    "output",
	{output: "broker: {outputs: [{" + mixed + "}, {OUT}]}"}:                                                              "output",
	{output: "broker: {outputs: [{drop: {}}, {broker: {pattern: fan_out_fail_fast, outputs: [{OUT}, {reject_errored: {drop: {}}}]}}]}"}: "output",
	{output: "switch: {retry_until_success: true, cases: [{output: {" + mixed + "}}]}"}:                                                 "output",
	{output: "switch: {cases: [{output: {OUT}, continue: true}, {check: this.a, output: {OUT}}]}"}:                                      "output",
	{output: "kafka_txn: {seed_brokers: ['c:9092']}"}:                                                                                   "output",
	{output: "broker: {outputs: [{OUT}, {kafka_txn: {seed_brokers: ['a:9092'], transactional_id: other}}]}"}:                            "output.broker.outputs.1",
	{output: "broker: {outputs: [{OUT}, {kafka_txn: {seed_brokers: [c], transactional_id: etl}}]}"}:                                     "output.broker.outputs.1",
}

func TestUnsafeStreamsAreRefusedWhereTheFaultIs(t *testing.T) {
	met := map[string]bool{}
	for s, path := range unsafe {
		found := s.parse(t).Unsafe()
		if assert.Len(t, found, 1, "%+v", s) {
			assert.Equal(t, path, found[0].At.Path, "%+v", s)
			met[found[0].At.Name+found[0].Harm] = true
		}
	}
	for _, decision := range Decisions() {
		for _, hazard := range decision.Hazards {
			assert.True(t, met[decision.Names[0]+hazard.Harm], "no case shows %s %s", decision.Names[0], hazard.When)
		}
	}
}

func TestSafeStreamsPass(t *testing.T) {
	for _, s := range []stream{
		{},
		{more: "buffer: {none: {}}"},
		{more: "processor_resources: [{label: unused, dedupe: {}}]"},
		{input: "stdin: {}", processors: "{dedupe: {}}", more: "buffer: {memory: {}}"},
		{input: "sql_poll: {}", processors: "{dedupe: {}}"},
		{input: "sql_poll: {cursor: {commit_with: out}}", output: "label: out, OUT"},
		{input: "sql_poll: {cursor: {commit_with: out}}", output: "resource: out"},
		{input: "broker: {inputs: [{IN}, {stdin: {}, processors: [{dedupe: {}}]}]}"},
		{input: "kafka_txn: {seed_brokers: [far], delivery: at_least_once}"},
		{input: "kafka_txn: {seed_brokers: ['${UNSET_SEEDS}']}"},
		{input: "IN, processors: [{retry: {}}]"},
		{processors: "{rules: {source: {batched: {child: {stdin: {}}}, processors: [{archive: {}}]}}}"},
		{processors: "{retry: {}}, {try: [{noop: {}}, {retry: {}}]}"},
		{processors: "{for_each: [{bounds_check: {}}, {select_parts: {}}]}, {split: {}}, {cache: {operator: get}}"},
		{processors: "{branch: {processors: [{archive: {}}, {http: {}}, {unarchive: {}}]}}"},
		{processors: "{cached: {skip_on: errored(), processors: [{http: {}}]}}"},
		{processors: "{archive: {}}", output: "stdout: {}"},
		{processors: "{for_each: [{while: {}}]}, {cache: {resource: a, operator: exists}}, {cache: {resource: b, operator: set}}"},
		{output: "file: {path: '${! @kafka_offset }', codec: all-bytes}"},
		{output: "cache: {target: both}", more: "cache_resources: [{label: a, lru: {}}, {label: b, file: {}}, {label: both, multilevel: [a, b]}]"},
		{output: mixed},
		{output: "switch: {strict_mode: true, cases: [{check: this.a, output: {OUT}}, {check: this.b, output: {OUT}}]}"},
		{output: "broker: {outputs: [{OUT}, {OUT}, {file: {}, processors: [{archive: {}}]}]}"},
		{output: "broker: {pattern: fan_out_fail_fast, outputs: [{" + mixed + "}, {OUT}]}"},
		{output: "fallback: [{reject_errored: {retry: {output: {http_client: {batching: {count: 9, period: 1s}}}}}}, {file: {}}]"},
	} {
		assert.Empty(t, s.parse(t).Unsafe(), "%+v", s)
	}
}

func TestAnUnsafeComponentsErrorSaysWhereWhatAndHowToMend(t *testing.T) {
	assert.EqualError(t, stream{more: "buffer: {memory: {}}"}.parse(t).Unsafe()[0],
		"job.yaml:4: buffer (memory) is unsafe here: it acknowledges records before they are written, so their position commits "+
			"and a crash loses them. Remove the buffer; the input reads ahead by itself.")
}

func TestOnlyAPipelineThatIsWhollyOursIsPacked(t *testing.T) {
	for s, obstacle := range map[stream]string{
		{}: "",
		{input: "sql_poll: {}", processors: "{rules: {source: {sql_poll: {}, processors: [{noop: {}}]}}}, {rules: {}}"}: "",
		{output: "kafka_txn: {topic: plain}", more: "buffer: {none: {}}\ntracer: {none: {}}"}:                           "",
		{input: "stdin: {}"}:                          "the input is neither kafka_txn nor a poll",
		{input: "broker: {inputs: [{IN}]}"}:           "the input is neither kafka_txn nor a poll",
		{output: "broker: {outputs: [{OUT}]}"}:        "the output is not a single kafka_txn",
		{input: "IN, processors: [{noop: {}}]"}:       "the input has processors",
		{output: "OUT, processors: [{noop: {}}]"}:     "the output has processors",
		{output: "kafka_txn: {key: '${! this.id }'}"}: "the output's key is interpolated",
		{more: "buffer: {memory: {}}"}:                "there is a buffer",
		{more: "tracer: {other: {}}"}:                 "there is a tracer",
		{processors: "{rules: {}}, {noop: {}}"}:       "pipeline.processors.1 is noop, not rules",
		{processors: "{resource: shared}"}:            "pipeline.processors.0 is resource, not rules",
	} {
		assert.Equal(t, obstacle, s.parse(t).PackingObstacle(), "%+v", s)
	}
}

func TestAStreamIsReplayableOnlyIfEveryInputIs(t *testing.T) {
	assert.True(t, stream{input: "broker: {inputs: [{IN}, {IN}]}"}.parse(t).Stream("").Replayable)
	assert.False(t, stream{input: "broker: {inputs: [{IN}, {stdin: {}}]}"}.parse(t).Stream("").Replayable)
}
