//go:build real

package rulescmd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

var (
	mysqlServers = map[string]func(testing.TB) *polltest.Database{"mysql": polltest.MySQL, "mariadb": polltest.MariaDB}
	allServers   = map[string]func(testing.TB) *polltest.Database{
		"mysql": polltest.MySQL, "mariadb": polltest.MariaDB, "postgres": polltest.Postgres, "pgbouncer": polltest.PgBouncer,
	}
)

func init() {
	for name, create := range allServers {
		databases[name] = create
	}
}

const raiseBig = "- {id: big, source_topic: events, filter: this.amount > 901, target_topic: alerts}"

func TestWhatMySQLWouldAlterInSilenceIsRefused(t *testing.T) {
	on(t, mysqlServers, func(t *testing.T, db *polltest.Database) {
		db.DSN += "?sql_mode=%27%27"
		m := teamOn(t, db, "SELECT * FROM rules",
			"CREATE TABLE rules (id VARCHAR(4), filter VARCHAR(20) CHARSET latin1, priority TINYINT, owner VARCHAR(3)) COLLATE utf8mb4_general_ci",
			"INSERT INTO rules (id) VALUES ('big'), ('BIG')", "CREATE TABLE old (id INT) ENGINE = MyISAM")
		charsetCause := `the database stored its filter as "key == \"??\""`
		if !strings.Contains(m.rows("SELECT VERSION()")[0], "MariaDB") { // MySQL itself refuses such a bound value.
			charsetCause = "latin1"
		}
		for rule, cause := range map[string]string{
			"{id: a, filter: this.amount > 900000000000}": "the database cut its filter from 26 to 20 characters",
			`{id: a, filter: key == "上海"}`:                charsetCause,
			"{id: a, priority: 1000}":                     `the database stored its priority as "127"`,
			"{id: a, owner: alice}":                       "the database cut its owner from 5 to 3 characters",
			"{id: longer}":                                "did not keep the row under this id",
			"{id: big, priority: 1}":                      "takes another row's id for the same",
		} {
			m.refuses(cause, m.yaml("- {id: ok}", "- "+rule), "--force")
		}
		m.refuses("old is a MyISAM table", m.yaml("- {id: 1}"), "--force", "--table", "old")
	})
}

func TestAnIDThatDiffersOnlyInCaseOverwritesNothing(t *testing.T) {
	on(t, mysqlServers, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules)
		m.refuses(`the table has the rule "big", and may ignore letter case`, m.yaml("- {id: BIG}"))
	})
}

func TestALoginThatMayWriteIsGivenApartAndNeverShown(t *testing.T) {
	on(t, map[string]func(testing.TB) *polltest.Database{"mysql": polltest.MySQL, "postgres": polltest.Postgres}, func(t *testing.T, db *polltest.Database) {
		user, admin := harness.Unique(), db.DSN
		db.Exec(rulesTable, twoRules, "CREATE USER "+user+db.Pick(" IDENTIFIED BY", " PASSWORD", "")+" 'hunter2'", "GRANT SELECT, UPDATE ON rules TO "+user)
		t.Cleanup(func() { db.Exec("REVOKE ALL ON rules FROM "+user, "DROP USER "+user) })
		db.DSN = strings.Replace(admin, db.Pick("root@", "postgres@", ""), user+":hunter2@", 1)
		m := teamOn(t, db, "SELECT * FROM rules")
		path := m.yaml(raiseBig, "- {id: new}")
		for dsn, cause := range map[string]string{
			db.DSN: "denied", strings.Replace(db.DSN, db.Name, "missing", 1): "cannot connect", "jdbc:x://u:hunter2@h": "dsn cannot be read",
		} {
			require.NotContains(t, m.refuses(cause, path, "--dsn", dsn), "hunter2")
		}
		m.apply(path, "--dry-run")
		m.apply(path, "--dsn", admin)
		m.expectFilters("big|this.amount > 901", clicksAsIs, "new|NULL")
	})
}

