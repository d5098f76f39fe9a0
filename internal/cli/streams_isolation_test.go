package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func TestEachStreamCommitsItsCursorWithItsOwnOutput(t *testing.T) {
	t.Parallel()
	kafka, db, dir := harness.FakeKafka(t), polltest.SQLite(t), t.TempDir()
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)", "INSERT INTO t VALUES (1)")
	out, cursors := kafka.Topic("out", 1), kafka.Topic("cursors", 1, "cleanup.policy=compact")
	files := map[string]string{"a": "a.yaml", "b": "b.yml", "c": "deep/c.yaml", "d": "deep/er/d.yaml", "e": "e.v2.yaml", "f": "f.yaml"}
	for name, file := range files {
		path := filepath.Join(dir, file)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `
input: {label: %[1]s, sql_poll: {driver: sqlite, dsn: %[2]q, query: SELECT * FROM t, cursor: {columns: [id], commit_with: out, topic: %[3]s}}}
output: {label: out, kafka_txn: {seed_brokers: [%[4]q], transactional_id: job-%[1]s, topic: %[5]s}}
`, name, db.DSN, cursors, kafka.Brokers, out), 0o600))
	}
	r := harness.Start(t, []string{"streams", dir})
	harness.Eventually(t, "a row from each stream", func() bool { return r.Exited() || len(kafka.Records(out)) == len(files) })
	require.False(t, r.Exited())

	owners := map[string]string{}
	for _, entry := range kafka.Records(cursors) {
		stored, err := cursor.Decode(entry.Value)
		require.NoError(t, err)
		owners[string(entry.Key)] = stored.Job
	}
	assert.Equal(t, map[string]string{"a": "job-a", "b": "job-b", "c": "job-c", "d": "job-d", "e": "job-e", "f": "job-f"}, owners)
}

func TestAShutGateCutsNoOtherStreamShort(t *testing.T) {
	t.Parallel()
	shut := harness.File(t, "shut.yaml", `
input: {generate: {mapping: root = "held", interval: 10ms}}
pipeline: {processors: [ {rules: {source: {inproc: never}}} ]}
output: {stdout: {}}
`)
	draining := harness.File(t, "draining.yaml", `
input: {generate: {mapping: root = "drained", interval: 1h}}
pipeline: {processors: [ {log: {message: begun}}, {sleep: {duration: 4s}} ]}
output: {stdout: {}}
`)
	r := harness.Start(t, []string{"streams", "--set", "shutdown_timeout=1h", shut, draining})
	r.AwaitLog("begun")
	r.AwaitLog("The gate is shut")
	r.Stop()
	assert.Regexp(t, "(?m)^drained$", r.Log())
	assert.NotContains(t, strings.Split(r.Log(), "\n"), "held")
}

func TestStreamsMayShareResources(t *testing.T) {
	t.Parallel()
	kafka := harness.FakeKafka(t)
	in, out := kafka.Topic("in", 1), kafka.Topic("out", 1)
	kafka.Send(&kgo.Record{Topic: in, Value: []byte("read")})
	resources := harness.File(t, "resources.yaml", fmt.Sprintf(`
input_resources: [ {label: source, kafka_txn: {seed_brokers: [%[1]q], topics: [%[2]s], consumer_group: first}} ]
output_resources:
  - {label: plain, kafka_txn: {seed_brokers: [%[1]q], transactional_id: plain, topic: %[3]s}}
  - {label: nested, switch: {cases: [ {check: "false", output: {drop: {}}}, {output: {kafka_txn: {seed_brokers: [%[1]q], transactional_id: nested, topic: %[3]s}}} ]}}
processor_resources: [ {label: shut, try: [ {rules: {source: {inproc: never}}} ]} ]
`, kafka.Brokers, in, out))
	consumer := func(group string) string {
		return fmt.Sprintf("input: {kafka_txn: {seed_brokers: [%q], topics: [%s], consumer_group: %s}}\n", kafka.Brokers, in, group)
	}
	r := harness.Start(t, []string{
		"streams", "--set", "shutdown_timeout=1h", "-r", resources,
		harness.File(t, "a.yaml", "input: {resource: source}\noutput: {resource: plain}"),
		harness.File(t, "b.yaml", "input: {generate: {mapping: root = \"made\", count: 2, interval: 1s}}\noutput: {resource: plain}"),
		harness.File(t, "c.yaml", consumer("second")+"output: {resource: nested}"),
		harness.File(t, "d.yaml", consumer("third")+"output: {resource: plain}"),
		harness.File(t, "e.yaml", "input: {generate: {mapping: root = 1}}\npipeline: {processors: [ {resource: shut} ]}\noutput: {drop: {}}"),
	})
	assert.ElementsMatch(t, []string{"read", "read", "read", "made", "made"}, harness.Values(kafka.Await(5, out)))
	r.Stop()
}

func TestAFailureEndsTheProcessThoughItsStreamHasWorkLeft(t *testing.T) {
	t.Parallel()
	db, damaged := polltest.SQLite(t), harness.File(t, "orders", "no cursor")
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)")
	r := harness.Run(t, fmt.Sprintf(`
shutdown_timeout: 1h
cache_resources: [ {label: disk, file: {directory: %q}} ]
input:
  broker:
    inputs:
      - {label: orders, sql_poll: {driver: sqlite, dsn: %q, initial_delay: 1s, query: SELECT * FROM t, cursor: {columns: [id], cache: disk}}}
      - generate: {mapping: root = 1, interval: 10ms}
pipeline: {processors: [ {sleep: {duration: 1h}} ]}
output: {drop: {}}`, filepath.Dir(damaged), db.DSN))
	assert.Equal(t, 1, r.AwaitExit())
}

func TestMetricsAreLabelledWithTheComponentsPath(t *testing.T) {
	t.Parallel()
	r := harness.Run(t, kafkaIn+kafkaOut, brokers(t))
	awaitReadiness(t, r, http.StatusOK)
	_, page := r.Get("/metrics")
	assert.Contains(t, page, `sluice_kafka_commits_total{label="",path="root.input"}`)
	assert.Contains(t, page, `sluice_kafka_commits_total{label="",path="root.output"}`)
}
