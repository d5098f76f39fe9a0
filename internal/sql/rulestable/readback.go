package rulestable

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"
)

// readBack finds what the database did not store as it was sent. MySQL outside strict mode cuts a long value and
// replaces a character without an error, and any database may have a trigger.
func (t *Table) readBack(ctx context.Context, before *contents, changes []Change) (unselected []*Row, _ error) {
	after, err := t.read(ctx)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, change := range changes {
		if err := t.verify(before, after, change); err != nil {
			errs = append(errs, fmt.Errorf("rule %q: %w", change.ID, err))
		} else if _, selected := after.Find(change.ID); !selected && change.After != nil {
			unselected = append(unselected, change.After)
		}
	}
	return unselected, errors.Join(errs...)
}

func (t *Table) verify(before, after *contents, change Change) error {
	got, selected := after.Find(change.ID)
	_, wasSelected := before.Find(change.ID)
	stored := after.stored[change.ID]
	switch {
	case change.After == nil && got == nil:
		return nil
	case change.After == nil:
		return fmt.Errorf("it is still there after its row was deleted from %s: check the job's query, --table and --where", t.Name)
	case len(stored) == 0:
		return fmt.Errorf("%s did not keep the row under this id, whose column has the type %s", t.Name, t.column("id").Type)
	case len(stored) > 1, len(after.selected[change.ID]) > 1:
		return errors.New("there would be several rows with this id")
	case change.Before != nil && !wasSelected && !selected && !change.Owned:
		return fmt.Errorf("%s has a row with this id that the job's query does not select, so it may be another job's: use another id, --where, or --overwrite %s", t.Name, change.ID)
	}
	if differing := got.Differences(change.After); len(differing) > 0 {
		return t.explainDifference(stored[0], change.After, differing[0])
	}
	for _, name := range change.otherColumns() {
		sent, kept := TextOf(change.After.Unread[name]), stored[0].cells[t.places[name]].text
		if t.column(name).HoldsText() && kept != sent {
			return t.errAltered(name, sent, kept)
		}
	}
	if got.Enabled && len(got.Faults) > 0 {
		return fmt.Errorf("its row would be broken, in a column that is not written: %w", got.Faults)
	}
	return nil
}

func (t *Table) explainDifference(stored *storedRow, meant *Row, name string) error {
	if !t.has(name) || stored.Text(name) == meant.Text(name) {
		return fmt.Errorf("the job's query gives another %s than was written to %s: the query must select that column as it is stored", name, t.Name)
	}
	return t.errAltered(name, meant.Text(name), stored.Text(name))
}

func (t *Table) errAltered(name, sent, kept string) error {
	column := t.column(name)
	if len(kept) < len(sent) && sent[:len(kept)] == kept {
		return fmt.Errorf("the database cut its %s from %d to %d characters: the column has the type %s",
			column.Name, utf8.RuneCountInString(sent), utf8.RuneCountInString(kept), column.Type)
	}
	return fmt.Errorf("the database stored its %s as %.80q: check the column's type, which is %s, its character set, and the table's triggers", column.Name, kept, column.Type)
}
