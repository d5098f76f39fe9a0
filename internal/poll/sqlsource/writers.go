package sqlsource

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
)

// lister lists the transactions that may yet commit a row.
type lister func(context.Context, *sql.Conn) (poll.Writers, error)

// listBy takes a query that gives an identity and a description for each writer.
func listBy(query string) lister {
	return func(ctx context.Context, conn *sql.Conn) (poll.Writers, error) {
		writers := poll.Writers{}
		rows, err := conn.QueryContext(ctx, query)
		return writers, readAll(rows, err, func(rows *sql.Rows) error {
			for rows.Next() {
				var id, name string
				if err := rows.Scan(&id, &name); err != nil {
					return err
				}
				writers[id] = name
			}
			return nil
		})
	}
}

func unseen(cause, remedy string) error {
	return &dberr.Fault{
		Cause:  cause + ", so a row that commits late would be skipped",
		Remedy: remedy + ", or set cursor.delay to more than the longest transaction takes",
		Unsafe: true,
	}
}

func (postgresDialect) checkWriters(ctx context.Context, conn *sql.Conn) error {
	var replica bool
	if err := conn.QueryRowContext(ctx, "SELECT pg_is_in_recovery()").Scan(&replica); err != nil || !replica {
		return err
	}
	return unseen("the server is a replica, where the primary's open transactions do not show", "poll the primary")
}

// writers takes every transaction for a writer, since now() and nextval come before the first write. One that is
// prepared leaves the first list only after it has entered the second.
func (postgresDialect) writers() []lister {
	return []lister{
		listBy(`SELECT l.virtualtransaction, format('pid %s (user %s, application "%s")', l.pid, a.usename, a.application_name)
			FROM pg_locks l JOIN pg_stat_activity a USING (pid)
			WHERE l.locktype = 'virtualxid' AND l.pid <> pg_backend_pid() AND a.datname = current_database() AND a.usesysid IS NOT NULL`),
		listBy(`SELECT transaction::text, format('the prepared transaction %L', gid) FROM pg_prepared_xacts WHERE database = current_database()`),
	}
}

func (mysqlDialect) checkWriters(ctx context.Context, conn *sql.Conn) error {
	var readOnly, storageReadOnly, account string
	err := conn.QueryRowContext(ctx, "SELECT @@global.read_only, @@global.innodb_read_only, CURRENT_USER()").Scan(&readOnly, &storageReadOnly, &account)
	if err != nil {
		return err
	}
	isOn := func(setting string) bool { return setting != "0" && setting != "OFF" }
	if isOn(readOnly) || isOn(storageReadOnly) {
		return unseen("the server is read-only, as a replica is, where the primary's open transactions do not show", "poll the primary")
	}
	const tableDenied, noSuchTable = 1142, 1146
	_, err = listMySQLWriters(ctx, conn)
	switch refusal, _ := errors.AsType[*mysql.MySQLError](err); {
	case refusal != nil && refusal.Number == tableDenied:
		at := max(strings.LastIndexByte(account, '@'), 0)
		grantee := quoteWith("'", account[:at]) + "@" + quoteWith("'", strings.TrimPrefix(account[at:], "@"))
		return unseen("this user may not see open transactions", fmt.Sprintf("run GRANT SELECT ON performance_schema.metadata_locks TO %s", grantee))
	case refusal != nil && refusal.Number == noSuchTable:
		return unseen("the server has no performance_schema.metadata_locks to show open transactions", "use MySQL 5.7 or MariaDB 10.5.2 or later")
	}
	return err
}

// writers lists twice, since XA PREPARE and a backup's global lock each swap one lock for another.
func (mysqlDialect) writers() []lister { return []lister{listMySQLWriters, listMySQLWriters} }

// listMySQLWriters also asks for the query's own lock. With the instrument off, the table is empty and says nothing.
func listMySQLWriters(ctx context.Context, conn *sql.Conn) (poll.Writers, error) {
	const own = "own"
	writers, err := listBy(`SELECT CONCAT_WS('/', object_instance_begin, owner_thread_id, owner_event_id),
			IF(object_schema = 'performance_schema' AND object_name = 'metadata_locks', '`+own+`',
				CONCAT_WS(' ', 'thread_id', owner_thread_id, 'of performance_schema.threads, on', COALESCE(CONCAT(object_schema, '.', object_name), 'the global lock')))
		FROM performance_schema.metadata_locks
		WHERE lock_type LIKE 'SHARED_WRITE%' OR object_type = 'GLOBAL' AND lock_status = 'PENDING'
			OR object_schema = 'performance_schema' AND object_name = 'metadata_locks'`)(ctx, conn)
	listed := len(writers)
	maps.DeleteFunc(writers, func(_, name string) bool { return name == own })
	if err == nil && len(writers) == listed {
		return nil, unseen("the server does not record metadata locks",
			"start it with performance_schema=ON and performance_schema_instrument='wait/lock/metadata/sql/mdl=ON'")
	}
	return writers, err
}

func (sqliteDialect) checkWriters(_ context.Context, conn *sql.Conn) error {
	return conn.Raw(func(raw any) error {
		if readOnly, err := raw.(sqliteConn).IsReadOnly("main"); err != nil || !readOnly {
			return err
		}
		return unseen("the file is open read-only, and an open transaction shows only to those who may write", "allow writing (nothing is written)")
	})
}

// writers takes the one write lock for an instant.
func (sqliteDialect) writers() []lister {
	return []lister{func(ctx context.Context, conn *sql.Conn) (poll.Writers, error) {
		_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE; ROLLBACK")
		if refusal, ok := errors.AsType[*sqlite.Error](err); ok && refusal.Code()&0xff == sqlitelib.SQLITE_BUSY {
			return poll.Writers{"writer": "the holder of the file's write lock"}, nil
		}
		return nil, err
	}}
}
