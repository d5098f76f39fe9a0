//go:build real

package poll

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

var (
	benchRows = flag.Int("rows", 5_000_000, "the rows of the benchmark's table, a multiple of 100,000")
	benchIdle = flag.Duration("idle", 30*time.Second, "how long the benchmark watches the idle poller")
)

// BenchmarkFirstLoad copies a table to Kafka exactly once, on default settings, beside a loop that only scans it:
// in the table's own order, and in the cursor's.
// Sluice's time runs from the start of its process to the commit of the last row.
func BenchmarkFirstLoad(b *testing.B) {
	for _, create := range []func(testing.TB) *polltest.Database{polltest.MySQL, polltest.Postgres} {
		db := create(b)
		b.Run(db.Driver, func(b *testing.B) {
			fillOrders(db, *benchRows)
			scanAll(b, db, "") // warms the server's caches
			b.Run("id", func(b *testing.B) { firstLoad(b, db, "id", db.Pick("FORCE INDEX (PRIMARY)", "", "")) })
			b.Run("updated_at,id", func(b *testing.B) { firstLoad(b, db, "updated_at, id", db.Pick("FORCE INDEX (by_update)", "", "")) })
		})
	}
}

func firstLoad(b *testing.B, db *polltest.Database, columns, indexHint string) {
	rows, j := *benchRows, newJob(b, harness.NewKafka(b), db, "columns: ["+columns+"]")
	j.interval = "5s"
	j.command(0, "show") // builds the binary
	scan, orderedScan := scanAll(b, db, ""), scanAll(b, db, indexHint+" ORDER BY "+columns)

	examined, start := db.RowsExamined("t"), time.Now()
	r := j.run("")
	awaitCursorAt(b, j, rows)
	load, loadCPU := time.Since(start), r.CPU()
	checkEachRowOnce(b, j, rows)

	awaitPolls(b, r, 2) // by then PostgreSQL has counted the load
	loadExamined, idleStart, idleCPU := db.RowsExamined("t"), time.Now(), r.CPU()
	time.Sleep(*benchIdle)
	b.ReportMetric(100*float64(r.CPU()-idleCPU)/float64(time.Since(idleStart)), "idle-%core")
	b.ReportMetric(float64(db.RowsExamined("t")-loadExamined), "idle-examined")
	b.ReportMetric(float64(loadExamined-examined)/float64(rows), "examined/row")
	b.ReportMetric(float64(rows)/scan.Seconds(), "scan-rows/s")
	b.ReportMetric(float64(rows)/load.Seconds(), "sluice-rows/s")
	b.ReportMetric(scan.Seconds()/load.Seconds(), "sluice/scan")
	b.ReportMetric(orderedScan.Seconds()/load.Seconds(), "sluice/ordered-scan")
	b.ReportMetric(float64(loadCPU)/float64(rows), "cpu-ns/row")
	b.ReportMetric(r.PeakMiB(), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

// fillOrders makes rows of about 230 bytes of JSON, a hundred to each second of updated_at.
func fillOrders(db *polltest.Database, rows int) {
	const step = 100_000
	db.Exec(`CREATE TABLE t (id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(16) NOT NULL, amount DECIMAL(12,2) NOT NULL,
		quantity INT NOT NULL, email VARCHAR(64) NOT NULL, note VARCHAR(200), updated_at `+db.Pick("DATETIME", "TIMESTAMP", "")+` NOT NULL)`,
		"CREATE INDEX by_update ON t (updated_at, id)")
	for done := 0; done < rows; done += step {
		db.Exec(fmt.Sprintf(`INSERT INTO t SELECT id, id * 7919 %% 1000003, CASE id %% 3 WHEN 0 THEN 'paid' ELSE 'shipped' END, id %% 100000 / 100.0, id %% 9,
			CONCAT('user', id %% 1000003, '@example.com'), CONCAT('Leave the parcel with the neighbour, ref ', id * 2654435761),
			TIMESTAMP '2026-01-01 00:00:00' + %s FROM (SELECT n + CAST(%d AS %s) AS id FROM %s) ids ORDER BY id`,
			db.Pick("INTERVAL id DIV 100 SECOND", "id / 100 * INTERVAL '1 s'", ""), done, db.Pick("SIGNED", "BIGINT", ""), polltest.Numbers(step)))
	}
	db.Exec(db.Pick("ANALYZE TABLE t", "VACUUM ANALYZE t", ""))
}

// scanAll is the least that database/sql can do: one query, and no copy of any value.
func scanAll(b *testing.B, db *polltest.Database, order string) time.Duration {
	start := time.Now()
	rows, err := db.Pool.Query("SELECT * FROM t " + order)
	require.NoError(b, err)
	defer rows.Close()
	var id, user, quantity int64
	var status, amount, email, note, at sql.RawBytes
	seen := 0
	for ; err == nil && rows.Next(); seen++ {
		err = rows.Scan(&id, &user, &status, &amount, &quantity, &email, &note, &at)
	}
	require.NoError(b, err)
	require.NoError(b, rows.Err())
	require.Equal(b, *benchRows, seen)
	return time.Since(start)
}

func awaitCursorAt(b *testing.B, j *job, id int) {
	harness.Eventually(b, "the cursor's topic", func() bool {
		listed, err := j.Admin.ListTopics(b.Context(), j.cursors)
		return err == nil && listed.Has(j.cursors)
	})
	consumer, err := j.Consumer([]string{j.cursors})
	require.NoError(b, err)
	defer consumer.Close()
	atID := regexp.MustCompile(fmt.Sprintf(`\b%d]}$`, id))
	for last := []byte(nil); !atID.Match(last); {
		ctx, cancel := context.WithTimeout(b.Context(), harness.Patience)
		consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) { last = r.Value })
		require.NoError(b, ctx.Err(), "the cursor stands at %s", last)
		cancel()
	}
}

func checkEachRowOnce(b *testing.B, j *job, rows int) {
	seen, misplaced := 0, 0
	require.NoError(b, j.Read(b.Context(), []string{j.out}, func(r *kgo.Record) {
		seen++
		if !bytes.HasPrefix(r.Value, []byte(`{"id":`+strconv.Itoa(seen)+",")) {
			misplaced++
		}
	}))
	require.Equal(b, rows, seen)
	require.Zero(b, misplaced)
}
