package rulescmd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func kafkaConfig(t *testing.T, brokers, rules string) string {
	return file(t, "config.yaml", fmt.Sprintf(`
input: { kafka_txn: { seed_brokers: [ %[1]q ], topics: [ "events-web,orders" ], consumer_group: "${UNSET_GROUP}" } }
pipeline: { processors: [ { rules: { inline: %[2]s } } ] }
output: { kafka_txn: { seed_brokers: [ %[1]q ], transactional_id: "${UNSET_GROUP}" } }
`, brokers, rules))
}

func startKafka(t *testing.T) (string, *kgo.Client) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events-web", "exists"), kfake.AllowAutoTopicCreation())
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events-web"))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord(click), kgo.StringRecord(heartbeat), kgo.StringRecord(purchase)).FirstErr())
	return cluster.ListenAddrs()[0], client
}

func TestCheckWarnsAboutTopics(t *testing.T) {
	brokers, _ := startKafka(t)
	const rules = "[" + cleanRule + "," + bigRule + `, {"id": "typo", "source_topic": "odrers", "target_topic": "exists"}]`
	out := mustRun(t, "", "check", kafkaConfig(t, brokers, rules))
	require.True(t, strings.HasSuffix(version.ReplaceAllString(out, "V"), lines(
		`version V`,
		`  warning: rule "big": the target_topic "alerts" does not exist; its records will fail until it does`,
		`  warning: no rule names the input's topic "orders", so its records will fail`,
		`  warning: rule "typo": source_topic "odrers" matches none of the input's topics`,
	)), out)

	unset := kafkaConfig(t, "${UNSET_BROKERS}", rules)
	require.Contains(t, mustRun(t, "", "check", unset), "the target topics were not checked")
	require.Contains(t, mustRun(t, "", "check", "--brokers", brokers, unset), `"alerts" does not exist`)
}

func TestTryAndDiffReadATopicAndLeaveNoTrace(t *testing.T) {
	brokers, client := startKafka(t)
	path := kafkaConfig(t, brokers, eventRules)

	out := mustRun(t, "", "try", "--topic", "events-web", "--last", "2", path)
	require.Regexp(t, `(?s)^events-web:0:1, .*events-web:0:2, .*2 records: 2 results, 1 dropped`, out)
	require.Regexp(t, `(?s)^events-web:0:0, .*1 record: 1 result`, mustRun(t, "", "try", "--topic", "events-web:0:0", path))

	out, code := run(t, "", "diff", "--last", "100", path, file(t, "new.json", "["+cleanRule+"]"))
	require.Equal(t, 2, code)
	require.Contains(t, out, "big: vanish, events-web:0:2")

	for topic, cause := range map[string]string{"missing": `topic "missing" does not exist`, "events-web:0:9": "has no offset 9", "events-web:0": "is neither a topic nor"} {
		out, code := run(t, "", "try", "--topic", topic, path)
		require.Equal(t, 1, code)
		require.Contains(t, out, cause)
	}

	groups, err := kadm.NewClient(client).ListGroups(t.Context())
	require.NoError(t, err)
	require.Empty(t, groups)
	topics, err := kadm.NewClient(client).ListTopics(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"events-web", "exists"}, topics.Names())
}

func TestTryShowsWhyALetterFailed(t *testing.T) {
	brokers, client := startKafka(t)
	letter := &kgo.Record{Topic: "exists", Value: []byte(click)}
	for name, value := range map[string]string{
		"error": "the topic clean.click is missing", "topic": "events-web", "partition": "0", "offset": "7", "timestamp_ms": "1",
	} {
		letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: "sluice_" + name, Value: []byte(value)})
	}
	require.NoError(t, client.ProduceSync(t.Context(), letter).FirstErr())
	path := file(t, "config.yaml", fmt.Sprintf(`
pipeline: { processors: [ { rules: { inline: %s } } ] }
output: { kafka_txn: { seed_brokers: [ %q ], transactional_id: t, dead_letter_topic: exists } }
`, eventRules, brokers))
	require.Regexp(t, `(?s)^events-web:0:7, .*a dead letter because: the topic clean.click is missing\n.*1 record: 1 result`,
		mustRun(t, "", "try", "--topic", "exists", path))
}

func TestAStrictCheckFailsOnAWarning(t *testing.T) {
	brokers, _ := startKafka(t)
	mustRun(t, "", "check", "--strict", kafkaConfig(t, brokers, `[{"id": "all", "target_topic": "exists"}]`))
	path, rules := kafkaConfig(t, brokers, `[{"id": "all", "target_topic": "missing"}]`), file(t, "rules.json", `[{"id": "a", "source_topic": "orders"}]`)
	for _, args := range [][]string{{"check", "--strict", path}, {"check", "--strict", "--file", rules, path}} {
		out, code := run(t, "", args...)
		require.Equal(t, 1, code)
		require.Contains(t, out, "1 warning, and --strict allows none")
	}
}
