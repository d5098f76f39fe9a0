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
	// connector parses a DSN. Its errors never quote the DSN, which may hold a password.
	connector(dsn string) (driver.Connector, error)
	// attach prepares a new connection.
	attach(ctx context.Context, db *sql.DB, conn *sql.Conn) (link, error)
	// query runs a query in such a way that its values arrive unchanged.
	query(ctx context.Context, conn *sql.Conn, text string, args []any, read func(*sql.Rows) error) error
	// kind says how to write the values of a column.
	kind(databaseType string) Kind
	syntax() Syntax
}

// link holds a dialect's hooks for one connection. Either may be nil.
type link struct {
	abandon func(context.Context) // It stops a cancelled query on the server.
	stale   func() bool           // It says whether the DSN now names another database than the one that is open.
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

// readAll passes rows to read, and then checks rows.Err. Without that, a lost connection looks like the last row.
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
