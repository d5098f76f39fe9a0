package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

const failsOnTwo = `rules: {inline: [{id: r, transform: 'this == 2 ? fail("no") : this * 10'}]}`

// toFile gives a stream that sends 1, 2 and 3 in a batch through processors to a file, and what that file holds.
func toFile(t *testing.T, processors string) (config string, written func() []string) {
	path := filepath.Join(t.TempDir(), "out")
	config = fmt.Sprintf("input: {generate: {mapping: root = counter(), count: 3, batch_size: 3, interval: ''}}\n"+
		"pipeline: {processors: [%s]}\noutput: {file: {path: %q}}\n", processors, path)
	return config, func() []string {
		text, _ := os.ReadFile(path) // It is missing until the first write.
		return strings.Fields(string(text))
	}
}

func TestNoStreamWritesAFailedRecordToAStockOutput(t *testing.T) {
	t.Parallel()
	fromFile, writtenFromFile := toFile(t, "resource: shared")
	posted, writtenByPosted := toFile(t, failsOnTwo)
	resources := harness.File(t, "resources.yaml", "processor_resources: [{label: shared, "+failsOnTwo+"}]")
	r := harness.Start(t, []string{"streams", "-r", resources, harness.File(t, "job.yaml", fromFile)})
	r.AwaitLog("requests at: ")
	harness.Eventually(t, "the stream of the file", func() bool { return len(writtenFromFile()) > 1 })
	response, err := http.Post(regexp.MustCompile(`requests at: (http://[\d.:]+)`).FindStringSubmatch(r.Log())[1]+"/streams/posted", "text/yaml", strings.NewReader(posted))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	harness.Eventually(t, "the posted stream", func() bool { return len(writtenByPosted()) > 1 })
	require.Equal(t, []string{"10", "30"}, writtenFromFile())
	require.Equal(t, []string{"10", "30"}, writtenByPosted())
	r.AwaitLog("A record is refused.*errored.*rule=r")
}

func TestRulesInAnOutputsOwnProcessorsAreGuarded(t *testing.T) {
	t.Parallel()
	config, written := toFile(t, "noop: {}")
	harness.Run(t, strings.Replace(config, "output: {", "output: {processors: ["+failsOnTwo+"], ", 1))
	harness.Eventually(t, "the results", func() bool { return slices.Contains(written(), "30") })
	assert.Equal(t, []string{"10", "30"}, written())
}

func TestAForcedStopAtTheGateWritesNothingBehindAStockInput(t *testing.T) {
	t.Parallel()
	config, written := toFile(t, "for_each: [rules: {source: {generate: {mapping: root = deleted(), interval: 1h}}}]")
	r := harness.Run(t, config+"metrics: {prometheus: {}}")
	harness.Eventually(t, "a batch at the gate", func() bool { return r.Metric("sluice_gate_held_batches") > 0 })
	r.Stop()
	assert.Empty(t, written())
}
