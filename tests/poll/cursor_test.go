//go:build real

package poll

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// quiet waits for no writer, where a test has none: on the shared MySQL it would wait for those of other tests.
const quiet = ", delay: 0s"

func numbered(db *polltest.Database, rows int) *polltest.Database {
	db.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t SELECT n FROM "+polltest.Numbers(rows))
	return db
}

func TestALongTransactionIsWaitedForAndNamedAndAHoleIsNot(t *testing.T) {
	t.Parallel()
	db := numbered(polltest.Postgres(t), 1)
	late := db.Session("SET application_name = 'checkout'", "BEGIN", "INSERT INTO t VALUES (100)")
	db.Session("INSERT INTO t VALUES (101)", "BEGIN", "INSERT INTO t VALUES (102)", "ROLLBACK", "INSERT INTO t VALUES (103)")
	j := newJob(t, harness.NewKafka(t), db, "columns: [id]")
	r := j.run("")
	r.AwaitLog(`New rows have waited \d+s for open transactions.*pid \d+ .*checkout`)
	assert.GreaterOrEqual(t, r.Metric("sluice_poll_writer_wait_seconds"), 5.0)
	if *long {
		time.Sleep(time.Minute)
	}
	late("COMMIT")
	assert.Equal(t, []string{"1", "100", "101", "103"}, j.ids(4))
	assert.Zero(t, r.Metric("sluice_poll_failures_total"))
}

func TestAUserWithoutTheGrantIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	db, user := numbered(polltest.MySQL(t), 1), harness.Unique()
	db.Exec("CREATE USER "+user+" IDENTIFIED BY 'hunter2'", "GRANT SELECT ON t TO "+user)
	defer db.Exec("DROP USER " + user)
	db.DSN = fmt.Sprintf("%s:hunter2@tcp(%s)/%s", user, db.Addr, db.Name)
	j := newJob(t, harness.NewKafka(t), db, "columns: [id]")
	r := j.run("")
	assert.Equal(t, 1, r.AwaitExit())
	assert.Contains(t, r.Log(), "GRANT SELECT ON performance_schema.metadata_locks TO '"+user)
	assert.NotContains(t, r.Log(), "hunter2")
	assert.Empty(t, j.Records(j.out))
}

func TestAKillAmidRowsOfOneSecondLosesNone(t *testing.T) {
	t.Parallel()
	const rows = 3000
	db := polltest.MySQL(t)
	db.Exec("CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, KEY (at))", "INSERT INTO t SELECT n, '2026-01-01' FROM "+polltest.Numbers(rows))
	j := newJob(t, harness.NewKafka(t), db, "columns: [at]"+quiet)
	j.processors = slowly
	r := j.run("a")
	r.AwaitLog(`the cursor \[at\] is not unique`)
	r.Stop()

	j.cursor = "columns: [at, id]" + quiet
	r = j.run("a")
	harness.Eventually(t, "a commit", func() bool { return len(j.Records(j.cursors)) > 1 })
	r.Restart()
	assert.Equal(t, span(1, rows), j.ids(rows))
}

func TestTimeZonesMoveNoCursor(t *testing.T) {
	t.Parallel()
	server, admin, err := servers.MySQL.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	polltest.MySQLAt(t, admin).Exec("SET GLOBAL time_zone = '+08:00'")
	for _, kind := range []string{"DATETIME", "TIMESTAMP"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			db := polltest.MySQLAt(t, admin)
			db.Exec("CREATE TABLE t (id INT, at " + kind + "(6) DEFAULT NOW(6))")
			j := newJob(t, harness.NewKafka(t), db, "columns: [at, id]"+quiet)
			for i, zone := range []string{"America/New_York", "Asia/Tokyo", "America/New_York"} {
				db.Exec(fmt.Sprintf("INSERT INTO t (id) VALUES (%d)", i+1))
				r := j.run("a", "TZ="+zone)
				awaitPolls(t, r, 2)
				require.Equal(t, span(1, i+1), j.ids(i+1))
				r.Stop()
			}
		})
	}
}

