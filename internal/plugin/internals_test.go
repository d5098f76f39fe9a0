package plugin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const oneMessage = "input: {generate: {count: 1, interval: '', mapping: root = 1}}\noutput: {drop: {}}\n"

// passing is a processor that changes nothing.
type passing struct{}

func (passing) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	return []service.MessageBatch{batch}, nil
}

func (passing) Close(context.Context) error { return nil }

// withProbe gives an environment with a processor called probe, whose constructor calls built.
func withProbe(t *testing.T, built func(*service.Resources) error) *service.Environment {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterBatchProcessor("probe", service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
		return passing{}, built(res)
	}))
	return env
}

func runToTheEnd(t *testing.T, builder *service.StreamBuilder, config string) {
	require.NoError(t, builder.SetYAML(oneMessage+"logger: {level: none}\n"+config))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
}

func TestAComponentKnowsItsLabelAndPath(t *testing.T) {
	var at place
	env := withProbe(t, func(res *service.Resources) (err error) {
		at, err = placeOf(res)
		return err
	})
	runToTheEnd(t, env.NewStreamBuilder(), "pipeline: {processors: [noop: {}, {label: here, probe: {}}]}")
	assert.Equal(t, place{label: "here", path: []string{"pipeline", "processors", "1"}}, at)
}

func TestAComponentKnowsItsStreamInStreamsMode(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join("shop", "orders.yaml")
	require.NoError(t, os.Mkdir(filepath.Join(dir, "shop"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(oneMessage+"pipeline: {processors: [probe: {}]}"), 0o600))
	var at place
	env := withProbe(t, func(res *service.Resources) (err error) {
		at, err = placeOf(res)
		return err
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := service.RunCLIToCode(ctx, service.CLIOptSetEnvironment(env),
		// Benthos ends the process when shutdown_timeout has passed, and here that is the test's own.
		service.CLIOptSetArgs("benthos", "streams", "--no-api", "--log.level=none", "--set=http.enabled=false", "--set=shutdown_timeout=1h", dir),
		service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error {
			stop()
			return nil
		}))
	require.NoError(t, err)
	assert.Equal(t, place{stream: "shop_orders", path: []string{"pipeline", "processors", "0"}}, at)
	assert.Equal(t, at.stream, StreamID(file))
}

func TestAnEndpointIsServedByBenthos(t *testing.T) {
	env := withProbe(t, func(res *service.Resources) error {
		return RegisterEndpoint(res, "/tea", "Brews nothing.", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	})
	builder, mux := env.NewStreamBuilder(), http.NewServeMux()
	builder.SetHTTPMux(mux)
	runToTheEnd(t, builder, "pipeline: {processors: [probe: {}]}")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/tea", nil))
	assert.Equal(t, http.StatusTeapot, response.Code)
}

func TestVerbatimRowsKeepTheirColumnOrderAndDigits(t *testing.T) {
	var rows []byte
	specWith := func(field func(string) *service.ConfigField) *service.ConfigSpec {
		return service.NewConfigSpec().Field(field("rows"))
	}
	registerWithVerbatimRows("verbatim_probe", specWith, func(conf *service.ParsedConfig, _ *service.Resources) (_ service.BatchProcessor, err error) {
		rows, err = rowsJSON(conf, "rows")
		return passing{}, err
	})
	runToTheEnd(t, service.NewStreamBuilder(), "pipeline: {processors: [verbatim_probe: {rows: [{z: 19.90, a: 1}]}]}")
	assert.Equal(t, `[{"z":19.90,"a":1}]`, string(rows)) //nolint:testifylint // JSONEq would pass over the order and the digits.
}

// The program is built by itself, so that nothing else that the tests import can make up for a fault.
func TestListAsCUEWorksInAnyBuild(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "run", "./testdata/plain", "list", "--format", "cue").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "The rules themselves")
	assert.Regexp(t, `\binline\?: +_`, string(output))
}
