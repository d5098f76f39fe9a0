package sql

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/rules/jsonout"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// Row is the current row of a result. The next row overwrites it.
type Row struct {
	JSON    []byte // This is an object, with the columns in their order.
	Columns []Column
	rows    result
	targets []any // These point to Columns, in the form that rows.Scan takes.
}

// Column is a column of a result, with its value in the current row.
type Column struct {
	Name       string
	Kind       Kind
	Value      any    // Use only its type: the driver may reuse the memory after Scan.
	prefix     []byte // This is `{"name":` or `,"name":`.
	row        *[]byte
	start, end int // The value is at row[start:end].
}

func newRow(columns []Column, rows result) (*Row, error) {
	if len(columns) == 0 {
		return nil, &dberr.Fault{Cause: "the query gives no columns", Remedy: "make it a SELECT"}
	}
	r := &Row{rows: rows, Columns: columns}
	seen, separator := map[string]bool{}, byte('{')
	for i := range columns {
		c := &columns[i]
		if seen[c.Name] {
			return nil, &dberr.Fault{Cause: fmt.Sprintf("the query gives two columns named %q", c.Name), Remedy: "rename one with AS"}
		}
		prefix, err := jsonout.Text([]byte{separator}, c.Name)
		if err != nil {
			return nil, fmt.Errorf("the name of column %d: %w", i+1, err)
		}
		prefix = append(prefix, ':')
		c.prefix, c.row = prefix, &r.JSON
		r.targets = append(r.targets, c)
		seen[c.Name], separator = true, ','
	}
	return r, nil
}

// encode writes the current row to r.JSON.
func (r *Row) encode() error {
	r.JSON = r.JSON[:0]
	if err := r.rows.Scan(r.targets...); err != nil {
		if fault, ok := errors.AsType[*dberr.Fault](err); ok {
			return fault
		}
		return err
	}
	r.JSON = append(r.JSON, '}')
	return nil
}

// JSON gives the column's value in the current row.
func (c *Column) JSON() []byte { return (*c.row)[c.start:c.end] }

// Text gives the column's value in the current row as text: NULL is empty, and binary data is its own bytes.
func (c *Column) Text() string {
	written := c.JSON()
	if c.Value == nil {
		return ""
	} else if written[0] != '"' {
		return string(written)
	}
	written = written[1 : len(written)-1]
	if _, isBytes := c.Value.([]byte); isBytes && (c.Kind == KindBinary || c.Kind == KindAny) {
		data, _ := base64.StdEncoding.AppendDecode(nil, written) // Scan has just encoded it.
		return string(data)
	}
	return string(jsonscan.AppendUnescaped(nil, string(written)))
}

// Scan implements sql.Scanner, so that the driver's value is copied only once, straight into the row's JSON.
func (c *Column) Scan(value any) error {
	row := append(*c.row, c.prefix...)
	c.start = len(row)
	row, err := appendValue(row, c.Kind, value)
	if err != nil {
		return &dberr.Fault{Cause: fmt.Sprintf("column %q cannot be written as JSON, since %v", c.Name, err), Remedy: "mend the row, or cast the column to a binary type in the query"}
	}
	*c.row, c.end, c.Value = row, len(row), value
	return nil
}
