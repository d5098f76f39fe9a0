//go:build real

package sqlsource_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// background starts a statement that will block, and waits until a query finds it doing so.
func background(t *testing.T, db *polltest.Database, statement, blocked string) (await func()) {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := db.Pool.Exec(statement)
		ended <- err
	}()
	harness.Eventually(t, "the statement to block", func() bool { return db.Count(blocked) > 0 })
	return func() { require.NoError(t, <-ended) }
}

// Each case has a writer take the earlier stamp or id and commit after a later row has. A MySQL drain waits for
// the whole server's writers, so that other tests could hide a hole: these take turns on a server of their own.
func TestLateCommitsInMySQL(t *testing.T) {
	t.Parallel()
	admin := ownServer(t, servers.MySQL)
	scenario := func(name string, test func(*testing.T, *polltest.Database)) {
		t.Run(name, func(t *testing.T) {
			db := polltest.MySQLAt(t, admin)
			db.Exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME(6) NOT NULL DEFAULT NOW(6))", "CREATE TABLE u LIKE t")
			test(t, db)
		})
	}
	inState := func(state string) string {
		return fmt.Sprintf("SELECT count(*) FROM performance_schema.processlist WHERE state = '%s'", state)
	}

	scenario("an open transaction, and a hole from a rollback", func(t *testing.T, db *polltest.Database) {
		late := db.Session("BEGIN", "INSERT INTO t () VALUES ()")
		db.Session("BEGIN", "INSERT INTO t () VALUES ()", "ROLLBACK", "INSERT INTO t () VALUES ()")
		reader := db.Session("BEGIN", "SELECT * FROM t") // A reader does not delay a cursor on ids.
		defer reader("COMMIT")
		assert.Equal(t, "1 3", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"), func() { late("COMMIT") }))
	})
	scenario("a stamp taken after a read, with only the grant on locks", func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE USER locks", "GRANT SELECT ON * TO locks", "GRANT SELECT ON performance_schema.metadata_locks TO locks")
		db.DSN = strings.Replace(db.DSN, "root@", "locks@", 1)
		stampBeforeWriting(t, db, "DATETIME(6)", "NOW(6)", "BEGIN", "SELECT * FROM u")
		limits := limitsOf(t, db, "SELECT * FROM stamped", "at", "id")
		assert.Contains(t, limits, "GRANT SELECT ON performance_schema.events_transactions_current TO 'locks'@'%'")
		assert.Contains(t, limits, "GRANT SELECT ON performance_schema.replication_applier_status TO 'locks'@'%'")
		assert.Contains(t, limits, "at has no time zone")
	})
	scenario("a stamp taken before any statement", func(t *testing.T, db *polltest.Database) {
		stampBeforeWriting(t, db, "TIMESTAMP(6)", "NOW(6)", "BEGIN")
		assert.NotContains(t, limitsOf(t, db, "SELECT * FROM stamped", "at", "id"), "GRANT")
	})
	scenario("another server that answers after the drain", func(t *testing.T, db *polltest.Database) { changeServerAfterLists(t, db, 2) })
	scenario("a replica that is not read-only", func(t *testing.T, db *polltest.Database) {
		host, port, _ := strings.Cut(db.Addr, ":") // It follows itself, which starts the thread that applies changes.
		db.Exec("INSERT INTO t () VALUES ()", fmt.Sprintf("CHANGE REPLICATION SOURCE TO source_host = '%s', source_port = %s, source_auto_position = 0", host, port), "START REPLICA SQL_THREAD")
		defer db.Exec("STOP REPLICA")
		assertRefused(t, db, "applies the changes of another server")
	})
	scenario("an update that waits for a row lock", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO t VALUES (1, '2020-01-01')")
		holder := db.Session("BEGIN", "SELECT * FROM t WHERE id = 1 FOR SHARE")
		await := background(t, db, "UPDATE t SET at = NOW(6) WHERE id = 1", "SELECT count(*) FROM performance_schema.data_lock_waits")
		db.Exec("INSERT INTO t (id) VALUES (2)")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t WHERE at > '2021-01-01'", "at", "id"), func() { holder("COMMIT") }))
		await()
	})
	scenario("a statement that is slow before its first write", func(t *testing.T, db *polltest.Database) {
		holder := db.Session("DO GET_LOCK('slow', 0)")
		await := background(t, db, "INSERT INTO t SELECT 1, NOW(6) FROM DUAL WHERE GET_LOCK('slow', 600)", inState("User lock"))
		db.Exec("INSERT INTO t (id) VALUES (2)")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"), func() { holder("DO RELEASE_LOCK('slow')") }))
		await()
	})
	scenario("a statement that waits for a table lock, under a join view", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO u (id) VALUES (1)", "CREATE TABLE names SELECT 1 AS id UNION SELECT 2", "CREATE VIEW v AS SELECT t.* FROM t JOIN names USING (id)")
		holder := db.Session("LOCK TABLES u WRITE")
		await := background(t, db, "INSERT INTO t SELECT id, NOW(6) FROM u", inState("Waiting for table metadata lock"))
		db.Exec("INSERT INTO t (id) VALUES (2)")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM v", "at", "id"), func() { holder("UNLOCK TABLES") }))
		await()
	})
	scenario("a transaction that is prepared during the drain", func(t *testing.T, db *polltest.Database) {
		late := db.Session("XA START 'x'", "INSERT INTO t () VALUES ()")
		db.Exec("INSERT INTO t () VALUES ()")
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"),
			func() { late("XA END 'x'", "XA PREPARE 'x'") }, func() { late("XA COMMIT 'x'") }))
	})
	scenario("a statement that waits for a backup's global lock", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO t (id) VALUES (2)") // It stands for a row that got in first, with a later stamp.
		holder, backup := db.Session("DO GET_LOCK('backup', 0)"), db.Session("FLUSH TABLES WITH READ LOCK")
		await := background(t, db, "INSERT INTO t SELECT 1, NOW(6) - INTERVAL 1 HOUR FROM DUAL WHERE GET_LOCK('backup', 600)", inState("Waiting for global read lock"))
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"),
			func() { backup("UNLOCK TABLES") }, func() { holder("DO RELEASE_LOCK('backup')") }))
		await()
	})
	scenario("a user without the grant", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO t () VALUES ()", "CREATE USER etl IDENTIFIED BY 'hunter2'", "GRANT SELECT ON t TO etl")
		const grant = "GRANT SELECT ON performance_schema.metadata_locks TO 'etl'@'%'"
		db.DSN = strings.Replace(db.DSN, "root@", "etl:hunter2@", 1)
		assertRefused(t, db, grant)
		db.Exec(grant)
		assert.NoError(t, careful(t, db, "SELECT * FROM t", "id").Check(t.Context()))

		db.DSN = strings.Replace(db.DSN, "hunter2", "hunter3", 1)
		err := failure(t, query(t, db, "SELECT 1"))
		assert.ErrorContains(t, err, "Access denied")
		assert.NotContains(t, err.Error(), "hunter")
	})
	scenario("the instrument turned off", func(t *testing.T, db *polltest.Database) {
		const turn = "UPDATE performance_schema.setup_instruments SET enabled = '%s' WHERE name = 'wait/lock/metadata/sql/mdl'"
		db.Exec("INSERT INTO t () VALUES ()", fmt.Sprintf(turn, "NO"))
		defer db.Exec(fmt.Sprintf(turn, "YES"))
		assertRefused(t, db, "does not record metadata locks")
	})
	scenario("a read-only server", func(t *testing.T, db *polltest.Database) {
		db.Exec("INSERT INTO t () VALUES ()", "SET GLOBAL read_only = ON")
		assertRefused(t, db, "poll the primary")
	})
}

