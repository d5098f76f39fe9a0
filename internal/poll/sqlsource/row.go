package sqlsource

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/rules/jsonout"
)

// encoder writes each row of a result as a JSON object, with the columns in their order.
type encoder struct {
	rows    *sql.Rows
	columns []column
	targets []any // the columns, as Scan wants them
	row     []byte
}

// column is a sql.Scanner, so that it gets the driver's own value and copies it only into the row.
type column struct {
	name       string
	kind       kind
	prefix     []byte // `{"name":` or `,"name":`
	row        *[]byte
	start, end int // of its value in the row
	value      any // as the driver gave it; only its type may be used after Scan
}

func newEncoder(d dialect, rows *sql.Rows) (*encoder, error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	if len(types) == 0 {
		return nil, &dberr.Fault{Cause: "the query gives no columns", Remedy: "make it a SELECT"}
	}
	e := &encoder{rows: rows, columns: make([]column, len(types))}
	seen, separator := map[string]bool{}, byte('{')
	for i, t := range types {
		if seen[t.Name()] {
			return nil, &dberr.Fault{Cause: fmt.Sprintf("the query gives two columns named %q", t.Name()), Remedy: "rename one with AS"}
		}
		prefix, err := jsonout.Text([]byte{separator}, t.Name())
		if err != nil {
			return nil, fmt.Errorf("the name of column %d: %w", i+1, err)
		}
		e.columns[i] = column{name: t.Name(), kind: d.kind(t.DatabaseTypeName()), prefix: append(prefix, ':'), row: &e.row}
		e.targets = append(e.targets, &e.columns[i])
		seen[t.Name()], separator = true, ','
	}
	return e, nil
}

// encode gives the current row, which is valid until the next call.
func (e *encoder) encode() ([]byte, error) {
	e.row = e.row[:0]
	if err := e.rows.Scan(e.targets...); err != nil {
		if fault, ok := errors.AsType[*dberr.Fault](err); ok {
			return nil, fault
		}
		return nil, err
	}
	e.row = append(e.row, '}')
	return e.row, nil
}

// written gives the column's value in the current row, as JSON.
func (c *column) written() []byte { return (*c.row)[c.start:c.end] }

func (c *column) Scan(value any) error {
	row := append(*c.row, c.prefix...)
	c.start = len(row)
	row, err := appendValue(row, c.kind, value)
	if err != nil {
		return &dberr.Fault{Cause: fmt.Sprintf("column %q cannot be written as JSON, since %v", c.name, err), Remedy: "mend the row, or cast the column to a binary type in the query"}
	}
	*c.row, c.end, c.value = row, len(row), value
	return nil
}
