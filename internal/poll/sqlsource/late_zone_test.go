package sqlsource_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/fakes"
)

// localTable makes the table t, whose times have no zone and are so far east of UTC. The function that it gives writes
// a row that is dated so far ahead.
func localTable(db *polltest.Database, east time.Duration) func(id int, ahead time.Duration) {
	db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT, at "+db.Pick("DATETIME", "TIMESTAMP", "DATETIME")+")")
	return func(id int, ahead time.Duration) {
		db.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s')", id, time.Now().UTC().Add(east+ahead).Format(time.DateTime)))
	}
}

func TestARowDatedHoursAheadHidesNoOtherInAnyZone(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		for _, east := range []time.Duration{0, -5 * time.Hour, 5*time.Hour + 45*time.Minute, 14 * time.Hour} {
			write := localTable(db, east)
			reader := hasty(t, db, "SELECT * FROM t", "at", "id")
			write(100, 7*time.Hour)
			var arrived []string
			for id := 1; id <= 4; id++ {
				write(id, 0)
				arrived = append(arrived, polltest.Column(t, "id", read(t, reader))...)
			}
			assert.Equal(t, []string{"1", "2", "3", "4"}, arrived, east)
			for i, ahead := range []time.Duration{3 * time.Minute, time.Hour, time.Hour, time.Hour, 5 * time.Hour, 20 * time.Hour} {
				write(101+i, ahead)
				assert.Empty(t, ids(t, reader), "%v ahead of %v", ahead, east)
			}
			write(5, 0)
			assert.Equal(t, "5", ids(t, reader), east)
			reader.Close()
		}
	})
}

func TestAfterARestartTheCursorShowsAZoneEastOfTheDatabase(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		write := localTable(db, 8*time.Hour)
		write(1, -5*time.Minute)
		last := read(t, query(t, db, "SELECT * FROM t"))[0]
		write(2, 0)
		write(3, time.Hour)
		assert.Equal(t, "2", ids(t, resumed(t, db, "SELECT * FROM t", last, "at", "id")))
	})
}

func TestATimeInTextIsJudgedByTheZoneThatItNames(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		for _, east := range []int{-5 * 3600, 9*3600 + 1800} {
			now := time.Now().In(time.FixedZone("", east))
			db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT, at VARCHAR(40))",
				fmt.Sprintf("INSERT INTO t VALUES (1, '%s'), (2, '%s')", now.Format(time.RFC3339Nano), now.Add(time.Hour).Format(time.RFC3339Nano)))
			reader := hasty(t, db, "SELECT * FROM t", "at", "id")
			require.Equal(t, "1", ids(t, reader), east)
			reader.Close()
		}
	})
}

func TestRowsThatWaitForTheirZoneAreLoggedAndANamedZoneFreesThem(t *testing.T) {
	onEach(t, func(t *testing.T, db *polltest.Database) {
		write, log := localTable(db, 8*time.Hour), &fakes.Log{}
		write(1, 0)
		write(2, time.Hour)
		assert.Equal(t, "1", ids(t, hasty(t, db, "SELECT * FROM t", "at", "id").InZone(time.FixedZone("", 8*3600), log)))
		assert.Empty(t, log.With("WARN"))
		reader := hasty(t, db, "SELECT * FROM t", "at", "id").InZone(nil, log)
		assert.Empty(t, ids(t, reader)+ids(t, reader))
		assert.Len(t, log.With("if it is in UTC+00:00"), 1)
	})
}
