package sqlsource_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/telemetry"
)

func careful(t testing.TB, db *polltest.Database, text string, columns ...string) *sqlsource.Incremental {
	return sqlsource.NewIncremental(query(t, db, text), cursor.Columns(columns), nil)
}

// pollInSteps polls once, and gives the ids. It takes each step when the poll has been seen to wait for writers once
// more, or else when the poll has ended, by which time a late row is lost.
func pollInSteps(t *testing.T, reader poll.Source, steps ...func()) string {
	t.Helper()
	looks, ended := make(chan struct{}), make(chan struct{})
	poller := polltest.Poller(reader)
	poller.Meter = telemetry.NewMeter(func(m *telemetry.Metric) telemetry.Report {
		return func(int64, ...string) {
			if m.Name == "sluice_poll_writer_wait_seconds" {
				select {
				case looks <- struct{}{}:
				default:
				}
			}
		}
	})
	var rows []string
	var err error
	go func() {
		defer close(ended)
		rows, err = polltest.Once(t.Context(), poller)
	}()
	for _, step := range steps {
		for range 4 { // A list that has no writer reports once, and there are three at most.
			select {
			case <-looks:
			case <-ended:
			}
		}
		step()
	}
	<-ended
	require.NoError(t, err)
	return strings.Join(polltest.Column(t, "id", rows), " ")
}

func TestAnOpenSQLiteWriterIsWaitedFor(t *testing.T) {
	t.Parallel()
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME)", "INSERT INTO t VALUES (2, '2026-01-01 00:00:00')")
	writer := db.Session("BEGIN", "INSERT INTO t VALUES (1, '2026-01-01 00:00:00')")
	assert.Equal(t, "1 2", pollInSteps(t, careful(t, db, "SELECT * FROM t", "at", "id"), func() { writer("COMMIT") }))
}

func TestAReadOnlySQLiteFileIsRefused(t *testing.T) {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)", "INSERT INTO t VALUES (1)")
	db.DSN += "?mode=ro"
	assertRefused(t, db, "the file is open read-only")
}

// assertRefused checks that a cursor on the table t, with its one row, does not start unless it has a delay.
func assertRefused(t *testing.T, db *polltest.Database, why string) {
	t.Helper()
	var fault *dberr.Fault
	require.ErrorAs(t, failure(t, careful(t, db, "SELECT * FROM t", "id")), &fault)
	assert.True(t, fault.Unsafe)
	assert.ErrorContains(t, fault, why)
	assert.ErrorContains(t, fault, "cursor.delay")
	assert.Equal(t, "1", ids(t, hasty(t, db, "SELECT * FROM t", "id")))
}

func TestRowsWrittenInTheSecondOfTheUpperBoundArriveInTheirLastVersion(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		now := db.Pick("NOW()", "date_trunc('second', localtimestamp)", "CURRENT_TIMESTAMP")
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY, version INT, at "+db.Pick("DATETIME", "TIMESTAMP", "DATETIME")+")",
			"INSERT INTO t VALUES (1, 0, '2020-01-01 00:00:00'), (2, 0, '2020-01-01 00:00:00')")
		reader := careful(t, db, "SELECT * FROM t", "at", "id")
		require.NoError(t, reader.Check(t.Context()))

		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		db.Exec("UPDATE t SET version = 1, at = " + now + " WHERE id = 2")
		updated := make(chan error)
		time.AfterFunc(500*time.Millisecond, func() { // after the upper bound, and in its second
			_, err := db.Pool.Exec("UPDATE t SET version = 2, at = " + now)
			updated <- err
		})
		rows := read(t, reader)
		require.NoError(t, <-updated)
		rows = append(rows, read(t, reader)...)
		require.GreaterOrEqual(t, len(rows), 2)
		assert.Equal(t, []string{"2", "2"}, polltest.Column(t, "version", rows[len(rows)-2:]))
	})
}
