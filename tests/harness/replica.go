package harness

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/process"
)

// BinaryVariable names another binary to run a command with, when it is among the command's variables.
const BinaryVariable = "SLUICE_TEST_BINARY"

// A Replica is a running Sluice. Kill, Freeze, Thaw and Log come from its Process.
type Replica struct {
	*process.Process
	Config string // the file's path

	t       testing.TB
	http    process.Port
	args    []string
	env     []string
	logPath string
}

// Run starts `sluice run` on a config's text, with more variables given as "NAME=value".
func Run(t testing.TB, config string, env ...string) *Replica {
	t.Helper()
	path := File(t, "sluice.yaml", config)
	r := Start(t, []string{"run", path}, env...)
	r.Config = path
	return r
}

// Start starts a command that serves HTTP, such as run or streams, on a port of its own.
func Start(t testing.TB, args []string, env ...string) *Replica {
	t.Helper()
	port, err := process.ReservePort()
	require.NoError(t, err)
	t.Cleanup(port.Release)
	args = append([]string{args[0], "--set", "http.address=" + port.Addr()}, args[1:]...)
	r := &Replica{t: t, http: port, args: args, env: env, logPath: filepath.Join(t.TempDir(), "log")}
	r.Restart()
	t.Cleanup(func() {
		r.Kill()
		if t.Failed() {
			t.Logf("the log of sluice %s ends:\n%s", args[0], r.LogTail())
		}
	})
	return r
}

// Command runs a command such as replay or lint to its end, and gives its output and exit code.
func Command(t testing.TB, args []string, env ...string) (string, int) {
	t.Helper()
	p := launch(t, args, env, filepath.Join(t.TempDir(), "log"))
	defer func() {
		if !p.Exited() {
			p.Kill()
			t.Logf("the output of sluice %s ends:\n%s", args[0], p.LogTail())
		}
	}()
	Eventually(t, "sluice "+args[0]+" to end", p.Exited)
	return p.Log(), p.ExitCode()
}

// Background starts a command such as backfill, for a test that will kill it.
func Background(t testing.TB, args []string, env ...string) *process.Process {
	t.Helper()
	p := launch(t, args, env, filepath.Join(t.TempDir(), "log"))
	t.Cleanup(p.Kill)
	return p
}

func launch(t testing.TB, args, env []string, logPath string) *process.Process {
	t.Helper()
	binary, err := process.Sluice()
	require.NoError(t, err)
	for _, variable := range env {
		if other, named := strings.CutPrefix(variable, BinaryVariable+"="); named {
			binary = other
		}
	}
	cmd := exec.Command(binary, args...)
	cmd.Env = append(os.Environ(), env...)
	p, err := process.Start(cmd, logPath)
	require.NoError(t, err)
	return p
}

// Restart kills the replica if it runs, and starts it again. The log goes on.
func (r *Replica) Restart() {
	r.t.Helper()
	if r.Process != nil {
		r.Kill()
	}
	r.Process = launch(r.t, r.args, r.env, r.logPath)
}

// Stop sends SIGTERM, and expects a clean exit.
func (r *Replica) Stop() {
	r.t.Helper()
	_, err := r.Terminate(Patience)
	require.NoError(r.t, err)
	require.Zero(r.t, r.ExitCode(), "the exit code after SIGTERM")
}

// AwaitExit waits for the replica to end by itself, and gives its exit code.
func (r *Replica) AwaitExit() int {
	r.t.Helper()
	Eventually(r.t, "sluice to exit", r.Exited)
	return r.ExitCode()
}

// AwaitLog waits for the log to match a regular expression.
func (r *Replica) AwaitLog(pattern string) {
	r.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(r.t, "a log line that matches "+pattern, func() bool { return r.Exited() || wanted.MatchString(r.Log()) })
	require.True(r.t, wanted.MatchString(r.Log()), "sluice exited with no log line that matches %s", pattern)
}

// Get gives the status and body of a path such as /ready, or 0 while nothing listens.
func (r *Replica) Get(path string) (int, string) {
	response, err := http.Get("http://" + r.http.Addr() + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// Metric adds up the series whose name and labels match a regular expression.
func (r *Replica) Metric(pattern string) (total float64) {
	wanted := regexp.MustCompile("^" + pattern)
	_, page := r.Get("/metrics")
	for line := range strings.SplitSeq(page, "\n") {
		if wanted.MatchString(line) {
			value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			total += value
		}
	}
	return total
}
