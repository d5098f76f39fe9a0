// Package sql connects to MySQL, PostgreSQL and SQLite, and converts their values to JSON and back without loss.
package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strconv"
	"strings"
)

// dialect holds what differs between the databases.
type dialect interface {
	// connector never gives an error that quotes the DSN.
	connector(dsn string) (driver.Connector, error)
	// attach prepares a new connection.
	attach(ctx context.Context, db *sql.DB, conn *sql.Conn) (link, error)
	// query runs a query in such a way that its values arrive unchanged.
	query(ctx context.Context, conn *sql.Conn, text string, args []any, read func(*sql.Rows) error) error
	// kind says how to write the values of a column.
	kind(databaseType string) Kind
	syntax() Syntax
}

// link is what a dialect can do for one connection. Either may be nil.
type link struct {
	abandon func(context.Context) // ends on the server whatever the connection ran when it was cut off
	stale   func() bool           // it works, but no longer leads to the database that its DSN names
}

// Syntax holds the parts of a statement that each database writes differently.
type Syntax struct {
	Quote        string // This character goes around a name.
	IsNull       string
	Now          string
	RowValues    bool   // The comparison (a, b) > (?, ?) can use an index.
	numberPrefix string // It is empty if placeholders have no numbers.
}

// Placeholder gives the placeholder for the n-th argument of a statement, counted from 1.
func (s Syntax) Placeholder(n int) string {
	if s.numberPrefix == "" {
		return "?"
	}
	return s.numberPrefix + strconv.Itoa(n)
}

// QuoteWith puts a name between quotes, and doubles any such quote inside it.
func QuoteWith(quote, name string) string {
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// The names of the databases.
const (
	MySQL    = "mysql"
	Postgres = "postgres"
	SQLite   = "sqlite"
)

var dialects = map[string]dialect{MySQL: mysqlDialect{}, Postgres: postgresDialect{}, SQLite: sqliteDialect{}}

// readAll hands rows to read. A connection that dies in mid-result ends Next as if all were well: only Err tells.
func readAll(rows *sql.Rows, err error, read func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}
