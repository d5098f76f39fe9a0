// Package sql connects to MySQL, PostgreSQL and SQLite, and converts their values to JSON and back without loss.
package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/poll/dberr"
)

// dialect holds what differs between the databases.
type dialect interface {
	// connector parses a DSN. Its errors never quote the DSN, which may hold a password.
	connector(dsn string) (driver.Connector, error)
	// attach prepares a new connection.
	attach(ctx context.Context, db *sql.DB, conn *sql.Conn) (link, error)
	// query runs a query in such a way that its values arrive unchanged.
	query(ctx context.Context, conn *sql.Conn, text string, args []any, read reader) error
	syntax() Syntax
	catalog() catalog
}

// reader takes the result of a query. Its columns have only a name and a kind.
type reader func(columns []Column, rows result) error

// result steps through rows, as sql.Rows does.
type result interface {
	Next() bool
	Scan(targets ...any) error
}

// link holds a dialect's hooks for one connection. Any may be unset.
type link struct {
	tag string // This comment goes before each query, so that the query can be found on the server.

	abandon func(context.Context) // It stops a cancelled query on the server.
	stale   func() bool           // It says whether the DSN now names another database than the one that is open.

	// interrupt asks the server to stop the running query and keep the connection. The query may run to its end anyway.
	interrupt      func(context.Context)
	wasInterrupted func(error) bool
	// makeRoom says whether a query failed for want of memory, and the server now allows it more.
	makeRoom func(context.Context, error) bool
}

const readsUTF8 = "text is always read as UTF-8"

// unhonoured is the error for a setting in a DSN that would have to be overridden.
func unhonoured(setting, reason, advice string) error {
	return &dberr.Fault{Cause: "dsn sets " + setting + ", but " + reason, Remedy: "remove the setting; " + advice}
}

// Syntax holds the parts of a statement that each database writes differently.
type Syntax struct {
	Quote        string // This character goes around a name.
	IsNull       string
	Now          string
	RowValues    bool   // The comparison (a, b) > (?, ?) can use an index.
	ForUpdate    string // This ends a SELECT that locks its rows. It is empty where a transaction locks the whole database.
	OwnIDs       string // This stands before VALUES, so that an identity column takes the value that it is given.
	begin        string // This begins a transaction that will write.
	clock        string // This query gives the Unix time in milliseconds, and the offset of the database's zone in seconds.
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
func readAll(rows *sql.Rows, kindOf func(databaseType string) Kind, read reader) error {
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	columns := make([]Column, len(types))
	for i, t := range types {
		columns[i] = Column{Name: t.Name(), Kind: kindOf(t.DatabaseTypeName())}
	}
	if err := read(columns, rows); err != nil {
		return err
	}
	return rows.Err()
}
