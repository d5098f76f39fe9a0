package rulestable

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/jsonscan"
	"github.com/sluice/sluice/internal/sql"
)

// contents is what the job's query and the table hold at one moment.
type contents struct {
	Selected []*Row // These are the rows of the job's query that have an id.
	Nameless []*Row // These are its other rows.

	selected map[string][]*Row
	stored   map[string][]*storedRow
}

// storedRow is a row as the table has it. The query may leave it out, or compute other values from it.
type storedRow struct {
	*Row         // It is read from the rule's own columns and the stamps of deletion.
	cells []cell // They are in the catalog's order.
}

type cell struct {
	text string
	kind sql.Kind
	json json.RawMessage
}

// Find gives a rule as the job's query has it. If the query does not select the rule, it gives the table's row, or nil.
func (c *contents) Find(id string) (_ *Row, selected bool) {
	if rows := c.selected[id]; len(rows) > 0 {
		return rows[0], true
	}
	if rows := c.stored[id]; len(rows) > 0 {
		return rows[0].Row, false
	}
	return nil, false
}

// read matches ids here and not in SQL, where a collation may take "Big" for "big", and MySQL takes "big" for 0.
func (t *Table) read(ctx context.Context) (_ *contents, err error) {
	c := &contents{selected: map[string][]*Row{}, stored: map[string][]*storedRow{}}
	if c.Selected, c.Nameless, err = t.runQuery(ctx); err != nil {
		return nil, err
	}
	for _, r := range c.Selected {
		c.selected[r.ID] = append(c.selected[r.ID], r)
	}
	var names []string
	for _, column := range t.catalog.Columns {
		names = append(names, column.Quoted)
	}
	_, err = t.session.Scan(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+t.catalog.Quoted, nil, func(row *sql.Row) error {
		for name, value := range t.scope {
			if row.Columns[t.places[name]].Text() != value {
				return nil
			}
		}
		r := t.storedRow(row)
		c.stored[r.ID] = append(c.stored[r.ID], r)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", t.Name, err)
	}
	return c, nil
}

func (t *Table) storedRow(row *sql.Row) *storedRow {
	r := &storedRow{cells: make([]cell, len(row.Columns))}
	for i := range row.Columns {
		column := &row.Columns[i]
		r.cells[i] = cell{column.Text(), column.Kind, slices.Clone(column.JSON())}
	}
	object := []byte("{")
	for _, name := range slices.Concat(Columns, t.stamps) {
		if t.has(name) {
			object = append(jsonscan.AppendQuoted(object, t.column(name).Name), ':')
			object = append(jsonscan.AppendQuoted(object, strings.ToValidUTF8(r.cells[t.places[name]].text, "\ufffd")), ',')
		}
	}
	object[len(object)-1] = '}'
	r.Row = t.readRow(object)
	return r
}

// isStamped says whether a stamp of deletion disables the row.
func (t *Table) isStamped(r *storedRow, stamp string) bool {
	object, _ := json.Marshal(map[string]string{"id": "any", t.column(stamp).Name: r.cells[t.places[stamp]].text}) // Texts always encode.
	read := t.readRow(object)
	return !read.Enabled || len(read.Faults) > 0
}
