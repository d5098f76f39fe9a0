package cli_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

func TestTheStreamsAPICannotBringInWhatWasNotChecked(t *testing.T) {
	t.Parallel()
	ends := harness.File(t, "ends.yaml", "input: {generate: {mapping: root = 1, count: 1}}\noutput: {drop: {}}")
	r := harness.Start(t, []string{"streams", harness.File(t, "job.yaml", kafkaIn+kafkaOut), ends}, brokers(t))
	r.AwaitLog("Batches are not packed: .* streams mode")
	harness.Eventually(t, "one stream to end", func() bool {
		_, body := r.Get("/streams/ends")
		return strings.Contains(body, `"active":false`)
	})
	awaitReadiness(t, r, http.StatusOK)

	post := func(path, body string) string {
		response, err := http.Post(regexp.MustCompile(`requests at: (http://[\d.:]+)`).FindStringSubmatch(r.Log())[1]+path, "text/yaml", strings.NewReader(body))
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.Status + " " + string(answer)
	}
	assert.Contains(t, post("/streams/late", kafkaIn+buffered+kafkaOut), "put the stream in a file")
	assert.Contains(t, post("/resources/processor/any", "noop: {}"), "403")
	assert.Contains(t, post("/streams/stock", "input: {generate: {mapping: root = 1}}\n"+kafkaOut), "200")
}
