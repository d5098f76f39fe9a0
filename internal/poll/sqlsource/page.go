package sqlsource

import (
	"bytes"
	"context"
	"strconv"

	"github.com/sluice/sluice/internal/sql"
)

const (
	firstPageRows = 500  // The first page is small, since the size of a row is not known yet.
	maxPageRows   = 4000 // MySQL scans the whole table when a page is about a tenth of it or more.
	pageBytes     = 4 << 20
	largeRowBytes = pageBytes / 64 // From this size on, one more query costs less than reading a row again.
)

// page holds the rows of one query. They are passed on only after it has ended, so that a full pipeline never keeps
// a transaction or a lock open.
type page struct {
	limit int
	data  []byte
	ends  []int
	full  bool // The page reached its limit, so more rows may follow.
	// lastIsUnique says that the database was asked for a twin of the last row, and has none.
	lastIsUnique bool
}

func (p *page) row(i int) []byte {
	if i == 0 {
		return p.data[:p.ends[0]]
	}
	return p.data[p.ends[i-1]:p.ends[i]]
}

// safeRows counts the rows that may be passed on. The last row of a full page is read again with the next page,
// where the row after it shows whether its cursor values are unique, unless that is known already.
func (p *page) safeRows() int {
	if p.full && !p.lastIsUnique {
		return len(p.ends) - 1
	}
	return len(p.ends)
}

// read fills the page with the first rows after one position and up to another.
func (p *page) read(ctx context.Context, t *table, after, upperBound []any, progress func()) error {
	p.data, p.ends, p.full, p.lastIsUnique = p.data[:0], p.ends[:0], false, false
	var places []int
	var key, previous []byte
	s := t.rows().after(after).upTo(upperBound)
	_, err := t.session.Scan(ctx, s.text("*", "ORDER BY "+s.list("")+" LIMIT "+strconv.Itoa(p.limit)), s.args, func(row *sql.Row) (err error) {
		progress()
		if p.full { // The rows are larger than the limit allowed for.
			return sql.ErrEnough
		}
		if places == nil {
			if places, err = t.names.Find(namesOf(row.Columns)); err != nil {
				return err
			}
		}
		key, previous = previous[:0], key
		for i, place := range places {
			if err := t.usable(i, &row.Columns[place]); err != nil {
				return err
			}
			key = append(append(key, row.Columns[place].JSON()...), ',')
		}
		if bytes.Equal(key, previous) {
			return t.twinFault()
		}
		p.data = append(p.data, row.JSON...)
		p.ends = append(p.ends, len(p.data))
		p.full = len(p.ends) == p.limit || len(p.ends) > 1 && len(p.data) > 2*pageBytes
		return nil
	})
	if err != nil || !p.full {
		return err
	}
	last, rowBytes := p.row(len(p.ends)-1), len(p.data)/len(p.ends)
	if len(p.ends) < p.limit { // The rows have grown, so the last says more about the next than the mean does.
		rowBytes = max(rowBytes, len(last))
	}
	p.limit = max(2, min(maxPageRows, pageBytes/rowBytes))
	if len(last) >= largeRowBytes {
		err = refuseTwinOfRow(ctx, t, last)
		p.lastIsUnique = err == nil
	}
	return err
}

func refuseTwinOfRow(ctx context.Context, t *table, row []byte) error {
	position, err := t.names.After(row)
	if err != nil {
		return err
	}
	values, err := t.bind(position)
	if err != nil {
		return err
	}
	return t.refuseTwinOf(ctx, values)
}
