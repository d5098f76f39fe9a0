// Package polltest holds the databases and the probes that the tests of the poll inputs share.
package polltest

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers pgx
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // registers sqlite

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// Database is an empty database that lasts as long as a test.
type Database struct {
	Driver, DSN string // for sql_poll
	Name, Addr  string
	Pool        *sql.DB

	t testing.TB
}

// SQLite makes a database in a file.
func SQLite(t testing.TB) *Database {
	path := filepath.Join(t.TempDir(), "test.db")
	d := &Database{Driver: "sqlite", DSN: path, Pool: open(t, "sqlite", path+"?_busy_timeout=10000&_synchronous=off"), t: t}
	d.Exec("PRAGMA journal_mode = WAL")
	return d
}

// MySQL makes a database on the shared server.
func MySQL(t testing.TB) *Database { return MySQLAt(t, harness.Env(t, servers.MySQL.Variable)) }

// MariaDB makes a database on the shared server.
func MariaDB(t testing.TB) *Database { return MySQLAt(t, harness.Env(t, servers.MariaDB.Variable)) }

// MySQLAt makes a database on the server of an administrator's DSN.
func MySQLAt(t testing.TB, adminDSN string) *Database {
	conf, err := mysql.ParseDSN(adminDSN)
	require.NoError(t, err)
	conf.DBName = create(t, open(t, "mysql", adminDSN), "")
	return &Database{Driver: "mysql", DSN: conf.FormatDSN(), Name: conf.DBName, Addr: conf.Addr, Pool: open(t, "mysql", conf.FormatDSN()), t: t}
}

// Postgres makes a database on the shared server.
func Postgres(t testing.TB) *Database {
	return PostgresAt(t, harness.Env(t, servers.PostgreSQL.Variable))
}

// PgBouncer makes a database on the shared PostgreSQL. Its DSN leads through PgBouncer, and its Pool does not.
func PgBouncer(t testing.TB) *Database {
	return Postgres(t).Through(harness.Env(t, servers.PgBouncerVariable))
}

// Through gives the same database with a DSN that leads to another address, such as a pooler's.
func (d *Database) Through(addr string) *Database {
	other := *d
	other.DSN, other.Addr = strings.Replace(d.DSN, d.Addr, addr, 1), addr
	return &other
}

// Client gives the same PostgreSQL database with a Pool that goes the way of its DSN.
func (d *Database) Client() *Database {
	other := *d
	other.Pool = open(d.t, "pgx", d.DSN+"&default_query_exec_mode=exec")
	return &other
}

// PostgresAt makes a database on the server of an administrator's URL.
func PostgresAt(t testing.TB, adminURL string) *Database {
	address, err := url.Parse(adminURL)
	require.NoError(t, err)
	name := create(t, open(t, "pgx", adminURL), " WITH (FORCE)")
	address.Path = name
	return &Database{Driver: "postgres", DSN: address.String(), Name: name, Addr: address.Host, Pool: open(t, "pgx", address.String()), t: t}
}

func open(t testing.TB, driver, dsn string) *sql.DB {
	pool, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

func create(t testing.TB, admin *sql.DB, dropOptions string) string {
	name := harness.Unique()
	_, err := admin.Exec("CREATE DATABASE " + name)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = admin.Exec("DROP DATABASE " + name + dropOptions) })
	return name
}

// Exec runs statements, each in a transaction of its own.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		_, err := d.Pool.Exec(statement)
		require.NoError(d.t, err, statement)
	}
}

// Count runs a query that gives one number.
func (d *Database) Count(query string) (n int) {
	d.t.Helper()
	require.NoError(d.t, d.Pool.QueryRow(query).Scan(&n), query)
	return n
}

// Session runs statements on one connection, and gives a function that runs more on it.
func (d *Database) Session(statements ...string) func(statements ...string) {
	d.t.Helper()
	conn, err := d.Pool.Conn(context.Background())
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close() })
	exec := func(statements ...string) {
		d.t.Helper()
		for _, statement := range statements {
			_, err := conn.ExecContext(context.Background(), statement)
			require.NoError(d.t, err, statement)
		}
	}
	exec(statements...)
	return exec
}

// Pick gives the text that suits the database.
func (d *Database) Pick(mysql, postgres, sqlite string) string {
	return map[string]string{"mysql": mysql, "postgres": postgres, "sqlite": sqlite}[d.Driver]
}

// Numbers gives a table expression whose column n counts from 1 to count, for any of the databases.
func Numbers(count int) string {
	const digits = "(SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL " +
		"SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "1", "(SELECT 0) one"
	for scale := 1; scale < count; scale *= 10 {
		sum += fmt.Sprintf(" + %d * d%d.d", scale, scale)
		from += fmt.Sprintf(", %s d%d", digits, scale)
	}
	return fmt.Sprintf("(SELECT n FROM (SELECT %s AS n FROM %s) counted WHERE n <= %d) numbers", sum, from, count)
}

// RowsExamined gives the server's own count of the rows that have been read from a table. PostgreSQL adds those
// of a connection when it closes, at the latest.
func (d *Database) RowsExamined(table string) int {
	d.t.Helper()
	return d.Count(fmt.Sprintf(d.Pick(
		"SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = DATABASE() AND object_name = '%s'",
		"SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)::bigint FROM pg_stat_user_tables t WHERE relname = '%s'",
		""), table))
}
