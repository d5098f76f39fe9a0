package console

import (
	"errors"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// maxFaults keeps a table full of bad rules from being sent whole every other second.
const maxFaults = 20

// shownFault is a rule's error without its Detail, which may quote a live record.
type shownFault struct {
	Rule   string     `json:"rule"`
	Row    int        `json:"row"`
	Column string     `json:"column"`
	Kind   fault.Kind `json:"kind"`
	Cause  string     `json:"cause"`
	Caret  string     `json:"caret"`
	Hint   string     `json:"hint"`
}

func show(e *rules.Error) shownFault {
	return shownFault{e.Rule, e.Row, e.Column, e.Kind, e.Cause, e.Caret(), e.Hint}
}

// refusal is why rules or a table did not load.
type refusal struct {
	Faults []shownFault `json:"faults"`
	More   int          `json:"more"`
}

func refusalOf(err error) *refusal {
	if err == nil {
		return nil
	}
	all, ok := errors.AsType[rules.Errors](err)
	if !ok {
		all = rules.Errors{fault.From(err)}
	}
	shown := min(len(all), maxFaults)
	return &refusal{convert(all[:shown], show), len(all) - shown}
}
