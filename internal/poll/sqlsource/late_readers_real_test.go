//go:build real

package sqlsource_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// ownServer starts a server whose open transactions are only those of one test.
func ownServer(t *testing.T, kind servers.Database) (admin string) {
	t.Helper()
	server, admin, err := kind.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return admin
}

// stampBeforeWriting does as an ORM: it opens a transaction, takes a stamp, and writes it after a later row has committed.
func stampBeforeWriting(t *testing.T, db *polltest.Database, declared, now string, opening ...string) {
	db.Exec("CREATE TABLE stamped (id INT, at "+declared+")", "INSERT INTO stamped VALUES (0, 20200101)")
	late := db.Session(append(opening, "SET @stamp = "+now)...)
	db.Exec("INSERT INTO stamped VALUES (2, " + now + ")")
	assert.Equal(t, "0 1 2", pollInSteps(t, careful(t, db, "SELECT * FROM stamped", "at", "id"),
		func() { late("INSERT INTO stamped VALUES (1, @stamp)", "COMMIT") }))
}

func limitsOf(t *testing.T, db *polltest.Database, text string, columns ...string) string {
	t.Helper()
	limits, err := careful(t, db, text, columns...).Limits(t.Context())
	require.NoError(t, err)
	return strings.Join(limits, "\n")
}

func TestLateCommitsInMariaDB(t *testing.T) {
	t.Parallel()
	admin := ownServer(t, servers.MariaDB)
	scenario := func(name string, test func(*testing.T, *polltest.Database)) {
		t.Run(name, func(t *testing.T) {
			db := polltest.MySQLAt(t, admin)
			db.Exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME(6) NOT NULL DEFAULT NOW(6))")
			test(t, db)
		})
	}

	scenario("a prepared transaction whose client has left", func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE USER etl", "GRANT SELECT ON t TO etl", "GRANT SELECT ON performance_schema.metadata_locks TO etl")
		db.DSN = strings.Replace(db.DSN, "root@", "etl@", 1)
		db.Pool.SetMaxIdleConns(0)
		client, err := db.Pool.Conn(t.Context())
		require.NoError(t, err)
		for _, statement := range []string{"XA START 'x'", "INSERT INTO t () VALUES ()", "XA END 'x'", "XA PREPARE 'x'"} {
			_, err := client.ExecContext(t.Context(), statement)
			require.NoError(t, err)
		}
		require.NoError(t, client.Close())
		harness.Eventually(t, "the client's locks to go", func() bool {
			return db.Count("SELECT count(*) FROM performance_schema.metadata_locks WHERE object_name = 't'") == 0
		})
		db.Exec("INSERT INTO t () VALUES ()")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"), func() { db.Exec("XA COMMIT 'x'") }))
	})
	scenario("a stamp taken after a read, in milliseconds", func(t *testing.T, db *polltest.Database) {
		stampBeforeWriting(t, db, "BIGINT", "UNIX_TIMESTAMP(NOW(3)) * 1000", "BEGIN", "SELECT * FROM t")
		assert.Contains(t, limitsOf(t, db, "SELECT * FROM stamped", "at", "id"), "events_transactions_current")
	})
	scenario("a statement that waits for a backup's global lock", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO t (id) VALUES (2)") // It stands for a row that got in first, with a later stamp.
		backup := db.Session("FLUSH TABLES WITH READ LOCK")
		await := background(t, db, "INSERT INTO t VALUES (1, NOW(6) - INTERVAL 1 HOUR)", "SELECT count(*) FROM information_schema.processlist WHERE state = 'Waiting for backup lock'")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"), func() { backup("UNLOCK TABLES") }))
		await()
	})
	scenario("another server that answers after the drain", func(t *testing.T, db *polltest.Database) { changeServerAfterLists(t, db, 3) })
	scenario("a replica that is not read-only", func(t *testing.T, db *polltest.Database) {
		host, port, _ := strings.Cut(db.Addr, ":") // It follows itself, which starts the thread that applies changes.
		db.Exec("INSERT INTO t () VALUES ()", fmt.Sprintf("CHANGE MASTER TO master_host = '%s', master_port = %s", host, port), "START SLAVE SQL_THREAD")
		defer db.Exec("STOP SLAVE")
		assertRefused(t, db, "applies the changes of another server")
	})
}

// asNewUser makes the pollers log in as a user who may read t, and has no other grant.
func asNewUser(t *testing.T, db *polltest.Database) {
	role := harness.Unique()
	db.Exec("CREATE USER "+role+" PASSWORD 'hunter2'", "GRANT SELECT ON t TO "+role)
	t.Cleanup(func() { db.Exec("DROP OWNED BY "+role, "DROP ROLE "+role) })
	address, err := url.Parse(db.DSN)
	require.NoError(t, err)
	address.User = url.UserPassword(role, "hunter2")
	db.DSN = address.String()
}

// PostgreSQL gives each transaction of one query string the time at which the string arrived.
func TestTransactionsThatShareOneNowAreAllWaitedFor(t *testing.T) {
	on(t, map[string]func(testing.TB) *polltest.Database{"granted": polltest.Postgres, "ungranted": polltest.Postgres, "pooled": polltest.PgBouncer}, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, at TIMESTAMPTZ NOT NULL DEFAULT now())")
		ungranted := strings.HasSuffix(t.Name(), "ungranted")
		if ungranted {
			asNewUser(t, db)
		}
		assert.Equal(t, ungranted, strings.Contains(limitsOf(t, db, "SELECT * FROM t", "at", "id"), "GRANT pg_read_all_stats TO "))
		holder := db.Session("SELECT pg_advisory_lock(1), pg_advisory_lock(2)")
		await := background(t, db, "BEGIN; SELECT pg_advisory_xact_lock(1); COMMIT; BEGIN; SELECT pg_advisory_xact_lock(2); INSERT INTO t VALUES (1); COMMIT",
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
		db.Exec("INSERT INTO t VALUES (2)")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"),
			func() { holder("SELECT pg_advisory_unlock(1)") }, func() { holder("SELECT pg_advisory_unlock(2)") }))
		await()
	})
}

func TestASessionThatIsNeverIdleDoesNotHoldAPollUpForEver(t *testing.T) {
	on(t, map[string]func(testing.TB) *polltest.Database{"granted": polltest.Postgres, "ungranted": polltest.Postgres}, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, at TIMESTAMPTZ NOT NULL DEFAULT now())", "INSERT INTO t VALUES (1)")
		if strings.HasSuffix(t.Name(), "ungranted") {
			asNewUser(t, db)
		}
		await := background(t, db, "DO $$ BEGIN WHILE EXISTS (SELECT FROM t) LOOP PERFORM pg_sleep(0.3); COMMIT; END LOOP; END $$",
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
		stop := time.AfterFunc(harness.Patience, func() { _, _ = db.Pool.Exec("DELETE FROM t") })
		assert.Equal(t, "1", ids(t, careful(t, db, "SELECT * FROM t", "at", "id")))
		stop.Reset(0)
		await()
	})
}