func TestLateCommitsInPostgres(t *testing.T) {
	t.Parallel()
	scenario := func(name string, test func(*testing.T, *polltest.Database)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := polltest.Postgres(t)
			db.Exec("CREATE TABLE t (id SERIAL PRIMARY KEY, at TIMESTAMPTZ NOT NULL DEFAULT now())")
			asNewUser(t, db)
			test(t, db)
		})
	}
	const insert = "INSERT INTO t DEFAULT VALUES"

	scenario("an open transaction, and a hole from a rollback", func(t *testing.T, db *polltest.Database) {
		late := db.Session("BEGIN", insert)
		db.Session("BEGIN", insert, "ROLLBACK", insert)
		assert.Equal(t, "1 3", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"), func() { late("COMMIT") }))
	})
	scenario("a transaction that has its time but has not written", func(t *testing.T, db *polltest.Database) {
		late := db.Session("BEGIN")
		db.Exec(insert)
		assert.Equal(t, "2 1", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"), func() { late(insert, "COMMIT") }))
	})
	scenario("a transaction that has its id but has not written", func(t *testing.T, db *polltest.Database) {
		late := db.Session("BEGIN", "SELECT nextval('t_id_seq')")
		db.Exec(insert)
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"), func() { late("INSERT INTO t VALUES (currval('t_id_seq'))", "COMMIT") }))
	})
	scenario("a transaction that is prepared during the drain", func(t *testing.T, db *polltest.Database) {
		late := db.Session("BEGIN", insert)
		db.Exec(insert)
		assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "id"),
			func() { late("PREPARE TRANSACTION '" + db.Name + "'") }, func() { late("COMMIT PREPARED '" + db.Name + "'") }))
	})
}

