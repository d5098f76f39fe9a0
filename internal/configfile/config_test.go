package configfile_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/configfile"
)

func parse(t *testing.T, text string) *configfile.Config {
	t.Helper()
	config, err := configfile.Parse("job.yaml", []byte(text))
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
		assert.Equal(t, "noop", config.Find(configfile.Processor, "resource")[0].Target().Name)
		assert.Len(t, config.Output.Under("outputs"), 1)
	}
}

func TestAnUnsetVariableFailsOnlyItsComponent(t *testing.T) {
	config := parse(t, nested)
	_, err := config.Input.YAML()
	require.EqualError(t, err, "job.yaml:3: input (from_elsewhere): set the environment variable UNSET_URL")
	text, err := config.Find(configfile.Processor, "mapping")[2].YAML()
	require.NoError(t, err)
	assert.Equal(t, "mapping: root = content().uppercase()\nlabel: again\n", text)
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

		whole, err := parse(t, config).Output.YAML()
		require.NoError(t, err)
		ours := service.NewStreamBuilder()
		ours.DisableLinting()
		require.NoError(t, ours.SetYAML("output:\n  "+whole))
		got, err := ours.AsYAML()
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestAnAnchorThatHoldsItselfIsRefused(t *testing.T) {
	_, err := configfile.Parse("job.yaml", []byte("input: &a {broker: {inputs: [*a]}}"))
	require.ErrorContains(t, err, "contains itself")
}

func TestOpenStartsOnlyTheResourcesThatAreNeeded(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "deep"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "deep", "resources.yaml"), []byte(`
cache_resources:
  - {label: kept, memory: {}}
  - {label: other, file: {directory: "${UNSET_DIRECTORY}"}}
input_resources:
  - {label: numbers, generate: {mapping: root = 7, interval: ""}}
`), 0o600))
	config := parse(t, `
input:
  label: mine
  read_until:
    check: "false"
    input: {resource: numbers, processors: [ {cache: {resource: kept, operator: set, key: k}} ]}
`)
	require.NoError(t, config.ReadResources(filepath.Join(dir, "**.yaml")))

	conf, stop, err := config.Input.Open(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	assert.Equal(t, "mine", conf.Resources().Label())
	assert.True(t, conf.Resources().HasCache("kept"))
	assert.False(t, conf.Resources().HasCache("other"))
	restart, err := conf.FieldBool("restart_input")
	require.NoError(t, err, "a default")
	assert.False(t, restart)

	input, err := conf.FieldInput("input")
	require.NoError(t, err)
	batch, ack, err := input.ReadBatch(t.Context())
	require.NoError(t, err)
	value, _ := batch[0].AsBytes()
	assert.Equal(t, "7", string(value))
	require.NoError(t, ack(t.Context(), nil))
	stop()
}

func TestOpenGivesDefaults(t *testing.T) {
	conf, stop, err := parse(t, "input: {generate: {mapping: root = 1}}").Input.Open(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	size, err := conf.FieldInt("batch_size")
	require.NoError(t, err)
	assert.Equal(t, 1, size)
	stop()
}
