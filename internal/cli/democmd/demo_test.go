package democmd_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
)

func TestTheDemoCountsEveryEventOnce(t *testing.T) {
	t.Parallel()
	output, code := harness.Command(t, []string{"demo"})
	require.Zero(t, code, output)
	assert.Regexp(t, `(?s)The gate is shut.*The gate is open.*Holding a change.*Loaded rules.*No change of the rules is held.*etl.dead +2 .* [1-9]\d* came from the changed rule`, output)
	assert.Contains(t, output, "lost=0 duplicated=0 reordered=0 misplaced=0")
}

func TestTheDemoLeavesOtherFoldersAlone(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(harness.File(t, "etl.yaml", "mine"))
	output, _ := harness.Command(t, []string{"demo", "--keep", "--dir", dir})
	assert.Contains(t, output, "holds something other than a demo")
	output, _ = harness.Command(t, []string{"demo", "sql", "--dir", dir, "SELECT 1"})
	assert.Contains(t, output, "no demo is running")
}

// It types the commands that --keep prints into a shell, in their order.
func TestANewcomerCanFollowTheGuide(t *testing.T) {
	t.Parallel()
	binary, err := process.Sluice()
	require.NoError(t, err)
	port, err := process.ReservePort()
	require.NoError(t, err)
	defer port.Release()
	dir := t.TempDir()
	cmd := exec.Command(binary, "demo", "--keep", "--http", port.Addr(), "--dir", filepath.Join(dir, "my demo"))
	demo, err := process.Start(cmd, filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer func() {
		_, err := demo.Terminate(harness.Patience)
		assert.NoError(t, err)
		assert.Zero(t, demo.ExitCode(), demo.Log())
	}()
	harness.Eventually(t, "the guide", func() bool { return demo.Exited() || strings.Contains(demo.Log(), "In another terminal") })

	assert.Regexp(t, `Console  http://127\.0\.0\.1:\d+\n`, demo.Log())

	commands := regexp.MustCompile(`(?m)^  (sed|`+regexp.QuoteMeta(binary)+`) .*`).FindAllString(demo.Log(), -1)
	const changed = "Rows changed: 1"
	// A person types more slowly than the job polls, so the test waits for the log where the next command depends on it.
	steps := []struct{ answer, thenLogged string }{
		{"^$", ""}, {"^$", ""}, {`0 added, 1 changed`, ""}, {`"os":"[a-z]+"`, ""},
		{changed, "Holding a change"}, {`(?s)held.*big.*this.amount >> 900\n.*\^`, ""}, {changed, ""}, {`"email":"us\*+\.com"`, ""},
		{`(?s)held.*this.amount >> 900`, ""}, {`0 added, 1 changed`, "No change of the rules is held"},
		{`(?s)events-app:0:.*big.*cannot compare text`, ""}, {changed, "Loaded rules"}, {"2 delivered, 0 dropped by a rule, 0 failed again", ""},
		{changed, ""}, {`"os":"ios"`, ""}, {`Backfilled rule "ios" over \d{5} records: [1-9]\d+ delivered`, ""},
		{"Sent as events-web", ""}, {`"event_id": -1`, ""},
	}
	require.Len(t, commands, len(steps), demo.Log())
	shell := func(command string) string {
		output, _ := exec.Command("sh", "-c", command).CombinedOutput()
		return string(output)
	}
	for i, command := range commands {
		answer, logged := regexp.MustCompile(steps[i].answer), len(demo.Log())
		if strings.Contains(command, "demo read") { // which shows what has arrived so far
			harness.Eventually(t, command+" to show "+steps[i].answer, func() bool { return answer.MatchString(shell(command)) })
		} else {
			require.Regexp(t, answer, shell(command), command)
		}
		harness.Eventually(t, "the log to say "+steps[i].thenLogged, func() bool { return strings.Contains(demo.Log()[logged:], steps[i].thenLogged) })
		if strings.Contains(command, "rules check") {
			assert.Regexp(t, `FAULT +the change to big is held`, shell(strings.Replace(command, "rules check", "doctor", 1)))
		}
	}
	assert.Equal(t, 2, strings.Count(shell(commands[len(commands)-1]+" --last 1000"), `"amount":"950"`), "the replayed letters")
	purchases := shell(strings.Replace(commands[len(commands)-1], " alerts", " clean.purchase --last 100000", 1))
	assert.Equal(t, 1, strings.Count(purchases, `{"id":1234,`), "what the other rule made of a replayed record")
}