func TestACursorStartsAtLatestAndIsShownAndMovedOnlyWhileNothingPolls(t *testing.T) {
	t.Parallel()
	db := numbered(polltest.MySQL(t), 12_503)
	j := newJob(t, harness.NewKafka(t), db, "columns: [id], start: latest"+quiet)
	assert.Contains(t, j.command(0, "show"), "not stored yet")
	r := j.run("")
	harness.Eventually(t, "the start to be stored", func() bool { return strings.Contains(j.command(0, "show"), "after id = 12503") })
	assert.Contains(t, j.command(1, "set", "--timeout", "3s", "0"), "in use, and was not moved")
	r.Stop()

	db.Exec("INSERT INTO t VALUES (12504)")
	r = j.run("")
	assert.Equal(t, []string{"12504"}, j.ids(1))
	r.Stop()

	assert.Contains(t, j.command(1, "set", "twelve"), "not a whole number")
	assert.Contains(t, j.command(0, "set", "12500"), "was: after id = 12504\n  now: after id = 12500\n")
	j.run("")
	assert.Equal(t, append([]string{"12504"}, span(12501, 12504)...), j.ids(5))
}

func TestTwoInputsOnOneOutputKeepTheirCursorsThroughEdits(t *testing.T) {
	t.Parallel()
	db := numbered(polltest.Postgres(t), 2)
	j := newJob(t, harness.NewKafka(t), db, "columns: [id]"+quiet)
	run := func(columns string, reversed bool) *harness.Replica {
		j.query = "SELECT id" + columns + " FROM t"
		inputs := []string{j.input("orders")}
		j.query = "SELECT id + 100 AS id" + columns + " FROM t"
		inputs = append(inputs, j.input("others"))
		if reversed {
			slices.Reverse(inputs)
		}
		return harness.Run(t, j.configWith("{broker: {inputs: ["+strings.Join(inputs, ", ")+"]}}"))
	}
	r := run("", false)
	j.ids(4)
	r.Stop()

	db.Exec("INSERT INTO t VALUES (3)")
	r = run(", 0 AS more", true)
	awaitPolls(t, r, 4)
	assert.ElementsMatch(t, append(span(1, 3), span(101, 103)...), j.ids(6))
	r.Stop()

	j.cursor = "columns: [more, id]" + quiet
	r = run(", 0 AS more", true)
	assert.Equal(t, 1, r.AwaitExit())
	assert.Contains(t, r.Log(), "the stored cursor is on the columns [id], but cursor.columns is [more, id]")
}

func TestAnotherJobUnderTheSameLabelIsRefusedUntilItTakesTheCursorOver(t *testing.T) {
	t.Parallel()
	db := numbered(polltest.Postgres(t), 2)
	owner := newJob(t, harness.NewKafka(t), db, "columns: [id]"+quiet)
	other := *owner
	other.transactionalID, other.out = owner.Name+"-other", owner.Topic("other", 1)
	refused := func(replica string) string {
		t.Helper()
		r := other.run(replica)
		require.Equal(t, 1, r.AwaitExit())
		assert.Regexp(t, `belongs to the job with transactional_id \W+`+owner.Name+`\W+ not to .*sluice cursor set`, r.Log())
		return r.Log()
	}
	r := owner.run("")
	owner.ids(2)
	assert.Contains(t, refused("z"), "Standing by") // the group picks the least name, and the owner's is capitals and digits from 2
	assert.NotContains(t, refused("0"), "Standing by")
	db.Exec("INSERT INTO t VALUES (3)")
	assert.Equal(t, span(1, 3), owner.ids(3))
	r.Stop()
	assert.Empty(t, other.Records(other.out))

	assert.Contains(t, other.command(0, "set", "1"), "was: after id = 3, for another job")
	other.run("")
	assert.Equal(t, span(2, 3), other.ids(2))
}

