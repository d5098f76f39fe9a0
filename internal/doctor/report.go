// Package doctor examines what a job needs from a Kafka cluster, and says how to mend each fault. It only asks: it
// creates nothing, joins no group and takes no transactional id, so it is safe beside a running job.
package doctor

import (
	"fmt"
	"io"
	"strings"
)

// Report prints findings as they come, and counts them.
type Report struct {
	Out              io.Writer
	Faults, Warnings int

	started bool
}

// Section starts the findings on one subject.
func (r *Report) Section(format string, args ...any) {
	if r.started {
		fmt.Fprintln(r.Out)
	}
	r.started = true
	fmt.Fprintf(r.Out, format+"\n", args...)
}

// OK notes something that is as it should be.
func (r *Report) OK(format string, args ...any) { r.line("ok", fmt.Sprintf(format, args...)) }

// Skip notes something that no doctor can check.
func (r *Report) Skip(format string, args ...any) { r.line("skipped", fmt.Sprintf(format, args...)) }

// Fault notes something that stops the job or fails its records.
func (r *Report) Fault(finding, remedy string) {
	r.Faults++
	r.line("FAULT", finding)
	r.line("", "-> "+remedy)
}

// Warn notes a risk, or something that could not be checked.
func (r *Report) Warn(finding, remedy string) {
	r.Warnings++
	r.line("warning", finding)
	r.line("", "-> "+remedy)
}

func (r *Report) line(verdict, text string) {
	fmt.Fprintf(r.Out, "  %-8s %s\n", verdict, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n           "))
}

// Summary counts the findings in words.
func (r *Report) Summary() string {
	return fmt.Sprintf("%s, %s.", plural(r.Faults, "fault"), plural(r.Warnings, "warning"))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// few lists names, cut short where there are many.
func few(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
