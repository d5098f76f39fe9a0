package rulescmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql/rulestable"
)

// plan is what a file asks of a table, given the baseline from which the file was edited.
type plan struct {
	changes   []rulestable.Change
	conflicts []string // The file and someone else have both changed these rules.
	notes     []string
	next      baseline // It is the baseline once the changes are made.
}

// planner compares three texts of each rule: the file's, the table's, and the baseline's.
type planner struct {
	plan
	table     *rulestable.Table
	baseline  baseline
	prune     bool
	overwrite []string // For these ids the file wins, whatever the table holds.
}

func (p planner) planFor(file []*rulestable.Row) (plan, error) {
	p.next = maps.Clone(p.baseline)
	wanted := rulestable.ByID(file)
	for _, id := range p.overwrite {
		if _, selected := p.table.Find(id); wanted[id] == nil && !selected {
			return plan{}, fmt.Errorf("--overwrite names the rule %q, which neither the file nor the job has", id)
		}
	}
	for _, r := range file {
		p.planRule(r.ID, r)
	}
	var kept []string
	for _, id := range slices.Sorted(maps.Keys(rulestable.ByID(p.table.Selected))) {
		if wanted[id] == nil && p.prune {
			p.planRule(id, nil)
		} else if wanted[id] == nil {
			kept = append(kept, id)
		}
	}
	if len(kept) > 0 {
		p.notes = append(p.notes, "not in the file, and kept without --prune: "+someOf(kept))
	}
	p.noteOtherColumns(file)
	maps.DeleteFunc(p.next, func(id, _ string) bool {
		current, _ := p.table.Find(id)
		return current == nil && wanted[id] == nil
	})
	return p.plan, nil
}

// planRule takes nil for a rule that is to be deleted.
func (p *planner) planRule(id string, wanted *rulestable.Row) {
	current, selected := p.table.Find(id)
	was, known := p.baseline[id]
	overwrite := slices.Contains(p.overwrite, id)
	conflict := func(what string) { p.conflicts = append(p.conflicts, describeConflict(id, what, current, wanted)) }
	switch now := current.Fingerprint(); {
	case now == wanted.Fingerprint():
		p.agree(id, wanted)
	case overwrite, p.baseline != nil && now == was, p.baseline == nil && (current == nil || selected || !current.Enabled):
		p.changes = append(p.changes, rulestable.Change{ID: id, Before: current, After: wanted, Owned: known || overwrite})
		p.agree(id, wanted)
	case known && was == wanted.Fingerprint():
		p.notes = append(p.notes, fmt.Sprintf("rule %q is left alone: it was %s in the table, and not in the file; --overwrite %s takes the file's text",
			id, changedOrDeleted(current), id))
	case known:
		conflict("was " + changedOrDeleted(current) + " in the table since the export")
	case selected:
		conflict("was added to the table since the export")
	default:
		conflict("has a row that the job's query does not select, and that may be another job's")
	}
}

// agree notes that the table will hold what the file does.
func (p *planner) agree(id string, wanted *rulestable.Row) {
	if wanted == nil {
		delete(p.next, id)
	} else if p.next != nil {
		p.next[id] = wanted.Fingerprint()
	}
}

// noteOtherColumns says which of the file's values, such as an owner, do not reach the table.
func (p *planner) noteOtherColumns(file []*rulestable.Row) {
	unwritten := map[string]bool{}
	for _, r := range file {
		current, _ := p.table.Find(r.ID)
		for name, cell := range r.Unread {
			if current != nil && !slices.Contains(rulestable.Columns, name) && rulestable.TextOf(cell) != rulestable.TextOf(current.Unread[name]) {
				unwritten[name] = true
			}
		}
	}
	if len(unwritten) > 0 {
		p.notes = append(p.notes, "written only for a new rule, and left alone in the others: "+someOf(slices.Sorted(maps.Keys(unwritten))))
	}
}

func changedOrDeleted(current *rulestable.Row) string {
	if current == nil {
		return "deleted"
	}
	return "changed"
}

func describeConflict(id, what string, current, wanted *rulestable.Row) string {
	var text strings.Builder
	fmt.Fprintf(&text, "rule %q %s. The file would:\n", id, what)
	printChange(&text, "  ", rulestable.Change{ID: id, Before: current, After: wanted})
	return text.String()
}