func TestARowThatFailsIsDeadLetteredOrElseWaitedAtUntilItIsMended(t *testing.T) {
	t.Parallel()
	db := polltest.Postgres(t)
	db.Exec("CREATE TABLE t (id INT PRIMARY KEY, n TEXT)", "INSERT INTO t VALUES (1, '1'), (2, 'two'), (3, '3')")
	lettering, waiting := newJob(t, harness.NewKafka(t), db, "columns: [id]"+quiet), newJob(t, harness.NewKafka(t), db, "columns: [id]"+quiet)
	dead := lettering.Topic("dead", 1)
	lettering.onOutput = "dead_letter_topic: " + dead
	for _, j := range []*job{lettering, waiting} {
		j.processors = `{rules: {inline: [ {id: r, transform: "{id: this.id, n: decimal(this.n)}"} ]}}`
		j.run("")
	}
	assert.Equal(t, []string{"1", "3"}, lettering.ids(2))
	assert.Equal(t, []string{`{"id":2,"n":"two"}`}, harness.Values(lettering.Await(1, dead)))
	assert.Equal(t, []string{"1"}, waiting.ids(1))
	db.Exec("UPDATE t SET n = '2' WHERE id = 2")
	assert.Equal(t, span(1, 3), waiting.ids(3))
}

func TestAPollerFrozenPastTheExpiryOfItsIDWritesNothingTwice(t *testing.T) {
	t.Parallel()
	const rows = 3000
	cluster, err := servers.StartKafka(servers.KafkaOptions{Brokers: 1, Settings: []string{
		"transactional.id.expiration.ms=3000", "transaction.remove.expired.transaction.cleanup.interval.ms=500",
	}})
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	db := numbered(polltest.Postgres(t), rows)
	j := newJob(t, harness.KafkaAt(t, cluster.Addrs()[0]), db, "columns: [id]"+quiet)
	j.processors = slowly
	sleeper := j.run("sleeper")
	harness.Eventually(t, "rows to be written", func() bool { n, _ := j.Stored(t.Context(), j.out); return n > 0 })
	sleeper.Freeze()
	standby := j.run("")
	require.Equal(t, span(1, rows), j.ids(rows))
	harness.Eventually(t, "the sleeper's transactional id to expire", func() bool {
		known, err := j.Admin.ListTransactions(t.Context(), nil, nil)
		return err == nil && !slices.ContainsFunc(known.Sorted(), func(l kadm.ListedTransaction) bool { return strings.HasSuffix(l.TxnID, "/sleeper") })
	})

	db.Exec("INSERT INTO t SELECT n + 3000 FROM " + polltest.Numbers(10))
	sleeper.Thaw()
	harness.Eventually(t, "the sleeper to rejoin", func() bool {
		groups, _ := j.Admin.DescribeGroups(t.Context(), j.cursors+".orders")
		return len(groups[j.cursors+".orders"].Members) == 2
	})
	j.ids(rows + 10)
	standby.Stop() // from here on only the sleeper can poll
	db.Exec("INSERT INTO t VALUES (3011)")
	assert.Equal(t, span(1, rows+11), j.ids(rows+11))
}

func TestACursorInRedisSurvivesAKill(t *testing.T) {
	t.Parallel()
	db, redis, kafka := numbered(polltest.MySQL(t), 3), polltest.NewRedis(t), harness.NewKafka(t)
	out := kafka.Topic("out", 1)
	r := harness.Run(t, fmt.Sprintf(`
input: {label: orders, sql_poll: {driver: mysql, dsn: %q, query: SELECT * FROM t, interval: 100ms, cursor: {columns: [id], cache: shared, delay: 0s}}}
output: {kafka_txn: {seed_brokers: [ %q ], transactional_id: %s, topic: %s}}
cache_resources: [ {label: shared, redis: {url: %q, prefix: %s, default_ttl: 1s}} ]
`, db.DSN, kafka.Brokers, kafka.Name, out, redis.URL, redis.Name))
	awaitPolls(t, r, 1)
	r.Kill()
	assert.Greater(t, redis.Client.TTL(t.Context(), redis.Name+"orders").Val(), 24*time.Hour)
	db.Exec("INSERT INTO t VALUES (4)")
	r.Restart()
	assert.Equal(t, span(1, 4), polltest.Column(t, "id", harness.Values(kafka.Await(4, out))))
}
