package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/sql"
)

// lister lists the transactions that may still commit a row.
type lister func(context.Context, *sql.Session) (poll.Writers, error)

// writersOf says how to find the open writers of each database.
var writersOf = map[string]struct {
	check func(context.Context, *sql.Session) error // It gives a Fault if the session cannot see the writers.
	lists []lister                                  // A poll waits for the writers of each list in turn.
}{
	// A transaction that is being prepared enters the second list before it leaves the first, so none is missed.
	sql.Postgres: {checkPostgres, []lister{listBy(postgresOpen), listBy(postgresPrepared)}},
	// One list could miss a writer, since XA PREPARE and a backup's global lock each swap one lock for another.
	sql.MySQL:  {checkMySQL, []lister{listMySQLWriters, listMySQLWriters}},
	sql.SQLite: {checkSQLite, []lister{listSQLiteWriter}},
}

// listBy makes a lister from a query that gives an id and a description for each writer.
func listBy(query string) lister {
	return func(ctx context.Context, session *sql.Session) (poll.Writers, error) {
		rows, err := session.Conn.QueryContext(ctx, query)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		writers := poll.Writers{}
		for rows.Next() {
			var id, name string
			if err := rows.Scan(&id, &name); err != nil {
				return nil, err
			}
			writers[id] = name
		}
		return writers, rows.Err()
	}
}

func unseen(cause, remedy string) error {
	return &dberr.Fault{
		Cause:  cause + ", so a row that commits late would be skipped",
		Remedy: remedy + ", or set cursor.delay to more than the longest transaction takes",
		Unsafe: true,
	}
}

func checkPostgres(ctx context.Context, session *sql.Session) error {
	var replica bool
	if err := session.Conn.QueryRowContext(ctx, "SELECT pg_is_in_recovery()").Scan(&replica); err != nil || !replica {
		return err
	}
	return unseen("the server is a replica, where the primary's open transactions do not show", "poll the primary")
}

// In PostgreSQL every transaction counts as a writer, since it can call now() or nextval before its first write.
const (
	postgresOpen = `SELECT l.virtualtransaction, format('pid %s (user %s, application "%s")', l.pid, a.usename, a.application_name)
			FROM pg_locks l JOIN pg_stat_activity a USING (pid)
			WHERE l.locktype = 'virtualxid' AND l.pid <> pg_backend_pid() AND a.datname = current_database() AND a.usesysid IS NOT NULL`
	postgresPrepared = `SELECT transaction::text, format('the prepared transaction %L', gid) FROM pg_prepared_xacts WHERE database = current_database()`
)

func checkMySQL(ctx context.Context, session *sql.Session) error {
	var readOnly, storageReadOnly, account string
	err := session.Conn.QueryRowContext(ctx, "SELECT @@global.read_only, @@global.innodb_read_only, CURRENT_USER()").Scan(&readOnly, &storageReadOnly, &account)
	if err != nil {
		return err
	}
	isOn := func(setting string) bool { return setting != "0" && setting != "OFF" }
	if isOn(readOnly) || isOn(storageReadOnly) {
		return unseen("the server is read-only, as a replica is, where the primary's open transactions do not show", "poll the primary")
	}
	const tableDenied, noSuchTable = 1142, 1146
	_, err = listMySQLWriters(ctx, session)
	driverErr, _ := errors.AsType[*mysql.MySQLError](err)
	switch {
	case driverErr != nil && driverErr.Number == tableDenied:
		at := max(strings.LastIndexByte(account, '@'), 0)
		grantee := sql.QuoteWith("'", account[:at]) + "@" + sql.QuoteWith("'", strings.TrimPrefix(account[at:], "@"))
		return unseen("this user may not see open transactions", fmt.Sprintf("run GRANT SELECT ON performance_schema.metadata_locks TO %s", grantee))
	case driverErr != nil && driverErr.Number == noSuchTable:
		return unseen("the server has no performance_schema.metadata_locks to show open transactions", "use MySQL 5.7 or MariaDB 10.5.2 or later")
	}
	return err
}

// listMySQLWriters also selects its own lock. If that is missing, the server records no locks, and the list is not valid.
func listMySQLWriters(ctx context.Context, session *sql.Session) (poll.Writers, error) {
	const own = "own"
	writers, err := listBy(`SELECT CONCAT_WS('/', object_instance_begin, owner_thread_id, owner_event_id),
			IF(object_schema = 'performance_schema' AND object_name = 'metadata_locks', '`+own+`',
				CONCAT_WS(' ', 'thread_id', owner_thread_id, 'of performance_schema.threads, on', COALESCE(CONCAT(object_schema, '.', object_name), 'the global lock')))
		FROM performance_schema.metadata_locks
		WHERE lock_type LIKE 'SHARED_WRITE%' OR object_type = 'GLOBAL' AND lock_status = 'PENDING'
			OR object_schema = 'performance_schema' AND object_name = 'metadata_locks'`)(ctx, session)
	listed := len(writers)
	maps.DeleteFunc(writers, func(_, name string) bool { return name == own })
	if err == nil && len(writers) == listed {
		return nil, unseen("the server does not record metadata locks",
			"start it with performance_schema=ON and performance_schema_instrument='wait/lock/metadata/sql/mdl=ON'")
	}
	return writers, err
}

func checkSQLite(_ context.Context, session *sql.Session) error {
	return session.Conn.Raw(func(raw any) error {
		file := raw.(interface{ IsReadOnly(string) (bool, error) })
		if readOnly, err := file.IsReadOnly("main"); err != nil || !readOnly {
			return err
		}
		return unseen("the file is open read-only, and an open transaction shows only to those who may write", "allow writing (nothing is written)")
	})
}

// listSQLiteWriter takes the file's only write lock for an instant. If the lock is busy, a writer is open.
func listSQLiteWriter(ctx context.Context, session *sql.Session) (poll.Writers, error) {
	_, err := session.Conn.ExecContext(ctx, "BEGIN IMMEDIATE; ROLLBACK")
	if driverErr, ok := errors.AsType[*sqlite.Error](err); ok && driverErr.Code()&0xff == sqlitelib.SQLITE_BUSY {
		return poll.Writers{"writer": "the holder of the file's write lock"}, nil
	}
	return nil, err
}
