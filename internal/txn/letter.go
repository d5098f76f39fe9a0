package txn

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/fault"
)

// letterMaker makes the dead letters of one batch.
type letterMaker struct {
	job    string
	now    time.Time
	series record.LetterSeries

	lastFault *fault.Error
	lastText  string
}

// of gives a record's dead letter, or else why the record must wait.
func (m *letterMaker) of(s *settlement) (_ Result, blocked error) {
	cause := s.cause()
	if cause == nil {
		return Result{}, s.waitsFor().Err
	}
	output, blocked := letterOutput(cause, s.siblings)
	if blocked != nil {
		return Result{}, blocked
	}
	letter := record.DeadLetter{Original: cause.Original, Cause: m.textOf(cause.Err), Rule: s.rule(), Job: m.job, Owed: s.decide()}
	if waiting := s.waitsFor(); waiting != nil {
		return Result{}, waiting.Err
	}
	return Result{Entry: m.series.Entry(&letter, m.now), Original: letter.Original, Output: output, Rule: letter.Rule, DeadLetter: true, Kept: s.failed == nil}, nil
}

// textOf formats the error of a rule that fails on every record only once.
func (m *letterMaker) textOf(err error) string {
	ofRule, _ := err.(*fault.Error) //nolint:errorlint // An error around it may have another text.
	if ofRule == nil || m.lastFault == nil || !ofRule.ReadsLike(m.lastFault) {
		m.lastFault, m.lastText = ofRule, detailOf(err)
	}
	return m.lastText
}

// letterOutput gives the output that takes a failed record's dead letter, or else why the record must wait.
func letterOutput(failed *Result, siblings []Result) (Output, error) {
	nowhere := failed.Output.CheckDeadLetters()
	if nowhere == nil {
		return failed.Output, nil
	}
	for i := range siblings {
		if output := siblings[i].Output; output.CheckDeadLetters() == nil {
			return output, nil
		}
	}
	return nil, fmt.Errorf("%s; %w", loggable(failed.Err), nowhere)
}
