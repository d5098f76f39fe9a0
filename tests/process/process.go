// Package process runs the programs of a test, servers and replicas alike, and kills, freezes and measures them.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Process is a running program whose output goes to a file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	ended   chan struct{}
}

// Start runs cmd, and appends its output to the file at logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode tells how it went
		close(p.ended)
	}()
	return p, nil
}

// Pinned gives a command that may use only the listed cores, such as "0" or "0,1". An empty list allows all.
func Pinned(cores string, words ...string) *exec.Cmd {
	if cores != "" {
		words = append([]string{"taskset", "-c", cores}, words...)
	}
	return exec.Command(words[0], words[1:]...)
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Freeze stops the process as a long pause of its machine would.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Terminate sends SIGTERM and gives the time until the process ended. Past the limit it kills it.
func (p *Process) Terminate(limit time.Duration) (time.Duration, error) {
	began := time.Now()
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.ended:
		return time.Since(began), nil
	case <-time.After(limit):
		p.Kill()
		return limit, fmt.Errorf("still running %s after SIGTERM", limit)
	}
}

// Exited says whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end. It gives -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// Log gives all the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// LogTail gives as much of the output's end as suits an error message.
func (p *Process) LogTail() string {
	log := p.Log()
	return log[max(0, len(log)-6000):]
}
