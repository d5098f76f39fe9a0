package sqlsource

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/sql"
)

const (
	leastRecounted = 100    // A new range has this many rows.
	mostKept       = 1000   // A range that has grown beyond this is counted once more, and then begun anew.
	mostRecounted  = 20_000 // A first load is not counted.
)

// recount notices rows that are written below the cursor, whatever the cause. It counts the last rows that were
// passed on again at each poll. Deletes and updates can only lower that count, so a rise means a missed row.
type recount struct {
	begun       bool
	after, upTo cursor.Position // The range excludes after, and includes upTo.
	rows        int
}

// passed extends the range by rows that have been passed on.
func (r *recount) passed(rows int, upTo cursor.Position) {
	r.rows, r.upTo = r.rows+rows, upTo
}

// check reports each rise once. The cursor cannot go back for such rows without repeating those after them.
func (r *recount) check(ctx context.Context, t *table, position cursor.Position, out *poll.Rows) error {
	if !r.begun || !r.upTo.Equal(position) || r.rows > mostRecounted {
		return r.begin(ctx, t, position)
	}
	if position == nil {
		return nil
	}
	expected := r.rows
	if err := r.count(ctx, t); err != nil {
		return err
	}
	if missed := r.rows - expected; missed > 0 {
		out.Missed(missed, fmt.Sprintf("At least %d of the query's rows appeared below the cursor %v, between %s and %s, and were not read. "+
			"Look for ids set by hand, old stamps, a clock that stepped back, or rows that a join or a filter lets in late. "+
			"To read that range again, move the cursor to its start with `sluice cursor set`.", missed, t.names, spell(r.after), spell(r.upTo)))
	}
	emptied := r.after != nil && r.rows < leastRecounted/2 // After a TRUNCATE, new rows are below the range.
	if emptied || r.rows > mostKept {
		return r.begin(ctx, t, position)
	}
	return nil
}

func spell(position cursor.Position) string {
	if position == nil {
		return cursor.Earliest
	}
	return fmt.Sprintf("%s", position)
}

// counted leaves out rows with a NULL. An old one is no fault, since the cursor may have started after it.
func counted(t *table) *statement {
	s := t.rows()
	for _, column := range s.columns[1:] {
		s.where(column + " IS NOT NULL")
	}
	return s
}

func (r *recount) count(ctx context.Context, t *table) error {
	after, err := t.bind(r.after)
	if err != nil {
		return err
	}
	upTo, err := t.bind(r.upTo)
	if err != nil {
		return err
	}
	s := counted(t).after(after).upTo(upTo)
	_, err = t.session.Scan(ctx, s.text("COUNT(*) AS n", ""), s.args, func(row *sql.Row) error {
		_, err := fmt.Sscan(string(row.Columns[0].JSON()), &r.rows)
		return err
	})
	return err
}

func (r *recount) begin(ctx context.Context, t *table, position cursor.Position) error {
	*r = recount{begun: position == nil, upTo: position}
	upTo, err := t.bind(position)
	if err != nil || upTo == nil {
		return err
	}
	last, err := t.positions(ctx, counted(t).upTo(upTo), " DESC", leastRecounted+1)
	if err != nil {
		return err
	}
	r.begun, r.rows = true, min(len(last), leastRecounted)
	if len(last) > leastRecounted {
		r.after = last[leastRecounted]
	}
	return nil
}
