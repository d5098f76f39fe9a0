package sqlsource

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

// table treats the user's query as a table sorted by the cursor. Each poll describes it again, as types may change.
type table struct {
	session *sql.Session
	blank   statement
	names   cursor.Columns // These are the cursor's columns, as the query spells them.
	kinds   []sql.Kind
	writers writers // It is nil if the cursor has a fixed delay.
}

func describe(ctx context.Context, q *Query, args []any, columns cursor.Columns) (*table, error) {
	t := &table{session: q.session, blank: statement{Syntax: q.session.Syntax, query: q.text, args: args}}
	all, err := t.session.Scan(ctx, t.blank.text("*", "LIMIT 0"), args, nil)
	if err != nil {
		return nil, err
	}
	places, err := columns.Find(namesOf(all))
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		found := all[place]
		if !found.Kind.ComparesAsSorted() {
			return nil, &dberr.Fault{
				Cause:  fmt.Sprintf("the cursor column %q has a type that does not compare as it sorts", found.Name),
				Remedy: "use a number, a time or text",
			}
		}
		t.names, t.kinds = append(t.names, found.Name), append(t.kinds, found.Kind)
		t.blank.columns = append(t.blank.columns, sql.QuoteWith(t.blank.Quote, found.Name))
	}
	return t, nil
}

func namesOf(columns []sql.Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

func (t *table) rows() *statement {
	s := t.blank
	if t.writers != nil {
		t.writers.confine(&s)
	}
	return &s
}

// bind converts a position from JSON to arguments for the driver.
func (t *table) bind(position cursor.Position) (values []any, err error) {
	if position != nil && len(position) != len(t.names) {
		return nil, &dberr.Fault{Cause: fmt.Sprintf("the cursor has %d values for the columns %v", len(position), t.names), Remedy: "give one for each"}
	}
	for i, written := range position {
		value, err := sql.BindValue(t.kinds[i], written)
		if err != nil {
			return nil, &dberr.Fault{Cause: fmt.Sprintf("the cursor's value for %q is not %v", t.names[i], err), Remedy: "correct cursor.start, or use `sluice cursor set`"}
		}
		values = append(values, value)
	}
	return values, nil
}

// positions gives the cursor values of a statement's first rows, in the cursor's order or with " DESC" against it.
func (t *table) positions(ctx context.Context, s *statement, direction string, limit int) (positions []cursor.Position, err error) {
	_, err = t.session.Scan(ctx, s.text(s.list(""), fmt.Sprintf("ORDER BY %s LIMIT %d", s.list(direction), limit)), s.args, func(row *sql.Row) error {
		var position cursor.Position
		for i := range row.Columns {
			if err := t.usable(i, &row.Columns[i]); err != nil {
				return err
			}
			position = append(position, slices.Clone(row.Columns[i].JSON()))
		}
		positions = append(positions, position)
		return nil
	})
	return positions, err
}

// greatest gives the greatest position among a statement's rows, or nil if it has none.
func (t *table) greatest(ctx context.Context, s *statement) (cursor.Position, error) {
	positions, err := t.positions(ctx, s, " DESC", 1)
	if len(positions) == 0 {
		return nil, err
	}
	return positions[0], err
}

// refuseCoarse fails if the first of several cursor columns holds days or minutes. In a text column only a value shows
// that, so it looks at the upper bound too, unless that is nil.
func (t *table) refuseCoarse(upperBound cursor.Position) error {
	coarse := t.kinds[0].IsDate()
	if upperBound != nil {
		s, ok := readStamp(t.kinds[0], upperBound[0])
		coarse = coarse || ok && s.coarse
	}
	if !coarse || len(t.names) == 1 {
		return nil
	}
	return &dberr.Fault{
		Cause:  fmt.Sprintf("the cursor column %q is coarser than a second, so a later row with the same value and a lower %s would be skipped", t.names[0], t.names[1]),
		Remedy: "begin cursor.columns with a time that has seconds, or with an id that only grows",
		Unsafe: true,
	}
}

// usable fails if the value of the i-th cursor column could not be bound in the next query.
func (t *table) usable(i int, c *sql.Column) error {
	_, isBinary := c.Value.([]byte)
	switch {
	case c.Value == nil:
		return nullFault(t.names[i : i+1])
	case t.kinds[i] == sql.KindAny && isBinary, t.kinds[i] == sql.KindBinary && !isBinary:
		return &dberr.Fault{
			Cause:  fmt.Sprintf("the cursor column %q holds a blob without being declared BLOB, or the reverse", t.names[i]),
			Remedy: "declare the column as what it holds",
		}
	}
	return nil
}

// refuseNullFirst fails if the first cursor column holds a NULL. No comparison matches such a row, so it would be skipped.
func (t *table) refuseNullFirst(ctx context.Context) error {
	s := t.rows()
	return t.refuse(ctx, s.withNull(s.columns[:1]), "LIMIT 1", nullFault(t.names[:1]))
}

// refuseNullBeside fails if a row equals bound in the first cursor column and has NULL in a later one.
// The comparison with bound would skip that row. Other rows with such a NULL appear in a page, and fail there.
func (t *table) refuseNullBeside(ctx context.Context, bound []any) error {
	if len(bound) < 2 {
		return nil
	}
	s := t.rows()
	return t.refuse(ctx, s.at(bound[:1]).withNull(s.columns[1:]), "LIMIT 1", nullFault(t.names[1:]))
}

// refuseTwinOf fails if two rows have these cursor values. The second may have been written after the first was read.
func (t *table) refuseTwinOf(ctx context.Context, values []any) error {
	if values == nil {
		return nil
	}
	return t.refuse(ctx, t.rows().at(values), "LIMIT 1 OFFSET 1", t.twinFault())
}

// refuseTwinsIn fails if a page has two cursor values that differ as JSON but are equal in SQL, such as "a" and "A".
func (t *table) refuseTwinsIn(ctx context.Context, after, last []any) error {
	if !slices.ContainsFunc(t.kinds, func(k sql.Kind) bool { return !k.SpelledUniquely() }) {
		return nil
	}
	s := t.rows().after(after).upTo(last)
	return t.refuse(ctx, s, "GROUP BY "+s.list("")+" HAVING COUNT(*) > 1 LIMIT 1", t.twinFault())
}

// refuse gives fault if the statement finds a row.
func (t *table) refuse(ctx context.Context, s *statement, tail string, fault error) error {
	_, err := t.session.Scan(ctx, s.text("1", tail), s.args, func(*sql.Row) error { return fault })
	return err
}

func nullFault(columns cursor.Columns) error {
	return &dberr.Fault{
		Cause:  fmt.Sprintf("a row has NULL in the cursor's %v, and the cursor cannot pass it without skipping it", columns),
		Remedy: "give such rows a value, or leave them out of the query with IS NOT NULL",
	}
}

func (t *table) twinFault() error {
	return &dberr.Fault{
		Cause:  fmt.Sprintf("the cursor %v is not unique: two rows have the same values, and one could be skipped", t.names),
		Remedy: "add the primary key to cursor.columns",
	}
}
