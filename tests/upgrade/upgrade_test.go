//go:build real

package upgrade

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func TestTodaysBinaryTakesOverFromTheFirstRelease(t *testing.T) {
	old := build(t, firstRelease)
	for name, test := range map[string]func(*testing.T, release){
		"examples":                          itsExamplesPass,
		"offsets, dead letters and replays": theMainJobGoesOn,
		"cursors":                           pollsGoOn,
		"cached snapshots":                  cachedSnapshotsOpen,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, old)
		})
	}
}

func itsExamplesPass(t *testing.T, old release) {
	examples := filepath.Join(old.dir, "config", "...")
	succeed(t, []string{"lint", "--skip-env-var-check", examples})
	assert.Equal(t, strings.Count(succeed(t, []string{"test", examples}, old.binary), "succeeded"), strings.Count(succeed(t, []string{"test", examples}), "succeeded"))
}

func theMainJobGoesOn(t *testing.T, old release) {
	kafka, db := harness.NewKafka(t), polltest.MySQL(t)
	in, out, dead, cursors := kafka.Topic("in", 1), kafka.Topic("out", 1), kafka.Topic("dead", 1), kafka.Topic("cursors", 1, "cleanup.policy=compact")
	db.Exec("CREATE TABLE rules (id TEXT, filter TEXT, target_topic TEXT)", fmt.Sprintf("INSERT INTO rules VALUES ('all', 'this.n > 0', '%s')", out))
	config := strings.NewReplacer(
		"events-web, events-app", in, "etl.dead", dead, "consumer_group: etl", "consumer_group: "+kafka.Name+"\n    instance_id: one", ": etl", ": "+kafka.Name,
	).Replace(old.read(t, "config/etl.yaml"))
	today := []string{"BROKERS=" + kafka.Brokers, "RULES_DSN=" + db.DSN}
	before := append([]string{old.binary}, today...)
	run := func(env []string, values ...string) {
		for _, value := range values {
			kafka.Send(&kgo.Record{Topic: in, Key: []byte("k"), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}})
		}
		sluice := harness.Run(t, config, env...)
		kafka.AwaitDrained(in)
		sluice.Stop()
	}
	replay := func(env []string, filter string) string {
		db.Exec("UPDATE rules SET filter = '" + filter + "'")
		return succeed(t, []string{"replay", "--cursor-topic", cursors, harness.File(t, "etl.yaml", config)}, env...)
	}

	run(before, `{"n":1}`, `{"n":"2"}`, `{"n":[3]}`)
	require.Contains(t, replay(before, "decimal(this.n) > 0"), "1 passed, 1 failed again")
	run(today, `{"n":4}`)
	assert.Contains(t, replay(today, "this.n != nil"), "Replayed 1 dead letters")

	results := kafka.Records(out)
	require.Equal(t, []string{`{"n":1}`, `{"n":"2"}`, `{"n":4}`, `{"n":[3]}`}, harness.Values(results))
	replayed, original := results[3], kafka.Records(in)[2]
	assert.Equal(t, []any{original.Key, original.Headers, original.Timestamp}, []any{replayed.Key, replayed.Headers, replayed.Timestamp})
}

func pollsGoOn(t *testing.T, old release) {
	kafka, db := harness.NewKafka(t), polltest.SQLite(t)
	committed, cached, cursors := kafka.Topic("committed", 1), kafka.Topic("cached", 1), kafka.Name+".cursors"
	t.Cleanup(func() { _, _ = kafka.Admin.DeleteTopics(context.Background(), cursors) })
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)")
	config := fmt.Sprintf(`
input:
  broker:
    inputs:
      - label: committed
        sql_poll: {driver: sqlite, dsn: %[1]q, query: SELECT * FROM t, cursor: {columns: [id], commit_with: out, topic: %[2]s, instance_id: one}}
        processors: [ mapping: 'meta target_topic = %[3]q' ]
      - label: cached
        sql_poll: {driver: sqlite, dsn: %[1]q, query: SELECT * FROM t, cursor: {columns: [id], cache: disk}}
        processors: [ mapping: 'meta target_topic = %[4]q' ]
output: {label: out, kafka_txn: {seed_brokers: [%[5]q], transactional_id: %[6]s}}
cache_resources: [ {label: disk, file: {directory: %[7]q}} ]
`, db.DSN, cursors, committed, cached, kafka.Brokers, kafka.Name, t.TempDir())
	for i, env := range [][]string{{old.binary}, nil} {
		db.Exec("INSERT INTO t VALUES (NULL), (NULL)")
		sluice := harness.Run(t, config, env...)
		harness.Eventually(t, "both cursors to move", func() bool {
			return strings.Count(succeed(t, []string{"cursor", "show", sluice.Config}), fmt.Sprint("after id = ", 2*i+2)) == 2
		})
		sluice.Stop()
	}
	for _, topic := range []string{committed, cached} {
		assert.Equal(t, []string{"1", "2", "3", "4"}, polltest.Column(t, "id", harness.Values(kafka.Records(topic))), topic)
	}
}

func cachedSnapshotsOpen(t *testing.T, old release) {
	db := polltest.SQLite(t)
	db.Exec(`CREATE TABLE rules AS SELECT 'greet' AS id, '{name: lookup("users", this.id).name}' AS transform`, "CREATE TABLE users AS SELECT 7 AS id, 'Ada' AS name")
	config := fmt.Sprintf(`
input: {generate: {mapping: root.id = 7, interval: 100ms}}
pipeline:
  processors:
    - rules:
        source: {sql_poll: {driver: sqlite, dsn: %[1]q, query: SELECT * FROM rules, snapshot: true}}
        tables: {users: {key: id, source: {sql_poll: {driver: sqlite, dsn: %[1]q, query: SELECT * FROM users, snapshot: true}}}}
        cache: disk
output: {stdout: {}}
cache_resources: [ {label: disk, file: {directory: %[2]q}} ]
`, db.DSN, t.TempDir())
	sluice := harness.Run(t, config, old.binary)
	sluice.AwaitLog(`\{"name":"Ada"\}`)
	sluice.Stop()
	db.Exec("DROP TABLE rules", "DROP TABLE users")
	harness.Run(t, config).AwaitLog(`\{"name":"Ada"\}`)
}
