//go:build real

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// fourThreads runs the job as on a machine with four cores.
func (j *job) fourThreads() *harness.Replica {
	return harness.Run(j.t, j.config(), "GOMAXPROCS=4")
}

func assertPeakBelow(t *testing.T, sluice *harness.Replica, boundMiB float64) {
	t.Helper()
	t.Logf("peak memory: %.0f MiB", sluice.PeakMiB())
	assert.Less(t, sluice.PeakMiB(), boundMiB)
}

// expectCounting expects the results to begin with the numbers from 1 to n, in order. It holds none of them.
func (j *job) expectCounting(n int) {
	seen, misplaced := 0, 0
	require.NoError(j.t, j.Read(j.t.Context(), []string{j.out}, func(r *kgo.Record) {
		seen++
		if number, _, _ := strings.Cut(string(r.Value), " "); number != strconv.Itoa(seen) {
			misplaced++
		}
	}))
	assert.Equal(j.t, []int{n, 0}, []int{seen, misplaced})
}

func TestARecordOfMillionsOfTinyElementsTakesLittleMemory(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "id", Transform: "{id: this.id}", TargetTopic: j.out})
		j.squeezed(20 << 20).Send(&kgo.Record{Topic: j.in, Value: []byte(`{"id":1,"samples":[` + strings.Repeat("0,", 6<<20) + `0]}`)})
		sluice := j.run()
		j.expect(j.out, `{"id":1}`)
		assertPeakBelow(t, sluice, 200)
	})
}

func TestThreadsDoNotMultiplyTheMemoryOfRecordsThatTakeEveryStep(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "sum", Transform: "sum(1..this.n)", TargetTopic: j.out})
	j.input["max_batch_records"] = 1
	for partition := range int32(2) {
		j.feedTo(j.in, partition, `{"n":1500000}`, `{"n":1500000}`, `{"n":1500000}`)
	}
	sluice := j.fourThreads()
	j.AwaitDrained(j.in)
	assert.Len(t, j.Records(j.out, j.dead), 6)
	assertPeakBelow(t, sluice, 450)
}

// The small records let batches grow to their full length, just before the ones that explode.
func TestASuddenFanOutKeepsItsOrderInBoundedMemory(t *testing.T) {
	for name, c := range map[string]struct{ records, results, bytes int }{"large results": {80, 1000, 8000}, "many results": {100, 10_000, 0}} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, j *job) {
				const small = 3000
				j.inline(rule{ID: "fan", Explode: "1..this.n", Transform: `string(this.first + item) + repeat(" ", this.bytes)`, TargetTopic: j.out})
				var values []string
				total := 0
				for i := range small + c.records + 10 {
					results, bytes := 1, 0
					if i >= small && i < small+c.records {
						results, bytes = c.results, c.bytes
					}
					values = append(values, fmt.Sprintf(`{"first":%d,"n":%d,"bytes":%d}`, total, results, bytes))
					total += results
				}
				j.feed(values...)
				sluice := j.fourThreads()
				j.AwaitDrained(j.in)
				assertPeakBelow(t, sluice, 300)
				j.expectCounting(total)
			})
		})
	}
}

// withTable gives the job a table of so many rows, each with a text of that length, and a rule that looks one up.
// Its first row changes with every poll, if it is to.
func (j *job) withTable(rows, textBytes int, changing bool) {
	query := fmt.Sprintf(`SELECT g AS id, CASE WHEN g = 1 AND %t THEN now()::text ELSE repeat('a', %d) END AS name FROM generate_series(1, %d) g`, changing, textBytes, rows)
	j.inline(rule{ID: "look", Transform: `lookup("big", this.n).id`, TargetTopic: j.out})
	j.rules["tables"] = fields{"big": fields{"key": "id", "source": fields{"sql_poll": fields{
		"driver": "postgres", "dsn": harness.Env(j.t, "SLUICE_TEST_POSTGRES"), "query": query, "interval": "2s", "snapshot": true, "timeout": "5m",
	}}}}
}

func TestALargeTableIsHeldTwiceOnlyWhileItChanges(t *testing.T) {
	const tableMiB, restMiB = 200, 150
	for name, copies := range map[string]int{"unchanged": 1, "changing": 2} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.withTable(tableMiB<<10, 1000, copies == 2)
			sluice := j.run()
			harness.Eventually(t, "three polls", func() bool { return sluice.Metric(`sluice_poll_rows_total`) >= 3*tableMiB<<10 })
			j.feed(`{"n":7}`)
			j.expect(j.out, "7")
			assertPeakBelow(t, sluice, float64(copies*tableMiB+restMiB))
		})
	}
}

func TestAPollWithNoCursorFansOutInBoundedMemory(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const rows, each = 60, 100
		j.sections["input"] = fields{"sql_poll": fields{
			"driver": "postgres", "dsn": harness.Env(t, "SLUICE_TEST_POSTGRES"), "interval": "1h",
			"query": fmt.Sprintf("SELECT g * %d AS first FROM generate_series(0, %d) g", each, rows-1),
		}}
		j.inline(rule{ID: "fan", Explode: fmt.Sprint("1..", each), Transform: `string(this.first + item) + repeat(" ", 80000)`, TargetTopic: j.out})
		sluice := j.run()
		harness.Eventually(t, "every result", func() bool { return sluice.Metric("sluice_kafka_records_out_total") >= rows*each })
		assertPeakBelow(t, sluice, 300)
		j.expectCounting(rows * each)
	})
}
