package cli_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/tests/harness"
)

const ticking = "input:\n  generate: {mapping: root = 1}\noutput:\n  drop: {}\n"

func TestReplicasOfOneConfigEachGetAConsoleOnLoopback(t *testing.T) {
	t.Parallel()
	announced := regexp.MustCompile(console.Announcement + `(http://127\.0\.0\.1:\d+)`)
	urls := map[string]bool{}
	for range 2 {
		r := harness.Run(t, ticking)
		r.AwaitLog(announced.String())
		url := announced.FindStringSubmatch(r.Log())[1]
		response, err := http.Get(url + "/api/state")
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
		urls[url] = true

		awaitReadiness(t, r, http.StatusOK)
		status, _ := r.Get("/api/state")
		assert.Equal(t, http.StatusNotFound, status, "on the port of the metrics")
	}
	assert.Len(t, urls, 2)
}

func TestTheConsoleCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	for _, off := range []string{"console: {enabled: false}", "http: {enabled: false}"} {
		r := harness.Run(t, ticking+off)
		r.AwaitLog("Launching a")
		assert.NotContains(t, r.Log(), console.Announcement, off)
	}
}

func TestTheConsolesPasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	r := harness.Run(t, ticking+"http: {debug_endpoints: true}\nconsole: {password: "+password+"}")
	awaitReadiness(t, r, http.StatusOK)
	_, dump := r.Get("/debug/config/yaml")
	echoed, _ := harness.Command(t, []string{"echo", r.Config})
	assert.Contains(t, dump, "debug_endpoints")
	assert.Contains(t, echoed, "console")
	assert.NotContains(t, dump+echoed+r.Log(), password)

	output, code := harness.Command(t, []string{"run", "--set", "console.password=horse", r.Config})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "console.password is too easy to guess")
	assert.NotContains(t, output, "horse")
}
