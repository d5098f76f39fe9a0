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

// Row is a rule with what is wrong with it.
type Row struct {
	Rule
	Faults fault.List
	// Cells is set where a cell could not be read. It spells the row out, so that a change to that cell is seen.
	Cells string
}

// Read gives a snapshot's rows in the order in which their rules run. It fails only if the snapshot is no list of rows.
func Read(snapshot []byte) ([]Row, *fault.Error) {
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
		return nil, e
	} else if err != nil {
		return nil, &fault.Error{Row: r.rowNumber, Kind: fault.Rule, Cause: "the row is too large"}
	}
	slices.SortStableFunc(r.rows, func(a, b Row) int { return Compare(a.Rule, b.Rule) })
	return r.rows, nil
}

// Compare gives the order in which rules run.
func Compare(a, b Rule) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), compareIDs(a.ID, b.ID))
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
	rows      []Row
	numbers   []int // of each of rows in the snapshot, from 1
	rowNumber int
	ids       map[string]int  // the index in rows of each id; of an enabled row, if it has one
	roles     map[string]role // of the other columns that were seen so far
}

func (r *reader) read(cells *value.Value) {
	var row Row
	switch {
	case !cells.Is(value.Object):
		row.Enabled, row.Faults = true, fault.List{fault.New(fault.Rule, "a rule must be an object, not %s", cells.Kind())}
	case !slices.ContainsFunc(cells.Items(), func(item value.Item) bool { return !isUnset(item.Value) }):
		return // an empty row, as spreadsheets leave them
	default:
		row.Rule, row.Faults = r.columns(cells)
		if row.ID == "" && !slices.ContainsFunc(row.Faults, func(e *fault.Error) bool { return e.Column == "id" }) {
			row.Faults = append(row.Faults, &fault.Error{Column: "id", Cause: "every rule needs one"})
		}
	}
	for _, e := range row.Faults {
		e.Kind, e.Rule = fault.Rule, row.ID
		if row.ID == "" {
			e.Row = r.rowNumber
		}
	}
	if len(row.Faults) > 0 {
		row.Cells = r.spell(cells)
	}
	r.rows, r.numbers = append(r.rows, row), append(r.numbers, r.rowNumber)
	if row.ID != "" {
		r.checkUnique(len(r.rows) - 1)
	}
}

// checkUnique blames a repeated id on the row that is disabled, if one is, so that disabling either row mends the table.
func (r *reader) checkUnique(index int) {
	row := &r.rows[index]
	earlier, repeated := r.ids[row.ID]
	if !repeated {
		r.ids[row.ID] = index
		return
	}
	blame := func(row *Row) {
		err := inColumn("id", fault.New(fault.Rule, "rows %d and %d have the same one", r.numbers[earlier], r.rowNumber))
		err.Rule, row.Faults = row.ID, append(row.Faults, err)
	}
	other := &r.rows[earlier]
	if !other.Enabled {
		r.ids[row.ID] = index
		blame(other)
	}
	if other.Enabled || !row.Enabled {
		blame(row)
	}
}

// spell gives all the cells of a row but those that only say who changed it, when and why.
func (r *reader) spell(cells *value.Value) string {
	var arena value.Arena
	arena.Reset(value.MaxSteps)
	var text []byte
	for _, item := range cells.Items() {
		if !isUnset(item.Value) && r.roles[clean(item.Key)] != bookkeeping {
			text, _ = arena.AppendJSON(append(text, item.Key...), item.Value) // It was read from JSON.
		}
	}
	return string(text)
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
		if role == unknown && !isUnset(item.Value) {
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
