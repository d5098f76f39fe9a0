package doctorcmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// report prints findings as they come, and counts them.
type report struct {
	Out              io.Writer
	Faults, Warnings int

	started bool
}

// Section starts the findings on one subject.
func (r *report) Section(format string, args ...any) {
	if r.started {
		fmt.Fprintln(r.Out)
	}
	r.started = true
	fmt.Fprintf(r.Out, format+"\n", args...)
}

// OK notes something that is as it should be.
func (r *report) OK(format string, args ...any) { r.line("ok", fmt.Sprintf(format, args...)) }

// Skip notes something that no doctor can check.
func (r *report) Skip(format string, args ...any) { r.line("skipped", fmt.Sprintf(format, args...)) }

// Fault notes something that stops the job or fails its records.
func (r *report) Fault(finding, remedy string) {
	r.Faults++
	r.line("FAULT", finding)
	r.line("", "-> "+remedy)
}

// Warn notes a risk, or something that could not be checked.
func (r *report) Warn(finding, remedy string) {
	r.Warnings++
	r.line("warning", finding)
	r.line("", "-> "+remedy)
}

func (r *report) line(grade, text string) {
	fmt.Fprintf(r.Out, "  %-8s %s\n", grade, strings.ReplaceAll(strings.TrimRight(redact.Text(text), "\n"), "\n", "\n           "))
}

// Summary counts the findings in words.
func (r *report) Summary() string {
	return fmt.Sprintf("%s, %s.", cmdutil.Count(r.Faults, "fault"), cmdutil.Count(r.Warnings, "warning"))
}

// few lists names, cut short where there are many.
func few(names []string) string { return cmdutil.List(names, 5) }
