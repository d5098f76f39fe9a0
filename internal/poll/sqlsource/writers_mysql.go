package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/sql"
)

const (
	mysqlName = "CONCAT_WS('/', @@hostname, @@port, @@global.server_id, @@global.read_only)"

	// This list also has a transaction that has run no statement yet, and so holds no lock.
	mysqlTransactions = `SELECT CONCAT_WS('/', 'transaction', thread_id, event_id) AS id, CONCAT('thread_id ', thread_id, ' of performance_schema.threads') AS description
		FROM performance_schema.events_transactions_current WHERE state = 'ACTIVE' AND autocommit = 'NO' AND COALESCE(xa_state, 'ACTIVE') = 'ACTIVE'`
	// Group replication has channels on its only primary too.
	mysqlAppliers = `SELECT COUNT(*) FROM performance_schema.replication_applier_status WHERE service_state = 'ON' AND channel_name NOT LIKE 'group_replication%'`
)

var errTableDenied, errNoSuchTable = &mysql.MySQLError{Number: 1142}, &mysql.MySQLError{Number: 1146}

type mysqlWriters struct {
	server
	account, version string
}

func findMySQLWriters(ctx context.Context, session *sql.Session) (writers, error) {
	w := mysqlWriters{server: server{session: session, nameSQL: mysqlName}}
	var readOnly, storageReadOnly string
	err := session.Conn.QueryRowContext(ctx, "SELECT @@global.read_only, @@global.innodb_read_only, CURRENT_USER(), @@version, "+w.nameSQL).
		Scan(&readOnly, &storageReadOnly, &w.account, &w.version, &w.name)
	if err != nil {
		return nil, err
	}
	if isOn(readOnly) || isOn(storageReadOnly) {
		return nil, unseen("the server is read-only, as a replica is, where the primary's open transactions do not show", "poll the primary")
	}
	_, err = w.lockHolders(false)(ctx)
	switch {
	case errors.Is(err, errTableDenied):
		return nil, unseen("this user may not see open transactions", "run "+w.grant("metadata_locks"))
	case errors.Is(err, errNoSuchTable):
		return nil, unseen("the server has no performance_schema.metadata_locks to show open transactions", "use MySQL 5.7 or MariaDB 10.5.2 or later")
	case err != nil:
		return nil, err
	}
	return w, w.refuseWritersElsewhere(ctx)
}

func isOn(setting string) bool { return setting != "0" && setting != "OFF" }

func (w mysqlWriters) isMariaDB() bool { return strings.Contains(w.version, "MariaDB") }

func (w mysqlWriters) grant(table string) string {
	at := max(strings.LastIndexByte(w.account, '@'), 0)
	user, host := w.account[:at], strings.TrimPrefix(w.account[at:], "@")
	return fmt.Sprintf("GRANT SELECT ON performance_schema.%s TO %s@%s", table, sql.QuoteWith("'", user), sql.QuoteWith("'", host))
}

// refuseWritersElsewhere finds a replica that is not read-only, and a cluster with several primaries.
func (w mysqlWriters) refuseWritersElsewhere(ctx context.Context) error {
	shown := map[string]string{}
	for _, query := range []string{
		"SHOW GLOBAL STATUS WHERE variable_name IN ('Slave_running', 'Slaves_running', 'wsrep_cluster_size')",
		"SHOW GLOBAL VARIABLES LIKE 'group_replication_single_primary_mode'",
	} {
		var name, value string
		if err := eachRow(ctx, w.session, query, []any{&name, &value}, func() error { shown[strings.ToLower(name)] = value; return nil }); err != nil {
			return err
		}
	}
	appliers, _, err := w.countAppliers(ctx)
	if err != nil {
		return err
	}
	count := func(name string) int {
		n, _ := strconv.Atoi(shown[name]) // A server without the feature has no such status.
		return n
	}
	replica := appliers > 0 || count("slaves_running") > 0 || shown["slave_running"] == "ON"
	if replica || count("wsrep_cluster_size") > 1 || shown["group_replication_single_primary_mode"] == "OFF" {
		return unseen("the server applies the changes of another server, whose open transactions do not show", "poll a lone primary")
	}
	return nil
}

