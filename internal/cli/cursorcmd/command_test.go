package cursorcmd_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/urfave/cli/v2"

	_ "github.com/sluice/sluice/inputs/sqlpoll"
	"github.com/sluice/sluice/internal/cli/cursorcmd"
	"github.com/sluice/sluice/internal/poll/polltest"
	_ "github.com/sluice/sluice/outputs/kafkatxn"
	"github.com/sluice/sluice/tests/harness"
)

// run gives the command's output, or else its error.
func run(args ...string) string {
	var output strings.Builder
	app := &cli.App{Commands: []*cli.Command{cursorcmd.Command()}, Writer: &output, ErrWriter: io.Discard}
	if err := app.Run(append([]string{"sluice", "cursor"}, args...)); err != nil {
		return "error: " + err.Error()
	}
	return output.String()
}

func input(db *polltest.Database, label, cursor string) string {
	return fmt.Sprintf("{label: %s, sql_poll: {driver: sqlite, dsn: %q, query: SELECT * FROM t, cursor: {delay: 0s, %s}}}", label, db.DSN, cursor)
}

func table(t *testing.T) *polltest.Database {
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INT, at TEXT)", "INSERT INTO t VALUES (1, '2026-01-01'), (2, '2026-01-02')")
	return db
}

func TestCursorsInACache(t *testing.T) {
	db := table(t)
	config := harness.File(t, "job.yaml", fmt.Sprintf(`
input: {broker: {inputs: [ %s, %s ]}}
cache_resources: [ {label: disk, file: {directory: %q}} ]`,
		input(db, "a", "columns: [at, id], cache: disk"), input(db, "b", "columns: [id], cache: disk"), t.TempDir()))
	set := func(args ...string) string { return run(append([]string{"set", "--input", "a", config}, args...)...) }

	assert.Contains(t, run("set", config, "1"), "has 2 inputs with a cursor: pick one with --input")
	assert.Contains(t, run("show", "--input", "c", config), `no sql_poll input with a cursor and the label "c"`)
	assert.Contains(t, set("1"), "one value for each of [at, id]")
	assert.Contains(t, set("earliest"), "now: before the first row")
	assert.Contains(t, set(`"7"`, "18446744073709551615"), `now: after at = "7", id = 18446744073709551615`)
	assert.Contains(t, set("2026-01-01 00:00:00", "-5"), `now: after at = "2026-01-01 00:00:00", id = -5`)
	assert.Contains(t, set("latest"), `now: after at = "2026-01-02", id = 2`)
	assert.Equal(t, `a, in the cache disk: after at = "2026-01-02", id = 2
b, in the cache disk: not stored yet, so it begins at cursor.start
`, run("show", config))
}

func TestACacheInMemoryIsOutOfReach(t *testing.T) {
	config := harness.File(t, "job.yaml", "input: "+input(table(t), "a", "columns: [id], cache: m")+"\ncache_resources: [ {label: m, memory: {}} ]")
	assert.Contains(t, run("set", config, "1"), "lives inside the running process")
}

func TestAJobGoesOnFromACursorSetInKafka(t *testing.T) {
	kafka := harness.FakeKafka(t)
	out := kafka.Topic("out", 1)
	text := fmt.Sprintf("input: %s\noutput: {label: out, kafka_txn: {seed_brokers: [ %q ], transactional_id: job, topic: %s}}\nlogger: {level: none}",
		input(table(t), "orders", "columns: [id], commit_with: out"), kafka.Brokers, out)
	config := harness.File(t, "job.yaml", text)
	require.Equal(t, "orders, in the topic sluice.cursors:\n  was: not stored yet, so it begins at cursor.start\n  now: after id = 1\n", run("set", config, "1"))

	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(text))
	stream, err := builder.Build()
	require.NoError(t, err)
	go func() { _ = stream.Run(context.Background()) }()
	assert.Equal(t, []string{`{"id":2,"at":"2026-01-02"}`}, harness.Values(kafka.Await(1, out)))
	require.NoError(t, stream.StopWithin(harness.Patience))
	assert.Contains(t, run("show", config), "after id = 2")
}

func TestAnInputThatCannotBeReadIsNotTakenForOneWithoutACursor(t *testing.T) {
	db := table(t)
	config := harness.File(t, "job.yaml", fmt.Sprintf("input: {broker: {inputs: [ %s, %s ]}}\ncache_resources: [ {label: disk, file: {directory: %q}} ]",
		input(db, "a", "columns: 5, cache: disk"), input(db, "b", "columns: [id], cache: disk"), t.TempDir()))
	assert.Regexp(t, "^error: .*inputs.0", run("set", config, "1"))
	assert.Contains(t, run("show", "--input", "b", config), "not stored yet")
}

func TestSetOutlastsAPassingErrorAndNamesOneThatStays(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	defer cluster.Close()
	config := harness.File(t, "job.yaml", fmt.Sprintf("input: %s\noutput: {label: out, kafka_txn: {seed_brokers: [ %q ], transactional_id: job}}",
		input(table(t), "orders", "columns: [id], commit_with: out"), cluster.ListenAddrs()[0]))

	var granted atomic.Bool
	cluster.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "sluice.cursors", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, !granted.Load()
	})
	assert.Contains(t, run("set", "--timeout", "2s", config, "1"), "TOPIC_AUTHORIZATION_FAILED")

	granted.Store(true)
	cluster.ControlKey(int16(kmsg.TxnOffsetCommit), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.TxnOffsetCommitResponse)
		response.Topics = []kmsg.TxnOffsetCommitResponseTopic{{Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{ErrorCode: kerr.UnknownServerError.Code}}}}
		return response, nil, true
	})
	assert.Contains(t, run("set", config, "1"), "was: not stored yet, so it begins at cursor.start\n  now: after id = 1")
}
