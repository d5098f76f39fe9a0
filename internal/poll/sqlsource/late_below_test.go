package sqlsource_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/fakes"
)

// assertUnsafe checks that a source passes no row on, and keeps its input from starting.
func assertUnsafe(t *testing.T, source poll.Source, why string) {
	t.Helper()
	var fault *dberr.Fault
	require.ErrorAs(t, failure(t, source), &fault)
	assert.True(t, fault.Unsafe)
	assert.ErrorContains(t, fault, why)
}

func TestASQLiteKeyThatCanBeReusedIsRefused(t *testing.T) {
	t.Parallel()
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id integer, at TEXT DEFAULT 'AUTOINCREMENT', PRIMARY KEY (id)) /* no AUTOINCREMENT */", "CREATE VIEW v AS SELECT id AS n FROM t",
		"CREATE TABLE keyless (note TEXT)", "CREATE TABLE counted (id INTEGER PRIMARY KEY autoincrement)",
		"CREATE TABLE given (id INTEGER PRIMARY KEY) WITHOUT ROWID")
	for _, text := range []string{"SELECT id AS n FROM t", "SELECT * FROM v", "SELECT rowid AS n FROM keyless"} {
		assertUnsafe(t, hasty(t, db, text, "n"), "AUTOINCREMENT")
	}
	assert.Empty(t, read(t, hasty(t, db, "SELECT * FROM t", "at", "id")))
	assert.Empty(t, read(t, hasty(t, db, "SELECT * FROM counted", "id")))
	assert.Empty(t, read(t, hasty(t, db, "SELECT * FROM given", "id")))
}

func TestAStampCoarserThanASecondIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, day DATE, minute VARCHAR(20))")
		if db.Driver != "sqlite" { // There only a value shows its type.
			assertUnsafe(t, hasty(t, db, "SELECT * FROM t", "day", "id"), "coarser than a second")
		}
		db.Exec("INSERT INTO t VALUES (1, '2024-01-01', '2024-01-01 10:00')")
		assertUnsafe(t, hasty(t, db, "SELECT * FROM t", "day", "id"), "coarser than a second")
		assertUnsafe(t, hasty(t, db, "SELECT * FROM t", "minute", "id"), "coarser than a second")
		assert.Equal(t, "1", ids(t, hasty(t, db, "SELECT * FROM t", "day")), "a day that is unique has no tie to break")
	})
}

func TestARowDatedFarAheadHidesNoOtherInAnyNotation(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		as := func(layout string) func(time.Time) string {
			return func(at time.Time) string { return at.UTC().Format("'" + layout + "'") }
		}
		for declared, write := range map[string]func(time.Time) string{
			db.Pick("DATETIME", "TIMESTAMP", "DATETIME"): as(time.DateTime),
			"VARCHAR(30)": as("2006-01-02T15:04:05Z"),
			"BIGINT":      func(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) },
		} {
			now := time.Now()
			db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT, at "+declared+")", fmt.Sprintf("INSERT INTO t VALUES (1, %s), (8, %s), (9, %s)",
				write(now.Add(-time.Hour)), write(now.AddDate(0, 0, 1)), write(now.AddDate(70, 0, 0))))
			reader := hasty(t, db, "SELECT * FROM t", "at", "id")
			assert.Equal(t, "1", ids(t, reader), declared)
			latest, err := reader.Resolve(t.Context(), cursor.Start{Latest: true})
			require.NoError(t, err)
			assert.Equal(t, "1", string(latest[1]), declared)
			db.Exec("INSERT INTO t VALUES (2, " + write(now) + ")")
			assert.Equal(t, "2", ids(t, reader), declared)
			reader.Close()
		}
	})
}

func TestNoRowWaitsBecauseACounterLooksLikeATime(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, counter BIGINT)",
			fmt.Sprintf("INSERT INTO t SELECT n, %d + n * 5000 FROM %s", time.Now().Unix()-6000, polltest.Numbers(100)))
		assert.Len(t, read(t, hasty(t, db, "SELECT * FROM t", "counter", "id")), 100)
	})
}

func TestACursorThatIsAlreadyFarAheadIsAnError(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT, at " + db.Pick("DATETIME", "TIMESTAMP", "DATETIME") + ")")
		reader := hasty(t, db, "SELECT * FROM t", "at", "id")
		reader.Seek(cursor.Position{json.RawMessage(`"2999-01-01 00:00:00"`), json.RawMessage("1")})
		assert.ErrorContains(t, failure(t, reader), "is in the future")
	})
}

func TestARowWrittenBelowTheCursorIsReportedOnce(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t SELECT 10 * n FROM "+polltest.Numbers(1500))
		reader := hasty(t, db, "SELECT * FROM t", "id")
		require.Len(t, read(t, reader), 1500)
		check := func(wantIDs, wantLog string, statements ...string) {
			t.Helper()
			db.Exec(statements...)
			log, poller := &fakes.Log{}, polltest.Poller(reader)
			poller.Log = log
			rows, err := polltest.Once(t.Context(), poller)
			require.NoError(t, err)
			assert.Equal(t, wantIDs, strings.Join(polltest.Column(t, "id", rows), " "))
			logged, _, _ := strings.Cut(strings.Join(log.With("ERROR"), "\n"), ", and were not read")
			assert.Equal(t, wantLog, logged, statements)
		}
		const report = "ERROR At least %d of the query's rows appeared below the cursor [id], between %s and %s"
		check("15010", "", "DELETE FROM t WHERE id = 14990", "INSERT INTO t VALUES (15010)")
		check("15020", fmt.Sprintf(report, 2, "[13990]", "[15010]"), "INSERT INTO t VALUES (14995), (15005), (15020)")
		check("", "")

		reader.Seek(cursor.Position{json.RawMessage("15000")})
		check("15005 15010 15020", "")
		check("", "", "DELETE FROM t")
		check("", fmt.Sprintf(report, 1, "earliest", "[15020]"), "INSERT INTO t VALUES (1)")
	})
}
