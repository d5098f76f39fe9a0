// Package row reads a snapshot into rules as their authors wrote them, however the store spells its values.
package row

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/rules/value"
)

// Rule is a row as its author wrote it. An empty column is unset.
type Rule struct {
	ID            string `json:"id"`
	SourceTopic   string `json:"source_topic,omitempty"`
	Explode       string `json:"explode,omitempty"`
	Vars          string `json:"vars,omitempty"`
	Filter        string `json:"filter,omitempty"`
	Transform     string `json:"transform,omitempty"`
	TargetTopic   string `json:"target_topic,omitempty"`
	TargetKey     string `json:"target_key,omitempty"`
	TargetHeaders string `json:"target_headers,omitempty"`
	Priority      int64  `json:"priority"`
	Stop          bool   `json:"stop"`
	Enabled       bool   `json:"enabled"`
}

// Read gives a snapshot's rules in the order in which they run, and every fault of its rows.
// A rule with a fault is still given if it has an id, so that its other columns can be checked too.
func Read(snapshot []byte) ([]Rule, fault.List) {
	r := reader{ids: map[string]int{}, roles: map[string]role{}}
	var arena value.Arena
	err := arena.EachElement(value.View(snapshot), func(row *value.Value) error {
		r.rowNumber++
		r.read(row)
		return nil
	})
	if syntax, ok := errors.AsType[*jsonscan.SyntaxError](err); ok {
		e := fault.New(fault.Rule, "the snapshot is not a JSON list of rules: %v", syntax)
		if strings.HasPrefix(strings.TrimSpace(value.View(snapshot)), "{") {
			e.Hint = "one message must hold every rule: on a poll input, set snapshot: true"
		}
		return nil, fault.List{e}
	} else if err != nil {
		return nil, fault.List{{Row: r.rowNumber, Kind: fault.Rule, Cause: "the row is too large"}}
	}
	if len(r.rules) == 0 && len(r.faults) == 0 {
		return nil, fault.List{fault.New(fault.Rule, "the snapshot holds no rule").Hinted("to drop every record, keep a rule and disable it")}
	}
	slices.SortFunc(r.rules, func(a, b Rule) int { return cmp.Or(cmp.Compare(a.Priority, b.Priority), compareIDs(a.ID, b.ID)) })
	return r.rules, r.faults
}

// compareIDs puts whole numbers first and by value, so that 2 runs before 10, whether the store gives them as text or not.
func compareIDs(a, b string) int {
	digits := func(id string) int {
		if strings.Trim(id, "0123456789") != "" {
			return 1 << 30
		}
		return len(strings.TrimLeft(id, "0"))
	}
	if n := digits(a); n != digits(b) || n == 1<<30 {
		return cmp.Or(cmp.Compare(n, digits(b)), strings.Compare(a, b))
	}
	return cmp.Or(strings.Compare(strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")), strings.Compare(a, b))
}

type reader struct {
	rules     []Rule
	faults    fault.List
	rowNumber int
	ids       map[string]int  // the row number of each id
	roles     map[string]role // of the other columns that were seen so far
}

func (r *reader) read(row *value.Value) {
	if !row.Is(value.Object) {
		r.faults = append(r.faults, &fault.Error{Row: r.rowNumber, Kind: fault.Rule, Cause: "a rule must be an object, not " + row.Kind().String()})
		return
	}
	if !slices.ContainsFunc(row.Items(), func(item value.Item) bool { return !isUnset(item.Value) }) {
		return // an empty row, as spreadsheets leave them
	}
	rule, faults := r.columns(row)
	badID := slices.ContainsFunc(faults, func(e *fault.Error) bool { return e.Column == "id" })
	switch earlier := r.ids[rule.ID]; {
	case rule.ID == "" && !badID:
		faults = append(faults, &fault.Error{Column: "id", Cause: "every rule needs one"})
	case earlier > 0:
		faults = append(faults, inColumn("id", fault.New(fault.Rule, "rows %d and %d have the same one", earlier, r.rowNumber)))
	case rule.ID != "":
		r.ids[rule.ID], r.rules = r.rowNumber, append(r.rules, rule)
	}
	for _, e := range faults {
		e.Kind, e.Rule = fault.Rule, rule.ID
		if rule.ID == "" {
			e.Row = r.rowNumber
		}
	}
	r.faults = append(r.faults, faults...)
}

func (r *reader) columns(row *value.Value) (rule Rule, faults fault.List) {
	rule.Enabled = true
	if row.RepeatsKey() {
		faults = append(faults, fault.New(fault.Rule, "a column is there twice"))
	}
	seen := map[string]bool{}
	var others []value.Item
	for _, item := range row.Items() {
		name := strings.ToLower(clean(item.Key))
		switch {
		case columns[name] == nil:
			others = append(others, value.Item{Key: clean(item.Key), Value: item.Value})
		case seen[name]:
			faults = append(faults, inColumn(name, fault.New(fault.Rule, "the column is there twice")))
		case !isUnset(item.Value):
			if err := setColumn(&rule, name, item.Value); err != nil {
				faults = append(faults, inColumn(name, err))
			}
		}
		seen[name] = true
	}
	faults = append(faults, r.otherColumns(&rule, others)...)
	return rule, faults
}

// otherColumns switches a deleted rule off, and refuses each column that must not be ignored.
func (r *reader) otherColumns(rule *Rule, others []value.Item) (faults fault.List) {
	var schedules fault.List
	for _, item := range others {
		role, seen := r.roles[item.Key]
		if !seen {
			role = roleOf(item.Key)
			r.roles[item.Key] = role
		}
		if role == unknown && !seen { // every row of a table would repeat it
			faults = append(faults, errUnknownColumn(item.Key))
		}
		if role != deletion && role != schedule {
			continue
		}
		switch set, ok := readStamp(item.Value); {
		case ok && !set:
		case role == schedule:
			schedules = append(schedules, inColumn(item.Key, errSchedule()))
		case ok:
			rule.Enabled = false
		default:
			faults = append(faults, inColumn(item.Key, errDeletionStamp()))
		}
	}
	if !rule.Enabled { // it does not run at any time
		return faults
	}
	return append(faults, schedules...)
}

func inColumn(name string, err *fault.Error) *fault.Error {
	err.Column = name
	return err
}
