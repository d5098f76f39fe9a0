package job

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/plugin"
)

func parse(t *testing.T, text string) *Job {
	t.Helper()
	config, err := Parse("job.yaml", []byte(text))
	require.NoError(t, err)
	return config
}

const nested = `
input:
  from_elsewhere: {url: "${UNSET_URL}"}
  processors:
    - &shout {mapping: root = content().uppercase()}
pipeline:
  processors:
    - switch:
        - processors: [ *shout, {<<: *shout, label: again} ]
    - type: try
      plugin: [ {resource: shared} ]
output:
  broker:
    outputs: [ {drop: {}} ]
    batching:
      processors: [ {archive: {format: lines}} ]
processor_resources:
  - {label: shared, noop: {}}
`

func TestComponentsAreFoundHoweverTheyAreSpelled(t *testing.T) {
	for _, text := range []string{nested, "\uFEFF" + strings.ReplaceAll(nested, "\n", "\r\n")} {
		config := parse(t, text)
		var found []string
		for _, component := range config.All() {
			found = append(found, component.String())
		}
		assert.Equal(t, []string{
			"job.yaml:3: input (from_elsewhere)",
			"job.yaml:5: input.processors.0 (mapping)",
			"job.yaml:8: pipeline.processors.0 (switch)",
			"job.yaml:5: pipeline.processors.0.switch.0.processors.0 (mapping)",
			"job.yaml:9: pipeline.processors.0.switch.0.processors.1 (mapping)",
			"job.yaml:10: pipeline.processors.1 (try)",
			"job.yaml:11: pipeline.processors.1.try.0 (resource)",
			"job.yaml:13: output (broker)",
			"job.yaml:14: output.broker.outputs.0 (drop)",
			"job.yaml:16: output.broker.batching.processors.0 (archive)",
			"job.yaml:18: processor_resources.0 (noop)",
		}, found)
		assert.Equal(t, "noop", config.Processors[1].Children[0].targets()[0].Name)
		assert.Equal(t, "drop", config.Output.under("outputs", "0").Name)
	}
}

func TestAnUnsetVariableFailsOnlyItsComponent(t *testing.T) {
	config := parse(t, nested)
	_, err := config.Input.ResourceConfig()
	require.EqualError(t, err, "job.yaml:3: input (from_elsewhere): set the environment variable UNSET_URL")
	text, err := config.Processors[0].Children[1].ResourceConfig()
	require.NoError(t, err)
	assert.Equal(t, "processor_resources:\n    - mapping: root = content().uppercase()\n      label: again\n", text)
}

func TestVariablesAreSubstitutedAsBenthosDoes(t *testing.T) {
	t.Setenv("SET", "one")
	t.Setenv("EMPTY", "")
	t.Setenv("LINES", "a\nb")
	t.Setenv("CODED", "aGk=")
	t.Setenv("DOLLAR", "${SET}")
	for _, text := range []string{
		"${SET}", "${SET}${SET}", "${EMPTY}", "${EMPTY:x}", "${NONE:x:y}", "${NONE:}", "${NONE:${SET}}", "${LINES}", "${DOLLAR}",
		"${CODED|base64decode}", "${NONE:aGk=|base64decode}", "${{SET}}", "${{SET:x}}", "${! this.a }", "$SET", "${NONE:${! this.a }}",
	} {
		config := `output: {reject: "<` + text + `>"}`
		stock := service.NewStreamBuilder()
		stock.DisableLinting()
		require.NoError(t, stock.SetYAML(config))
		want, err := stock.AsYAML()
		require.NoError(t, err)

		output := parse(t, config).Output
		whole, err := configWith(map[string]any{"output": output.node}, output)
		require.NoError(t, err)
		ours := service.NewStreamBuilder()
		ours.DisableLinting()
		require.NoError(t, ours.SetYAML(whole))
		got, err := ours.AsYAML()
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestAnAnchorThatHoldsItselfIsRefused(t *testing.T) {
	_, err := Parse("job.yaml", []byte("input: &a {broker: {inputs: [*a]}}"))
	require.ErrorContains(t, err, "contains itself")
}

func TestAResourceConfigHoldsOnlyTheResourcesThatAreNeeded(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "deep"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "deep", "resources.yaml"), []byte(`
cache_resources:
  - {label: kept, memory: {}}
  - {label: other, file: {directory: "${UNSET_DIRECTORY}"}}
input_resources:
  - {label: numbers, generate: {mapping: root = 7, count: 1, interval: ""}}
`), 0o600))
	j, err := Parse("job.yaml", []byte(`
input_resources:
  - label: mine
    read_until:
      check: "false"
      input: {resource: numbers, processors: [ {cache: {resource: kept, operator: set, key: k}} ]}
`), filepath.Join(dir, "**", "*.yaml"))
	require.NoError(t, err)
	config, err := j.Resource(InputKind, "mine").ResourceConfig()
	require.NoError(t, err)

	res, stop, err := plugin.OpenResources(config, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	assert.True(t, res.HasInput("mine"))
	assert.True(t, res.HasCache("kept"))
	assert.False(t, res.HasCache("other"))
	require.NoError(t, stop(t.Context()))

	source, err := plugin.OpenSource(config, "mine")
	require.NoError(t, err)
	value, err := source.Next(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "7", string(value))
	_, err = source.Next(t.Context())
	require.ErrorIs(t, err, io.EOF)
	require.NoError(t, source.Close(t.Context()))
}

func TestAFieldThatIsLeftOutHasItsDefault(t *testing.T) {
	input := parse(t, "input: {sql_poll: {driver: sqlite, dsn: a.db, query: SELECT 1}}").OnlyInput()
	require.NoError(t, input.Check())
	assert.Equal(t, 30*time.Second, input.Poll.Timeout)
}

func TestAComponentWithNoFieldsHasFaults(t *testing.T) {
	for _, config := range []string{"input: {sql_poll: }", "input: {type: kafka_txn}", "output: {kafka_txn: }", "pipeline: {processors: [rules: ]}"} {
		assert.NotEmpty(t, parse(t, config).Faults(true), config)
	}
}
