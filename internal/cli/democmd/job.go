package democmd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice/sluice/internal/console"
)

// terminal takes the lines of the story and of the job's log, one at a time.
type terminal struct {
	mu sync.Mutex
	w  io.Writer

	page      atomic.Value // the URL of the job's web console, which only its log knows for sure
	isHolding atomic.Bool  // whether the log last said that a change of the rules is held
}

func (t *terminal) say(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintf(t.w, format+"\n", args...)
}

// startJob starts `sluice run` as a process of its own, just as a user would. The context that it gives ends if
// the job does, with the cause; stop sends SIGTERM and waits.
func startJob(ctx context.Context, out *terminal, configPath string, settings ...string) (running context.Context, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	args := []string{"run", "--set", "logger.format=json"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	running, cancel := context.WithCancelCause(ctx)
	cmd := exec.CommandContext(running, self, append(args, configPath)...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	log, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		cancel(err)
		return nil, nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		relayLog(out, log)
		cancel(errors.Join(errors.New("the job has stopped"), cmd.Wait()))
	}()
	return running, func() { cancel(nil); <-ended }, nil
}

// relayLog leaves out the lines with which Benthos starts and stops any job.
func relayLog(out *terminal, log io.Reader) {
	routine := []string{"Running main config", "Launching a", "Input type", "Output type", "Listening for HTTP", "Received SIG"}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		entry := struct{ Level, Msg string }{Msg: line}
		_ = json.Unmarshal([]byte(line), &entry) // a fatal error is plain text
		if url, ok := strings.CutPrefix(entry.Msg, console.Announcement); ok {
			out.page.Store(url)
		}
		holds, releases := strings.HasPrefix(entry.Msg, "Holding a change"), strings.HasPrefix(entry.Msg, "No change of the rules is held")
		if entry.Level != "" && entry.Level != "info" {
			entry.Msg = strings.ToUpper(entry.Level) + ": " + entry.Msg
		}
		if !slices.ContainsFunc(routine, func(start string) bool { return strings.HasPrefix(entry.Msg, start) }) {
			out.say("     log | %s", strings.ReplaceAll(strings.TrimSpace(entry.Msg), "\n", "\n         | "))
		}
		if holds || releases { // The story goes on only now, so that it comes after this line.
			out.isHolding.Store(holds)
		}
	}
}
