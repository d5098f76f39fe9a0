//go:build real

package sqlsource_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

var (
	mysqlDatabases    = makers{"mysql": polltest.MySQL, "mariadb": polltest.MariaDB}
	postgresDatabases = makers{"postgres": polltest.Postgres, "pgbouncer": polltest.PgBouncer}
	serverDatabases   = makers{"mysql": polltest.MySQL, "mariadb": polltest.MariaDB, "postgres": polltest.Postgres, "pgbouncer": polltest.PgBouncer}
)

func init() { maps.Copy(databases, serverDatabases) }

func onServers(t *testing.T, test func(*testing.T, *polltest.Database)) { on(t, serverDatabases, test) }

// behindProxy sends the database's pollers, and not its pool, through a proxy.
func behindProxy(t *testing.T, db *polltest.Database) *proxy.Proxy {
	p, err := proxy.TCP(db.Addr)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	db.DSN = strings.Replace(db.DSN, db.Addr, p.Addr(), 1)
	return p
}

func TestAConnectionLostInMidResultIsAnErrorAndSkipsNothing(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		const count, text = 40_000, "SELECT id, REPEAT('x', 1000) AS pad FROM t" // more than the sockets hold
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t SELECT n FROM "+polltest.Numbers(count))
		p, delivered := behindProxy(t, db), 0
		cut := func(_ context.Context, rows []*record.Entry) error {
			p.Cut()
			delivered += len(rows)
			return nil
		}
		_, err := polltest.Poller(query(t, db, text)).Once(t.Context(), cut)
		require.Error(t, err, "after %d rows", delivered)

		delivered = 0
		reader := hasty(t, db, text, "id")
		_, err = polltest.Poller(reader).Once(t.Context(), cut)
		require.Error(t, err)
		rest := read(t, reader)
		assert.Equal(t, count, delivered+len(rest))
		assert.Equal(t, []string{fmt.Sprint(delivered + 1)}, polltest.Column(t, "id", rest[:1]))
	})
}

func TestASilentConnectionTimesOutAndAClosedIdleOneIsNoFailure(t *testing.T) {
	onServers(t, func(t *testing.T, db *polltest.Database) {
		p := behindProxy(t, db)
		source := query(t, db, "SELECT 1 AS id")
		require.Equal(t, "1", ids(t, source))
		p.Cut()
		require.Equal(t, "1", ids(t, source))

		p.Stall()
		poller := polltest.Poller(source)
		poller.Timeout = 300 * time.Millisecond
		_, err := polltest.Once(t.Context(), poller)
		require.ErrorContains(t, err, "no progress for 300ms")
		p.Heal()
		require.Equal(t, "1", ids(t, source))
	})
}

// The benchmark in tests/poll checks the same on five million rows.
func TestAPollExaminesOnlyTheRowsThatItEmits(t *testing.T) {
	// A pooler keeps the session open, so PostgreSQL would not add its rows to the count.
	on(t, makers{"mysql": polltest.MySQL, "mariadb": polltest.MariaDB, "postgres": polltest.Postgres}, func(t *testing.T, db *polltest.Database) {
		const count, text = 100_000, "SELECT t.*, name FROM t JOIN kinds ON kinds.id = kind"
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY, at "+db.Pick("DATETIME", "TIMESTAMP", "")+", kind INT)", "CREATE INDEX by_at ON t (at, id)",
			"CREATE TABLE kinds (id INT PRIMARY KEY, name TEXT)", "INSERT INTO kinds SELECT n, 'a kind' FROM "+polltest.Numbers(100),
			"INSERT INTO t SELECT n, TIMESTAMP '2026-01-01 00:00:00' + "+db.Pick("INTERVAL n DIV 100 SECOND", "n / 100 * INTERVAL '1 s'", "")+", 1 FROM "+polltest.Numbers(count),
			db.Pick("ANALYZE TABLE t, kinds", "VACUUM ANALYZE", ""))
		examined := func(last string, want int) int {
			before := db.RowsExamined("t")
			reader := resumed(t, db, text, last, "at", "id")
			require.Len(t, read(t, reader), want)
			reader.Close()
			harness.Eventually(t, "the poller's connection to close", func() bool {
				return db.Count(db.Pick("SELECT 0", "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sluice'", "")) == 0
			})
			return db.RowsExamined("t") - before
		}
		assert.Less(t, examined(`{"at":"2026-01-01 00:16:40","id":100000}`, 0), 200, "an idle poll")
		assert.InDelta(t, 450, examined(`{"at":"2026-01-01 00:16:37","id":99700}`, 300), 150, "the last page")
		assert.InDelta(t, 51_000, examined(`{"at":"2026-01-01 00:08:20","id":50000}`, 50_000), 1000, "half of the table")
	})
}
