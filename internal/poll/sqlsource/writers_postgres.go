package sqlsource

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/sql"
)

const (
	postgresName = `concat((extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint, '/', pg_is_in_recovery())`

	postgresOthers       = `a.pid <> pg_backend_pid() AND a.datname = current_database() AND a.usesysid IS NOT NULL`
	postgresTransactions = ` FROM pg_locks l JOIN pg_stat_activity a USING (pid) WHERE l.locktype = 'virtualxid' AND l.granted AND ` + postgresOthers
	postgresDescription  = `format('pid %s (user %s, application "%s")', a.pid, a.usename, a.application_name)`

	// Every transaction counts as a writer, since it can call now() or nextval before its first write.
	postgresOpen     = `SELECT l.virtualtransaction, ` + postgresDescription + postgresTransactions
	postgresPrepared = `SELECT transaction::text, format('the prepared transaction %L', gid) FROM pg_prepared_xacts WHERE database = current_database()`
	// This gives a session's now(), also between two transactions of a query string.
	postgresNow = `coalesce(a.xact_start, CASE WHEN a.state = 'active' AND a.backend_type = 'client backend' THEN a.query_start END)`
	// These are the sessions whose times this user may not see.
	postgresHidden = `SELECT a.pid::text, l.virtualtransaction` + postgresTransactions + ` AND coalesce(a.state, 'disabled') = 'disabled'`

	statsGrant = "GRANT pg_read_all_stats"
	// followHiddenFor limits how long a hidden session is followed into new transactions. It may never be idle.
	followHiddenFor = 10 * time.Second
)

type postgresWriters struct{ server }

func findPostgresWriters(ctx context.Context, session *sql.Session) (writers, error) {
	w := postgresWriters{server{session: session, nameSQL: postgresName}}
	var replica bool
	if err := session.Conn.QueryRowContext(ctx, "SELECT pg_is_in_recovery(), "+w.nameSQL).Scan(&replica, &w.name); err != nil {
		return nil, err
	}
	if replica {
		return nil, unseen("the server is a replica, where the primary's open transactions do not show", "poll the primary")
	}
	return w, nil
}

// confine casts text to a number, since SQL has no other way to fail. The subquery runs once for the statement.
func (w postgresWriters) confine(s *statement) {
	s.where("(SELECT CASE WHEN " + w.nameSQL + " = " + s.bind(w.name) + " THEN '1' ELSE '" + otherServerTag + "' END::int = 1)")
}

// lists has the prepared transactions last. One that is being prepared enters that list before it leaves the other.
func (w postgresWriters) lists(stamped bool) []lister {
	open := w.lister(postgresOpen)
	if stamped { // All the transactions of one query string share a now(), so one that has not begun may have an old one.
		open = together(open, w.sessionsWithOldNow(), w.busyHiddenSessions())
	}
	return []lister{open, w.lister(postgresPrepared)}
}

// sessionsWithOldNow lists the sessions whose now() is earlier than the first call of the lister.
func (w postgresWriters) sessionsWithOldNow() lister {
	var query string
	return func(ctx context.Context) (poll.Writers, error) {
		if query == "" {
			clock, err := w.list(ctx, `SELECT 'now', quote_literal(extract(epoch FROM clock_timestamp()))`)
			if err != nil {
				return nil, err
			}
			query = `SELECT 'session ' || a.pid, ` + postgresDescription + ` FROM pg_stat_activity a WHERE ` + postgresOthers +
				` AND extract(epoch FROM ` + postgresNow + `) <= ` + clock["now"]
		}
		return w.list(ctx, query)
	}
}

// busyHiddenSessions lists each hidden session until it is seen idle, which shows that its query string has ended.
func (w postgresWriters) busyHiddenSessions() lister {
	followed := map[string]string{} // It maps a session to the transaction that it was last followed into.
	firstChange := map[string]time.Time{}
	return func(ctx context.Context) (poll.Writers, error) {
		transactions, err := w.list(ctx, postgresHidden)
		busy := poll.Writers{}
		for pid, transaction := range transactions {
			if previous, seen := followed[pid]; seen && previous != transaction {
				if firstChange[pid].IsZero() {
					firstChange[pid] = time.Now()
				}
				if time.Since(firstChange[pid]) > followHiddenFor {
					continue
				}
			}
			followed[pid] = transaction
			busy["hidden session "+pid] = fmt.Sprintf("pid %s, until it is idle (%s may shorten that)", pid, statsGrant)
		}
		return busy, err
	}
}

func (w postgresWriters) limits(ctx context.Context, stamped bool) ([]string, error) {
	var granted bool
	var user string
	const query = "SELECT pg_has_role('pg_read_all_stats', 'USAGE') AND current_setting('track_activities')::bool, quote_ident(current_user)"
	if err := w.session.Conn.QueryRowContext(ctx, query).Scan(&granted, &user); err != nil || granted || !stamped {
		return nil, err
	}
	return []string{fmt.Sprintf("a row may be missed if another user sends several transactions as one query string, above all one that runs for over %v. "+
		"To close that gap, run %s TO %s, and keep track_activities on", followHiddenFor, statsGrant, user)}, nil
}
