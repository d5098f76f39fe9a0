package rulestable

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Change adds, alters or deletes one rule.
type Change struct {
	ID     string
	Before *Row // It is what Find gave, so nil for a new rule.
	After  *Row // It is nil to delete the rule.
	// Owned says that the row is known to be this job's, even if the job's query does not select it.
	Owned bool
}

// Columns names the rule's own columns that an added or altered rule needs written.
func (c Change) Columns() []string {
	if c.Before == nil {
		return c.After.SetColumns()
	}
	return c.After.Differences(c.Before)
}

// otherColumns names the columns beside its own for which a new rule brings a value, such as its owner.
func (c Change) otherColumns() []string {
	if c.Before != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(c.After.Unread))
}

// Check finds the changes that the table cannot take, without writing.
func (t *Table) Check(changes []Change) error { return t.check(t.contents, changes) }

func (t *Table) check(now *contents, changes []Change) error {
	var errs []error
	for _, change := range changes {
		if err := t.checkOne(now, change); err != nil {
			errs = append(errs, fmt.Errorf("rule %q: %w", change.ID, err))
		}
	}
	return errors.Join(errs...)
}

func (t *Table) checkOne(now *contents, change Change) error {
	stored := now.stored[change.ID]
	switch {
	case len(now.selected[change.ID]) > 1:
		return errors.New("the job's query gives several rows with this id: delete or rename all but one in the table")
	case len(stored) > 1:
		return fmt.Errorf("%s has several rows with this id: say which are this job's with --where COLUMN=VALUE", t.Name)
	case change.Before != nil && len(stored) == 0:
		return fmt.Errorf("the job's query gives it, but %s has no such row: check --table and --where", t.Name)
	case change.After == nil:
		return nil
	}
	for _, name := range slices.Concat(change.Columns(), change.otherColumns()) {
		clearsStamp := name == "enabled" && change.After.Enabled && len(t.stamps) > 0
		if !t.has(name) && !clearsStamp {
			return fmt.Errorf("%s has no column for its %s: add the column, or leave the value out", t.Name, name)
		}
	}
	return nil
}
