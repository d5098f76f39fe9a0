//go:build real

package sqlsource_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/tests/harness"
)

func TestPollsThroughAPoolerGetTheirOwnRows(t *testing.T) {
	t.Parallel()
	db := polltest.PgBouncer(t)
	var polls sync.WaitGroup
	for i, options := range []string{"", "", "&default_query_exec_mode=describe_exec", "&default_query_exec_mode=cache_statement"} {
		db.Exec(fmt.Sprintf("CREATE TABLE t%d AS SELECT %[1]d AS id", i))
		own := *db
		own.DSN += options
		source := query(t, &own, fmt.Sprintf("SELECT * FROM t%d WHERE id >= $1", i), 0)
		polls.Go(func() {
			for range 100 {
				rows, err := polltest.Once(t.Context(), polltest.Poller(source))
				if !assert.NoError(t, err) || !assert.Equal(t, []string{fmt.Sprintf(`{"id":%d}`, i)}, rows) {
					return
				}
			}
		})
	}
	polls.Wait()
}

func TestAPollAndAPoolersOtherClientsKeepTheirOwnSettings(t *testing.T) {
	t.Parallel()
	db := polltest.PgBouncer(t)
	other := db.Client() // It and the poll take turns, so they share the pooler's one session.
	other.Exec("SET extra_float_digits = -10", "SET bytea_output = escape", "SET intervalstyle = sql_standard")
	assert.Equal(t, []string{`{"f":[0.123456789],"b":["AP8="],"i":"1 day"}`},
		read(t, query(t, db, `SELECT ARRAY[0.123456789::float8] AS f, ARRAY['\x00ff'::bytea] AS b, interval '1 day' AS i`)))
	assert.Equal(t, -10, other.Count("SHOW extra_float_digits"))
}

func TestAFullPipelineKeepsNoPooledSession(t *testing.T) {
	t.Parallel()
	db := polltest.PgBouncer(t)
	batches := 0
	_, err := polltest.Poller(query(t, db, "SELECT generate_series(1, 10002) AS id")).Once(t.Context(), func(context.Context, []*record.Entry) error {
		batches++
		harness.Eventually(t, "the transaction to end", func() bool {
			return db.Count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sluice' AND state <> 'idle'") == 0
		})
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, 3, batches)
}

func TestAStopKillsOnlyThePollsOwnMySQLQuery(t *testing.T) {
	on(t, mysqlDatabases, func(t *testing.T, db *polltest.Database) {
		const sleeping = "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'"
		var stops []func()
		for range 2 {
			ctx, stop := context.WithCancel(t.Context())
			source, ended := query(t, db, "SELECT SLEEP(1000)"), make(chan struct{})
			go func() {
				defer close(ended)
				_, _ = polltest.Once(ctx, polltest.Poller(source))
			}()
			stops = append(stops, func() { stop(); <-ended })
		}
		for i, stop := range stops {
			harness.Eventually(t, "just the other queries to run", func() bool { return db.Count(sleeping) == len(stops)-i })
			stop()
		}
	})
}
