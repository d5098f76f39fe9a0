package liverules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	heldRuleGauge = telemetry.Declare(telemetry.KindGauge, "sluice_rules_held",
		"1 for each rule in a held change. The reason is broken, withdrawn (it fails the records that it matches), or waiting (for a broken one).", "rule", "reason")
	enabledGauge = telemetry.Declare(telemetry.KindGauge, "sluice_rules_enabled",
		"1 for each enabled rule in force, and 0 once it is disabled or deleted.", "rule")
)

// heldReport is what the log and the metrics have last been told of held changes.
type heldReport struct {
	reasons map[string]string // by rule
	lines   []string
}

// showHeld tells the status, the log and the metrics why the rules in force are not those of the source.
func (l *rulesLoader) showHeld() {
	held := l.running.Held
	now := heldReport{reasons: map[string]string{}}
	for _, change := range held {
		for _, id := range change.IDs() {
			now.reasons[id] = change.Reason(id)
		}
		now.lines = append(now.lines, describeHeld(change, l.compiled != nil))
	}
	var cause error
	if len(held) > 0 {
		cause = l.running.Faults()
	} else if l.compiled == nil {
		cause = rules.Errors{rules.ErrEmpty}
		now.lines = []string{"The source of rules holds no rule, so the gate is shut and records wait for one. To drop every record, keep a rule and disable it"}
	}
	isNews := false
	for _, line := range now.lines {
		if !slices.Contains(l.reported.lines, line) {
			isNews = true
			l.meter.Observe(refusals, 1, l.name)
			l.log.Errorf("%s", line)
		}
	}
	if len(held) == 0 && len(l.reported.reasons) > 0 {
		l.log.Infof("No change of the rules is held any more")
	}
	l.update(func(s *Status) {
		if isNews {
			s.RefusedAt = time.Now()
		}
		s.Held = len(held)
		if l.last.malformed == nil {
			s.Refusal = cause
		}
	})
	for id, reason := range l.reported.reasons {
		l.meter.SetFlag(heldRuleGauge, now.reasons[id] == reason, id, reason)
	}
	for id, reason := range now.reasons {
		l.meter.SetFlag(heldRuleGauge, true, id, reason)
	}
	l.reported = now
	l.report()
}

func describeHeld(change history.Change, othersRun bool) string {
	if !othersRun {
		return fmt.Sprintf("Refused a snapshot of rules, so records wait until each broken row is mended, disabled or deleted: %v", change.Faults)
	}
	line := fmt.Sprintf("Holding a change of rules (%s) until each broken row is mended, disabled or deleted: %v", listIDs(change.IDs()), change.Faults)
	if len(change.Withdrawn) > 0 {
		line += fmt.Sprintf(". It disables or deletes %s, whose records fail meanwhile", listIDs(change.Withdrawn))
	}
	return line
}

func listIDs(ids []string) string {
	const shown = 10
	var quoted []string
	for _, id := range ids[:min(len(ids), shown)] {
		quoted = append(quoted, fmt.Sprintf("%q", id))
	}
	switch {
	case len(ids) == 0:
		return "a row with no id"
	case len(ids) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(ids)-shown)
	}
	return strings.Join(quoted, ", ")
}

// reportEnabled lets an alert tell a rule that has stopped matching from one that was switched off.
func (l *rulesLoader) reportEnabled(before, after []rules.Rule) {
	enabled := map[string]bool{}
	for _, rule := range before {
		enabled[rule.ID] = false
	}
	for _, rule := range after {
		enabled[rule.ID] = rule.Enabled
	}
	for id, is := range enabled {
		l.meter.SetFlag(enabledGauge, is, id)
	}
}
