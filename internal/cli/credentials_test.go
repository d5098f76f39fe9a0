package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/tests/harness"
)

func TestCredentialsInAddressesAreShownNowhere(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	host := "HOST=" + strings.TrimPrefix(server.URL, "http://")
	const config = `
http: {debug_endpoints: true}
logger: {level: trace}
input: {http_client: {url: "http://etl:hunter2@${HOST}/in", retries: 0, stream: {enabled: true}}}
pipeline:
  processors:
    - rules:
        source:
          http_client:
            url: http://etl:hunter2@${HOST}/rules?token=hunter2
            retries: 0
            rate_limit: slow
            headers: {Authorization: Bearer hunter2, X-API-Key: hunter2, Cookie: id=hunter2}
output: {http_client: {url: "http://${HOST}", proxy_url: "http://etl:hunter2@${HOST}"}}
rate_limit_resources: [{label: slow, local: {count: 1, interval: 100ms}}]
`
	shown := map[string]string{}
	r := harness.Run(t, config, host)
	r.AwaitLog("/rules.*404")
	r.AwaitLog("Failed to connect to http_client")
	for _, path := range []string{"/debug/config/yaml", "/debug/config/json", "/ready"} {
		_, shown[path] = r.Get(path)
	}
	shown["log"] = r.Log()
	shown["echo"], _ = harness.Command(t, []string{"echo", r.Config}, host)
	shown["doctor"], _ = harness.Command(t, []string{"doctor", r.Config}, host)
	shown["rules check"], _ = harness.Command(t, []string{"rules", "check", r.Config}, host)
	broken := harness.File(t, "broken.yaml", "output: {http_client: {url: 'http://a', timeout: 1s, retries: 'http://etl:hunter2@${HOST}'}}\n"+
		"pipeline: {processors: [http: {url: 'http://etl:hunter2@${HOST}/${! nope() }', dump_request_log_level: 'http://etl:hunter2@${HOST}'}]}")
	shown["lint"], _ = harness.Command(t, []string{"lint", broken}, host)
	shown["a failed start"], _ = harness.Command(t, []string{"run", harness.File(t, "start.yaml",
		"http: {enabled: false}\noutput: {http_client: {url: 'http://${HOST}', proxy_url: 'http://etl:hunter2 x@${HOST}'}}")}, host)
	for where, text := range shown {
		assert.NotContains(t, text, "hunter2", where)
		assert.Contains(t, text, "etl:xxxxx@", where)
	}
}

func TestTheStreamsAPIShowsNoSecret(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	const config = `
input: {generate: {mapping: root = deleted(), interval: 1h}}
pipeline:
  processors:
    - rules:
        inline: [{id: r, transform: this.n * 19.90}]
        tables: {t: {key: id, source: {sql_poll: {driver: sqlite, dsn: "file::memory:?x=${PASSWORD}", query: SELECT 1 AS id, snapshot: true}}}}
output:
  http_client:
    url: http://etl:${PASSWORD}@${HOST}/out
    basic_auth: {username: etl, password: "${PASSWORD}"}
`
	r := harness.Start(t, []string{"streams", harness.File(t, "job.yaml", config)}, "PASSWORD=hunter2", "HOST="+strings.TrimPrefix(server.URL, "http://"))
	r.AwaitLog("requests at: ")
	var shown string
	harness.Eventually(t, "the stream", func() bool {
		_, shown = r.Get("/streams/job")
		return strings.Contains(shown, `"active":true`)
	})
	assert.NotContains(t, shown, "hunter2")
	assert.Contains(t, shown, "etl:xxxxx@")
	assert.Contains(t, shown, "this.n * 19.90")
	assert.NotContains(t, shown, "logger")
	status, _ := r.Get("/streams/none")
	assert.Equal(t, http.StatusNotFound, status)
}
