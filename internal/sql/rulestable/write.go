package rulestable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// Write makes all the changes or none. It fails if one of their rows has changed since the table was opened, or does not
// read back as it was meant. Before the commit it calls approve with the written rules that the job's query does not
// select. An error that wraps sql.ErrCommitUnknown leaves open whether the changes were made: see Holds.
func (t *Table) Write(ctx context.Context, changes []Change, approve func(unselected []*Row) error) error {
	return t.session.Transact(ctx, func() error {
		before, err := t.lockAndCompare(ctx, changes)
		if err != nil {
			return err
		}
		b := t.newBinder()
		// Deletions come first, so that "big" can be renamed to "Big" where a collation takes the two for one key.
		for _, deleting := range []bool{true, false} {
			for _, change := range changes {
				if (change.After == nil) != deleting {
					continue
				}
				if err := b.write(ctx, before, change); err != nil {
					return fmt.Errorf("rule %q cannot be written to %s: %w", change.ID, t.Name, err)
				}
			}
		}
		unselected, err := t.readBack(ctx, before, changes)
		if err != nil {
			return err
		}
		return approve(unselected)
	})
}

// lockAndRead locks only the rows of the changes, so that it need not wait for someone who edits another.
// It reads after it has locked, because MySQL shows a transaction the rows as they were at its first plain read.
func (t *Table) lockAndRead(ctx context.Context, changes []Change) (*contents, error) {
	const rowsAtOnce = 200
	var rows []*storedRow
	for _, change := range changes {
		rows = append(rows, t.stored[change.ID]...)
	}
	for some := range slices.Chunk(rows, rowsAtOnce) {
		s, err := t.lock(some)
		if err == nil {
			_, err = t.session.Scan(ctx, s.text, s.args, func(*sql.Row) error { return nil })
		}
		if err != nil {
			return nil, fmt.Errorf("cannot lock the rows of %s: %w", t.Name, err)
		}
	}
	return t.read(ctx)
}

func (t *Table) lockAndCompare(ctx context.Context, changes []Change) (*contents, error) {
	now, err := t.lockAndRead(ctx, changes)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		_, wasSelected := t.Find(change.ID)
		if r, selected := now.Find(change.ID); r.Fingerprint() != change.Before.Fingerprint() || selected != wasSelected {
			return nil, fmt.Errorf("rule %q changed in %s while this command ran: run it again", change.ID, t.Name)
		}
	}
	return now, t.check(now, changes)
}

func (b binder) write(ctx context.Context, before *contents, change Change) (err error) {
	var s *statement
	switch {
	case change.Before == nil:
		s = b.insert(change)
	case change.After == nil:
		s, err = b.delete(before.stored[change.ID][0])
	default:
		s, err = b.update(change, before.stored[change.ID][0])
	}
	if err != nil {
		return err
	}
	switch written, err := b.session.Exec(ctx, s.text, s.args...); {
	case err != nil && change.Before == nil:
		return before.explainInsert(change.ID, err)
	case err != nil:
		return err
	case written > 1:
		return errors.New("the database takes another row's id for the same: give the table a primary key")
	}
	return nil
}

func (c *contents) explainInsert(id string, err error) error {
	for other := range c.stored {
		if strings.EqualFold(id, other) {
			return fmt.Errorf("%w; the table has the rule %q, and may ignore letter case", err, other)
		}
	}
	return err
}

// Holds says whether the table now has every change, on a new connection if the last one was lost.
// Its locks wait for a COMMIT that is under way. A new row cannot be locked, so false still proves nothing.
func (t *Table) Holds(ctx context.Context, changes []Change) (holds bool, err error) {
	err = t.session.Transact(ctx, func() error {
		now, err := t.lockAndRead(ctx, changes)
		holds = err == nil && !slices.ContainsFunc(changes, func(change Change) bool {
			r, _ := now.Find(change.ID)
			return r.Fingerprint() != change.After.Fingerprint()
		})
		return err
	})
	return holds, err
}