// countAppliers counts the threads that apply another server's changes. MariaDB shows them in its status instead.
func (w mysqlWriters) countAppliers(ctx context.Context) (count int, denied bool, err error) {
	if w.isMariaDB() {
		return 0, false, nil
	}
	err = w.session.Conn.QueryRowContext(ctx, mysqlAppliers).Scan(&count)
	if errors.Is(err, errTableDenied) {
		return 0, true, nil
	}
	return count, false, err
}

// confine overflows a number, since SQL has no other way to fail. The error quotes the expression.
func (w mysqlWriters) confine(s *statement) {
	s.where("~0 + LENGTH(IF(" + w.nameSQL + " = " + s.bind(w.name) + ", '', '" + otherServerTag + "')) > 0")
}

// lists has the locks twice. One list could miss a writer, since XA PREPARE and a backup's lock each swap one lock for another.
func (w mysqlWriters) lists(stamped bool) []lister {
	first := w.lockHolders(stamped)
	if stamped {
		first = together(first, w.transactionsIfGranted)
	}
	lists := []lister{first, w.lockHolders(false)}
	if w.isMariaDB() || strings.HasPrefix(w.version, "5.") { // These drop a prepared transaction's locks when its client leaves.
		lists = append(lists, w.prepared)
	}
	return lists
}

// lockHolders also selects its own lock. If that is missing, the server records no locks, and the list is not valid.
func (w mysqlWriters) lockHolders(readersToo bool) lister {
	const own, isOwn = "own", "object_schema = 'performance_schema' AND object_name = 'metadata_locks'"
	counted := "lock_type LIKE 'SHARED_WRITE%' OR object_type = 'GLOBAL' AND lock_status = 'PENDING'"
	if readersToo {
		counted += " OR lock_type = 'SHARED_READ'"
	}
	query := `SELECT CONCAT_WS('/', object_instance_begin, owner_thread_id, owner_event_id) AS id,
			IF(` + isOwn + `, '` + own + `', CONCAT_WS(' ', 'thread_id', owner_thread_id, 'of performance_schema.threads, on',
				COALESCE(CONCAT(object_schema, '.', object_name), 'the global lock'))) AS description
		FROM performance_schema.metadata_locks WHERE ` + counted + " OR " + isOwn
	return func(ctx context.Context) (poll.Writers, error) {
		found, err := w.list(ctx, query)
		listed := len(found)
		maps.DeleteFunc(found, func(_, description string) bool { return description == own })
		if err == nil && len(found) == listed {
			return nil, unseen("the server does not record metadata locks",
				"start it with performance_schema=ON and performance_schema_instrument='wait/lock/metadata/sql/mdl=ON'")
		}
		return found, err
	}
}

// transactionsIfGranted lists nothing for a user who has only the grant on locks. limits reports that.
func (w mysqlWriters) transactionsIfGranted(ctx context.Context) (poll.Writers, error) {
	found, err := w.list(ctx, mysqlTransactions)
	if errors.Is(err, errTableDenied) {
		return nil, nil
	}
	return found, err
}

// prepared cannot check where it runs, but a proxy sends only a SELECT to a replica.
func (w mysqlWriters) prepared(ctx context.Context) (poll.Writers, error) {
	found := poll.Writers{}
	var format, globalLength, branchLength int64
	var data string
	err := eachRow(ctx, w.session, "XA RECOVER", []any{&format, &globalLength, &branchLength, &data}, func() error {
		found[fmt.Sprint(format, globalLength, " ", data)] = fmt.Sprintf("the prepared transaction %q, which XA RECOVER lists", data)
		return nil
	})
	return found, err
}

func (w mysqlWriters) limits(ctx context.Context, stamped bool) (limits []string, err error) {
	_, denied, err := w.countAppliers(ctx)
	if err != nil {
		return nil, err
	}
	if denied {
		limits = append(limits, "rows may be missed if this server is a replica that is not read-only. To have that checked, run "+w.grant("replication_applier_status"))
	}
	if !stamped {
		return limits, nil
	}
	var recorded int // A server that records transactions has a row for each session that has run one.
	err = w.session.Conn.QueryRowContext(ctx, "SELECT COUNT(*) FROM performance_schema.events_transactions_current").Scan(&recorded)
	if err != nil && !errors.Is(err, errTableDenied) {
		return nil, err
	}
	if recorded == 0 {
		limits = append(limits, "a row may be missed if its stamp is taken after BEGIN, but over half a second before the transaction first uses a table. To close that gap, run "+
			w.grant("events_transactions_current")+", and have the server's transaction instrument and that consumer on")
	}
	return limits, nil
}
