// Package sqlsource polls SQL databases: a whole query at a time, or the rows after a cursor.
package sqlsource

import (
	"context"
	"database/sql"
	"database/sql/driver"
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
	kind(databaseType string) kind

	syntax() syntax
	// checkWriters gives a Fault if the open writers cannot be seen from this connection.
	checkWriters(ctx context.Context, conn *sql.Conn) error
	// writers gives ways to list the open writers. A drain waits for the list of each in turn.
	writers() []lister
}

// link is what a dialect can do for one connection. Either may be nil.
type link struct {
	abandon func(context.Context) // ends on the server whatever the connection ran when it was cut off
	stale   func() bool           // it works, but no longer leads to the database that its DSN names
}

// syntax is how a database wants the statements of a cursor.
type syntax struct {
	quote       string // around a name
	placeholder string // followed by its number, unless it is empty and they are all a bare ?
	isNull      string
	now         string
	rowValues   bool // (a, b) > (?, ?) uses the index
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
