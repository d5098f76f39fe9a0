//go:build real

package poll

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

var long = flag.Bool("long", false, "use transactions of up to 20 s and 60 s, and 24 kills")

func onEach(t *testing.T, test func(*testing.T, *polltest.Database)) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) *polltest.Database{"mysql": polltest.MySQL, "postgres": polltest.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// job copies the table t to the topic out, exactly once.
type job struct {
	*harness.Kafka
	db           *polltest.Database
	out, cursors string

	// What a test may change before it runs a replica.
	transactionalID      string
	query, interval      string
	cursor               string // the fields besides commit_with, topic and instance_id
	processors, onOutput string

	t testing.TB
}

// slowly makes reading last long enough for a fault to land in it. It also turns packing off.
const slowly = "{sleep: {duration: 1ms}}"

func newJob(t testing.TB, kafka *harness.Kafka, db *polltest.Database, cursor string) *job {
	j := &job{
		Kafka: kafka, db: db, out: kafka.Topic("out", 1), cursors: kafka.Name + ".cursors",
		transactionalID: kafka.Name, query: "SELECT * FROM t", interval: "200ms", cursor: cursor, t: t,
	}
	t.Cleanup(func() { _, _ = kafka.Admin.DeleteTopics(context.Background(), j.cursors) })
	return j
}

func (j *job) input(label string) string {
	return fmt.Sprintf(`{label: %s, sql_poll: {driver: %s, dsn: %q, query: %q, interval: %s,
    cursor: {commit_with: out, topic: %s, instance_id: "${REPLICA:}", %s}}}`, label, j.db.Driver, j.db.DSN, j.query, j.interval, j.cursors, j.cursor)
}

func (j *job) configWith(input string) string {
	return fmt.Sprintf(`
input: %s
pipeline: {processors: [ %s ]}
output: {label: out, kafka_txn: {seed_brokers: [ %q ], transactional_id: %s, topic: %s, %s}}
`, input, j.processors, j.Brokers, j.transactionalID, j.out, j.onOutput)
}

func (j *job) config() string { return j.configWith(j.input("orders")) }

func (j *job) run(replica string, env ...string) *harness.Replica {
	return harness.Run(j.t, j.config(), append(env, "REPLICA="+replica)...)
}

// command runs `sluice cursor`, and expects an exit code.
func (j *job) command(wantCode int, verb string, args ...string) string {
	j.t.Helper()
	output, code := harness.Command(j.t, append([]string{"cursor", verb, harness.File(j.t, "job.yaml", j.config())}, args...))
	require.Equal(j.t, wantCode, code, output)
	return output
}

// ids waits for n rows, and gives the ids of all that are there.
func (j *job) ids(n int) []string {
	j.t.Helper()
	return polltest.Column(j.t, "id", harness.Values(j.Await(n, j.out)))
}

// polls says whether the replica holds the cursor: it has polled since its start, and has not stood by since.
func polls(r *harness.Replica) bool {
	_, page := r.Get("/metrics")
	log := r.Log()
	began := max(strings.LastIndex(log, "Running main config"), strings.LastIndex(log, "Taking the cursor"))
	return strings.Contains(page, "\nsluice_poll_failures_total") && !strings.Contains(log[began:], "Standing by")
}

// awaitPolls waits for n more good polls.
func awaitPolls(t testing.TB, r *harness.Replica, n float64) {
	t.Helper()
	const good = "sluice_poll_duration_seconds_count"
	want := r.Metric(good) + n
	harness.Eventually(t, "more polls", func() bool { return r.Metric(good) >= want })
}

func span(first, last int) (ids []string) {
	for id := first; id <= last; id++ {
		ids = append(ids, strconv.Itoa(id))
	}
	return ids
}
