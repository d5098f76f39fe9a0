package sql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Table is a table as the database's catalog describes it.
type Table struct {
	Name    string // This is its schema and name, for messages.
	Quoted  string // This is the same for statements.
	Columns []TableColumn
	// NoRollback says what the table is, such as "a view", if a transaction that writes it cannot surely be undone.
	NoRollback string
}

// TableColumn is a column of a Table.
type TableColumn struct {
	Name, Quoted  string
	Type, Default string // They are as the catalog spells them. Never put them in a statement.
	Nullable      bool
	InKey         bool // It is part of the primary key.
}

var (
	textType   = regexp.MustCompile(`(?i)char|text|clob|^enum\b`)
	numberType = regexp.MustCompile(`(?i)^((tiny|small|medium|big)?int(eger)?|bit|bool(ean)?|decimal|numeric)\b`)
)

// HoldsText says whether the column's type is a kind of text, or a choice among texts.
func (c *TableColumn) HoldsText() bool { return textType.MatchString(c.Type) }

// HoldsNumber says whether the column takes 0 and 1 as numbers, as a boolean and a bit do too.
func (c *TableColumn) HoldsNumber() bool { return numberType.MatchString(c.Type) }

// catalog holds a dialect's queries about tables.
type catalog struct {
	// tables takes a name and a schema, and finds them in any letter case. An empty schema stands for those that a
	// statement would search. It gives the schema, the name and Table.NoRollback.
	tables string
	// columns takes a table's exact name and schema. It gives each column's name, type, default, and as 0 or 1 whether
	// it is nullable and in the primary key.
	columns string
}

// FindTable looks a table up by a name as a user types it: rules, etl.rules or "ETL"."my rules". Of tables that differ
// only in letter case, it takes the one that is spelled as typed. Call it only inside Use.
func (s *Session) FindTable(ctx context.Context, typed string) (*Table, error) {
	schema, name, err := splitTableName(typed)
	if err != nil {
		return nil, err
	}
	queries := s.dialect.catalog()
	found, err := s.texts(ctx, queries.tables, name, schema)
	if err != nil {
		return nil, fmt.Errorf("cannot look up the table %s: %w", typed, err)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no table %s, or this login has no grant on it", typed)
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(t []string) bool { return t[1] != name || schema != "" && t[0] != schema })
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("several tables are named %s in some letter case: spell it as the database does", typed)
	}
	schema, name = found[0][0], found[0][1]
	quote := func(name string) string { return QuoteWith(s.Syntax.Quote, name) }
	table := &Table{Name: schema + "." + name, Quoted: quote(schema) + "." + quote(name), NoRollback: found[0][2]}
	columns, err := s.texts(ctx, queries.columns, name, schema)
	if err != nil {
		return nil, fmt.Errorf("cannot look up the columns of %s: %w", table.Name, err)
	}
	for _, c := range columns {
		table.Columns = append(table.Columns, TableColumn{Name: c[0], Quoted: quote(c[0]), Type: c[1], Default: c[2], Nullable: c[3] == "1", InKey: c[4] == "1"})
	}
	return table, nil
}

const namePart = "(\"(?:[^\"]|\"\")+\"|`(?:[^`]|``)+`|[^.\"`]+)"

var tableName = regexp.MustCompile(`^(?:` + namePart + `\.)?` + namePart + `$`)

func splitTableName(typed string) (schema, name string, _ error) {
	parts := tableName.FindStringSubmatch(typed)
	if parts == nil {
		return "", "", fmt.Errorf("%q is not the name of a table: write table or schema.table, with double quotes around a part that holds a dot", typed)
	}
	return unquote(parts[1]), unquote(parts[2]), nil
}

func unquote(name string) string {
	if name == "" || name[0] != '"' && name[0] != '`' {
		return name
	}
	quote := name[:1]
	return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
}

// texts gives the result of a query with each value as text.
func (s *Session) texts(ctx context.Context, query string, args ...any) (rows [][]string, err error) {
	_, err = s.Scan(ctx, query, args, func(row *Row) error {
		values := make([]string, len(row.Columns))
		for i := range values {
			values[i] = row.Columns[i].Text()
		}
		rows = append(rows, values)
		return nil
	})
	return rows, err
}
