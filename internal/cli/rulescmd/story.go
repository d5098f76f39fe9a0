package rulescmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// story is `try` for people: each rule's verdict on a record, the values that it read, and what came of it.
type story struct {
	out    io.Writer
	loaded *liverules.State

	records, results, dropped, failed int
}

func (s *story) printf(format string, args ...any) {
	fmt.Fprintln(s.out, cmdutil.Printable(fmt.Sprintf(format, args...)))
}

func (s *story) tell(sample sample) {
	defer s.printf("")
	if sample.err != nil {
		s.printf("%v", sample.err)
		return
	}
	entry, place := sample.entry, sample.place()
	if sample.line > 0 {
		place += ", " + cmp.Or(entry.Topic, "no topic")
	}
	s.records++
	s.printf("%s, %s", place, showKey(entry.Key))
	s.printf("  %s", clip(showValue(entry.Value)))
	if sample.failure != "" {
		s.printf("  it became a dead letter because: %s", sample.failure)
	}

	explanation := s.loaded.Rules.Explain(&rules.Input{Record: record.From(entry), Tables: s.loaded.Tables, Isolation: s.loaded.Isolation})
	for _, step := range explanation.Steps {
		s.tellStep(step)
	}
	switch {
	case explanation.Err != nil:
		s.failed++
		s.tellFailure("FAILED", explanation.Err)
	case len(explanation.Failures) > 0:
		s.failed++
		for _, err := range explanation.Failures {
			s.tellFailure("FAILED ALONE", err)
		}
	case len(explanation.Results) == 0:
		s.dropped++
		s.printf("  => DROPPED: %s", whyDropped(explanation.Steps))
	}
	for _, result := range explanation.Results {
		s.results++
		s.tellResult(result)
	}
}

func (s *story) tellFailure(title string, err *rules.Error) {
	for line := range strings.SplitSeq("=> "+title+": "+err.Render(), "\n") {
		s.printf("  %s", line)
	}
}

var verdicts = map[rules.Verdict]string{
	rules.Filtered:   "the filter is false",
	rules.Dropped:    "matched, and the transform gave drop()",
	rules.Empty:      "explode gave no element",
	rules.Withheld:   "withheld, since it depends on a rule that failed",
	rules.NotReached: "not reached, since an earlier rule stopped or failed",
}

func (s *story) tellStep(step rules.Step) {
	verdict := cmp.Or(verdicts[step.Verdict], string(step.Verdict))
	if step.Results > 1 {
		verdict += ", " + cmdutil.Count(step.Results, "result")
	}
	s.printf("  rule %s: %s", step.Rule, verdict)
	width := 0
	for _, read := range step.Reads {
		width = max(width, len(read.Column))
	}
	for _, read := range step.Reads {
		s.printf("      %-*s  %s = %s", width, read.Column, read.Expr, read.Value)
	}
}

func (s *story) tellResult(result record.Record) {
	s.printf("  => %s, %s, by rule %s", showTarget(result.Target), showKey(result.Key), result.Rule)
	if len(result.Headers) > 0 {
		s.printf("     headers %s", showHeaders(result.Headers))
	}
	s.printf("     %s", showValue(result.Value))
}

func whyDropped(steps []rules.Step) string {
	if i := slices.IndexFunc(steps, func(step rules.Step) bool { return step.Verdict == rules.Dropped }); i >= 0 {
		return fmt.Sprintf("rule %s gave drop()", steps[i].Rule)
	}
	if !slices.ContainsFunc(steps, func(step rules.Step) bool { return step.Verdict != rules.Disabled }) {
		return "every rule for this topic is disabled"
	}
	return "no rule matched"
}

func (s *story) sumUp() {
	s.printf("%s: %s, %d dropped, %d failed (rules version %s)",
		cmdutil.Count(s.records, "record"), cmdutil.Count(s.results, "result"), s.dropped, s.failed, s.loaded.Rules.Version())
}
