package rulestable

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
)

// statement is SQL with its values. Only names from the catalog go into its text.
type statement struct {
	syntax sql.Syntax
	text   string
	args   []any
}

func (t *Table) newStatement() *statement { return &statement{syntax: t.session.Syntax} }

// bind adds a value, and gives its placeholder.
func (s *statement) bind(value any) string {
	s.args = append(s.args, value)
	return s.syntax.Placeholder(len(s.args))
}

// insert sets each of the rule's own columns that the table has, since a column's default may not be the engine's.
func (b binder) insert(change Change) *statement {
	values := map[string]any{}
	for _, name := range change.otherColumns() {
		values[name] = TextOf(change.After.Unread[name])
	}
	for name, value := range b.scope {
		values[name] = value
	}
	for _, name := range Columns {
		if b.has(name) {
			values[name] = b.value(change.After, name)
		}
	}
	s := b.newStatement()
	var names, placeholders []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		names, placeholders = append(names, b.column(name).Quoted), append(placeholders, s.bind(values[name]))
	}
	s.text = fmt.Sprintf("INSERT INTO %s (%s) %s VALUES (%s)", b.catalog.Quoted, strings.Join(names, ", "), s.syntax.OwnIDs, strings.Join(placeholders, ", "))
	return s
}

// update sets only the columns that differ. To enable a rule, it also clears the stamps of its deletion.
func (b binder) update(change Change, stored *storedRow) (*statement, error) {
	s := b.newStatement()
	var assignments []string
	set := func(name string, value any) {
		assignments = append(assignments, b.column(name).Quoted+" = "+s.bind(value))
	}
	for _, name := range change.Columns() {
		if b.has(name) {
			set(name, b.value(change.After, name))
		}
	}
	for _, stamp := range b.stamps {
		if change.After.Enabled && b.isStamped(stored, stamp) {
			set(stamp, b.noStamp(stamp))
		}
	}
	if len(assignments) == 0 {
		return nil, fmt.Errorf("%s has no column that would enable it", b.Name)
	}
	condition, err := b.identify(s, stored)
	s.text = "UPDATE " + b.catalog.Quoted + " SET " + strings.Join(assignments, ", ") + " WHERE " + condition
	return s, err
}

func (t *Table) delete(stored *storedRow) (*statement, error) {
	s := t.newStatement()
	condition, err := t.identify(s, stored)
	s.text = "DELETE FROM " + t.catalog.Quoted + " WHERE " + condition
	return s, err
}

// lock gives the query that locks rows.
func (t *Table) lock(rows []*storedRow) (*statement, error) {
	s := t.newStatement()
	conditions := make([]string, len(rows))
	for i, stored := range rows {
		condition, err := t.identify(s, stored)
		if err != nil {
			return nil, err
		}
		conditions[i] = "(" + condition + ")"
	}
	s.text = "SELECT 1 AS locked FROM " + t.catalog.Quoted + " WHERE " + strings.Join(conditions, " OR ") + " " + s.syntax.ForUpdate
	return s, nil
}

// identify gives the condition that finds a row: by its primary key or, where there is none, by its id and the scope.
func (t *Table) identify(s *statement, stored *storedRow) (string, error) {
	hasKey := slices.ContainsFunc(t.catalog.Columns, func(c sql.TableColumn) bool { return c.InKey })
	var terms []string
	for i, column := range t.catalog.Columns {
		name := strings.ToLower(column.Name)
		if _, inScope := t.scope[name]; !column.InKey && (hasKey || name != "id" && !inScope) {
			continue
		}
		value, err := sql.BindValue(stored.cells[i].kind, stored.cells[i].json)
		if err != nil {
			return "", fmt.Errorf("the row of rule %q cannot be addressed, since its %s is not %w", stored.ID, column.Name, err)
		}
		terms = append(terms, column.Quoted+" = "+s.bind(value))
	}
	return strings.Join(terms, " AND "), nil
}
