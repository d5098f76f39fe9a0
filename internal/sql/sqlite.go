package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"github.com/sluice/sluice/internal/poll/dberr"
)

type sqliteDialect struct{}

// columnDescriber is a method of the driver's connection that database/sql does not offer.
type columnDescriber interface {
	ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
}

func (sqliteDialect) connector(dsn string) (driver.Connector, error) {
	path, query, _ := strings.Cut(dsn, "?")
	params, err := url.ParseQuery(query)
	if err != nil || path == "" {
		return nil, dberr.BadAddress("dsn", "the path of a file, or file:path?option=value")
	}
	if !strings.HasPrefix(path, "file:") {
		path = "file:" + strings.NewReplacer("%", "%25", "#", "%23", "//", "/").Replace(path)
	}
	if !params.Has("mode") {
		params.Set("mode", "rw") // Otherwise a mistyped path would create an empty database.
	}
	params.Set("_busy_timeout", "1000") // This wait is short, because it cannot be cancelled.
	params.Del("_inttotime")
	params.Del("_texttotime")
	return sqlite.NewConnector(path + "?" + params.Encode())
}

// attach remembers which file is open. If a new file replaces it, the connection would keep reading the old one.
func (sqliteDialect) attach(ctx context.Context, _ *sql.DB, conn *sql.Conn) (link, error) {
	var path string
	if err := conn.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&path); err != nil || path == "" {
		return link{}, err
	}
	opened, err := os.Stat(path)
	return link{stale: func() bool {
		current, err := os.Stat(path)
		return err != nil || !os.SameFile(opened, current)
	}}, err
}

// query hides the declared type of date columns behind a unary plus. Otherwise the driver would parse their
// text as a time, and the original format would be lost.
func (d sqliteDialect) query(ctx context.Context, conn *sql.Conn, text string, args []any, read reader) error {
	columns, err := sqliteColumns(conn, text)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(columns, isParsedByDriver) {
		inner, outer := make([]string, len(columns)), make([]string, len(columns))
		for i, column := range columns {
			inner[i] = fmt.Sprintf("c%d", i)
			outer[i] = inner[i] + " AS " + QuoteWith(`"`, column.Name)
			if isParsedByDriver(column) {
				outer[i] = "+" + outer[i]
			}
		}
		text = fmt.Sprintf("WITH sluice_verbatim(%s) AS (\n%s\n) SELECT %s FROM sluice_verbatim", strings.Join(inner, ", "), text, strings.Join(outer, ", "))
	}
	rows, err := conn.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	return readAll(rows, d.kind, read)
}

func sqliteColumns(conn *sql.Conn, query string) (columns []sqlite.ColumnInfo, err error) {
	err = conn.Raw(func(raw any) error {
		columns, err = raw.(columnDescriber).ColumnInfo(query)
		return err
	})
	return columns, err
}

func isParsedByDriver(column sqlite.ColumnInfo) bool {
	return slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP"}, strings.ToUpper(column.DeclType))
}

func (sqliteDialect) syntax() Syntax {
	return Syntax{Quote: `"`, numberPrefix: "?", IsNull: "IS NULL", RowValues: true, begin: "BEGIN IMMEDIATE"}
}

// kind is nearly always KindAny, because in SQLite each value has its own type, whatever its column declares.
func (sqliteDialect) kind(databaseType string) Kind {
	if databaseType == "BLOB" {
		return KindBinary
	}
	return KindAny
}
