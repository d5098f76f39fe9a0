//go:build real

package poll

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

// store holds the main example's rules, for topics that begin with a prefix, and a table of users.
type store struct {
	rules, users string // the inputs that read them
	disableBig   func()
}

const (
	cleanFilter    = `this.type != "heartbeat"`
	cleanTransform = `{id: this.event_id, uid: this.user.id, name: lookup("users", this.user.id).name}`
	common         = "interval: 200ms, snapshot: true, timeout: 2s"
)

func inSQL(db *polltest.Database, prefix string) store {
	db.Exec("CREATE TABLE rules (id TEXT, source_topic TEXT, filter TEXT, transform TEXT, target_topic TEXT, target_key TEXT, enabled "+db.Pick("BIT(1)", "BOOLEAN", "BOOLEAN")+")",
		fmt.Sprintf(`INSERT INTO rules VALUES ('clean', '%[1]s.events-*', '%s', '%s', '%[1]s.clean.{{ this.type }}', 'this.user.id', true),
			('big', '%[1]s.events-*', 'this.amount > 900', NULL, '%[1]s.alerts', 'this.user.id', true)`, prefix, cleanFilter, cleanTransform),
		"CREATE TABLE users (id INT, name TEXT)", "INSERT INTO users VALUES (7, 'Ada')")
	input := func(table string) string {
		return fmt.Sprintf("{sql_poll: {driver: %s, dsn: %q, query: SELECT * FROM %s, %s}}", db.Driver, db.DSN, table, common)
	}
	return store{input("rules"), input("users"), func() { db.Exec("UPDATE rules SET enabled = false WHERE id = 'big'") }}
}

func documents(prefix string) (clean, big string) {
	const shared = `"source_topic": "%[1]s.events-*", "target_key": "this.user.id", `
	return fmt.Sprintf(shared+`"filter": %q, "transform": %q, "target_topic": "%[1]s.clean.{{ this.type }}"`, prefix, cleanFilter, cleanTransform),
		fmt.Sprintf(shared+`"filter": "this.amount > 900", "target_topic": "%[1]s.alerts"`, prefix)
}

var stores = map[string]func(t *testing.T, prefix string) store{
	"mysql":    func(t *testing.T, prefix string) store { return inSQL(polltest.MySQL(t), prefix) },
	"postgres": func(t *testing.T, prefix string) store { return inSQL(polltest.Postgres(t), prefix) },
	"sqlite":   func(t *testing.T, prefix string) store { return inSQL(polltest.SQLite(t), prefix) },
	"redis": func(t *testing.T, prefix string) store {
		r := polltest.NewRedis(t)
		clean, big := documents(prefix)
		r.Do("HSET", ":rules", "clean", "{"+clean+"}", "big", "{"+big+"}")
		r.Do("HSET", ":user:7", "id", 7, "name", "Ada")
		input := func(fields string) string {
			return fmt.Sprintf("{redis_poll: {url: %q, %s, %s}}", r.URL, fields, common)
		}
		return store{
			input(`key: "` + r.Name + `:rules", key_column: id`), input(`pattern: "` + r.Name + `:user:*"`),
			func() { r.Do("HSET", ":rules", "big", `{"enabled": false, `+big+"}") },
		}
	},
	"mongodb": func(t *testing.T, prefix string) store {
		m := polltest.NewMongo(t)
		clean, big := documents(prefix)
		m.Put("rules", `{"_id": 1, "id": "clean", `+clean+"}", `{"_id": 2, "id": "big", `+big+"}")
		m.Put("users", `{"_id": 1, "id": 7, "name": "Ada"}`)
		input := func(collection string) string {
			return fmt.Sprintf("{mongodb_poll: {url: %q, database: %s, collection: %s, %s}}", m.URL, m.Name(), collection, common)
		}
		return store{input("rules"), input("users"), func() { m.Put("rules", `{"_id": 2, "id": "big", "enabled": false, `+big+"}") }}
	},
}

func runMainExample(t *testing.T, k *harness.Kafka, s store) (r *harness.Replica, events string) {
	events = k.Topic("events-web", 1)
	return harness.Run(t, fmt.Sprintf(`
input: {kafka_txn: {seed_brokers: [ %[1]q ], topics: [ %[3]s ], consumer_group: %[2]s}}
pipeline: {processors: [ {rules: {source: %[4]s, tables: {users: {source: %[5]s, key: id}}}} ]}
output: {kafka_txn: {seed_brokers: [ %[1]q ], transactional_id: %[2]s}}
`, k.Brokers, k.Name, events, s.rules, s.users)), events
}

func awaitNewRules(t *testing.T, r *harness.Replica) {
	harness.Eventually(t, "the new rules", func() bool { return strings.Count(r.Log(), "Loaded rules") == 2 })
}

func TestTheMainExampleRunsWithItsRulesInEachStore(t *testing.T) {
	t.Parallel()
	for name, fill := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := harness.NewKafka(t)
			s, clean, alerts := fill(t, k.Name), k.Topic("clean.purchase", 1), k.Topic("alerts", 1)
			r, events := runMainExample(t, k, s)
			const purchase = `{"event_id":1,"type":"purchase","user":{"id":7},"amount":950}`
			k.Send(&kgo.Record{Topic: events, Value: []byte(`{"type":"heartbeat"}`)}, &kgo.Record{Topic: events, Value: []byte(purchase)})
			k.AwaitDrained(events)
			s.disableBig()
			awaitNewRules(t, r)
			k.Send(&kgo.Record{Topic: events, Value: []byte(purchase)})
			k.AwaitDrained(events)

			assert.Equal(t, slices.Repeat([]string{`{"id":1,"uid":7,"name":"Ada"}`}, 2), harness.Values(k.Records(clean)))
			assert.Equal(t, []string{purchase}, harness.Values(k.Records(alerts)))
			r.Stop()
		})
	}
}

func TestRulesBehindASilentConnectionShowAsStaleAndRecover(t *testing.T) {
	t.Parallel()
	k, db := harness.NewKafka(t), polltest.MySQL(t)
	p, err := proxy.TCP(db.Addr)
	require.NoError(t, err)
	defer p.Close()
	db.DSN = strings.Replace(db.DSN, db.Addr, p.Addr(), 1)
	s := inSQL(db, k.Name)
	r, _ := runMainExample(t, k, s)
	r.AwaitLog("Loaded rules")

	p.Stall()
	s.disableBig()
	r.AwaitLog("no progress for 2s")
	harness.Eventually(t, "the age to show", func() bool { return r.Metric("sluice_poll_age_seconds") >= 6 })
	p.Heal()
	awaitNewRules(t, r)
	harness.Eventually(t, "the age to fall", func() bool { return r.Metric("sluice_poll_age_seconds") < 2 })
}