// applyUntilBlocked starts apply, and waits until a statement of it waits for a lock. The function gives its outcome.
func (m *team) applyUntilBlocked(statement, path string, flags ...string) func() (string, int) {
	var out string
	var code int
	done := make(chan struct{})
	go func() {
		defer close(done)
		out, code = m.write("apply", path, flags...)
	}()
	harness.Eventually(m.t, "apply to wait in "+statement, func() bool {
		return m.Count(m.Pick(
			"SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Execute' AND info LIKE '/* sluice%"+statement+"%'",
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%"+statement+"%'", "")) > 0
	})
	return func() (string, int) {
		<-done
		return out, code
	}
}

func (m *team) proxy() (_ *proxy.Proxy, dsn string) {
	p, err := proxy.TCP(m.Addr)
	require.NoError(m.t, err)
	m.t.Cleanup(p.Close)
	return p, m.Through(p.Addr()).DSN
}

func TestAnEditThatCommitsWhileApplyRunsIsKept(t *testing.T) {
	on(t, allServers, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules)
		other := db.Session("BEGIN", "UPDATE rules SET filter = 'false' WHERE id = 'big'")
		outcome := m.applyUntilBlocked("FOR UPDATE", m.yaml(raiseBig))
		other("COMMIT")
		out, code := outcome()
		require.Equal(t, 1, code)
		require.Contains(t, out, "while this command ran")
		m.expectFilters("big|false", clicksAsIs)
	})
}

func TestALostConnectionLeavesTheTableAsItWas(t *testing.T) {
	on(t, allServers, func(t *testing.T, db *polltest.Database) {
		m := teamOn(t, db, "SELECT * FROM rules", rulesTable, twoRules)
		p, dsn := m.proxy()
		other := db.Session("BEGIN", "INSERT INTO rules (id) VALUES ('new')")
		outcome := m.applyUntilBlocked("INSERT", m.yaml(raiseBig, "- {id: new}"), "--dsn", dsn)
		p.Cut()
		out, code := outcome()
		other("ROLLBACK")
		require.Equal(t, 1, code)
		require.Regexp(t, `rule "new" cannot be written to .*: the connection was lost.*\nNothing was written`, out)
		m.expect("SELECT id, filter FROM rules ORDER BY id FOR UPDATE", bigAsIs, clicksAsIs)
	})
}

// A deferred trigger runs during the COMMIT, so it can hold that up or refuse it.
func teamWithCommitTrigger(t *testing.T, body string) *team {
	t.Parallel()
	return teamOn(t, polltest.Postgres(t), "SELECT * FROM rules", rulesTable, twoRules,
		"CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN "+body+"; RETURN NULL; END$$",
		"CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON rules INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late()")
}

// waitForLock outlasts the cancel request that the driver sends when it loses a connection.
const waitForLock = "BEGIN PERFORM pg_advisory_xact_lock(1); EXCEPTION WHEN query_canceled THEN PERFORM pg_advisory_xact_lock(1); END"

func TestALostReplyToCommitIsLookedInto(t *testing.T) {
	m := teamWithCommitTrigger(t, waitForLock)
	p, dsn := m.proxy()
	other := m.Session("SELECT pg_advisory_lock(1)")
	outcome := m.applyUntilBlocked("COMMIT", m.yaml(raiseBig), "--dsn", dsn)
	p.Cut()
	harness.Eventually(t, "apply to wait for its own commit", func() bool {
		return m.Count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 2
	})
	other("SELECT pg_advisory_unlock(1)")
	out, code := outcome()
	require.Zero(t, code, out)
	require.Contains(t, out, "a new connection finds every change in the table")
	m.expectFilters("big|this.amount > 901", clicksAsIs)
}

func TestALostReplyToCommitWithNoWayToLookIsAnUnknownOutcome(t *testing.T) {
	m := teamWithCommitTrigger(t, waitForLock)
	p, dsn := m.proxy()
	other := m.Session("SELECT pg_advisory_lock(1)")
	outcome := m.applyUntilBlocked("COMMIT", m.yaml(raiseBig), "--dsn", dsn)
	p.Down()
	out, code := outcome()
	other("SELECT pg_advisory_unlock(1)")
	require.Equal(t, 1, code)
	require.Contains(t, out, "The outcome is unknown")
	require.NotContains(t, out, "Nothing was written")
}

func TestARefusedCommitIsNoUnknownOutcome(t *testing.T) {
	m := teamWithCommitTrigger(t, "RAISE 'frozen'")
	require.Contains(t, m.refuses("the database refused the COMMIT: ERROR: frozen", m.yaml(raiseBig)), "Nothing was written")
}