func TestAPostgresReplicaIsRefused(t *testing.T) {
	t.Parallel()
	server, admin, err := servers.PostgreSQL.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	db := polltest.PostgresAt(t, admin)
	db.Exec("CREATE TABLE t AS SELECT 1 AS id")
	var dir string
	require.NoError(t, db.Pool.QueryRow("SHOW data_directory").Scan(&dir))
	db.Exec("CHECKPOINT")
	server.Kill()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "standby.signal"), nil, 0o666))
	require.NoError(t, os.Chmod(filepath.Join(dir, "standby.signal"), 0o666))
	require.NoError(t, server.Start())
	assertRefused(t, db, "the server is a replica")
}

func TestARowFromTheFutureWaitsAndHidesNoOther(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, at "+db.Pick("TIMESTAMP(6)", "TIMESTAMPTZ", "")+")",
			fmt.Sprintf("INSERT INTO t VALUES (1, '%s')", time.Now().AddDate(1, 0, 0).Format(time.DateOnly)))
		reader := hasty(t, db, "SELECT * FROM t", "at", "id")
		assert.Empty(t, read(t, reader))
		db.Exec("INSERT INTO t VALUES (2, CURRENT_TIMESTAMP(6))")
		assert.Equal(t, "2", ids(t, reader))
	})
}

func TestATimeWithoutAZoneIsFirstJudgedByTheDatabasesZone(t *testing.T) {
	t.Parallel()
	mysql, postgres := polltest.MySQLAt(t, ownServer(t, servers.MySQL)), polltest.Postgres(t)
	for _, hours := range []int{8, -5} {
		mysql.Exec(fmt.Sprintf("SET GLOBAL time_zone = '%+03d:00'", hours))
		postgres.Exec(fmt.Sprintf("ALTER DATABASE %s SET timezone = %d", postgres.Name, hours))
		for _, db := range []*polltest.Database{mysql, postgres} {
			write := localTable(db, time.Duration(hours)*time.Hour)
			write(1, 0)
			write(2, time.Hour)
			assert.Equal(t, "1", ids(t, hasty(t, db, "SELECT * FROM t", "at", "id")), "%s at %+d", db.Driver, hours)
		}
	}
}
