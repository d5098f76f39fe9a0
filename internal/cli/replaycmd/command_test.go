package replaycmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

const config = `
input:
  kafka_txn: {seed_brokers: ["${BROKERS}"], topics: ["${NAME}.in"], consumer_group: etl}
  processors: [ {resource: parse} ]
pipeline:
  processors: [ {mutation: 'root.at = @kafka_offset'} ]
output:
  kafka_txn: {seed_brokers: ["${BROKERS}"], transactional_id: etl, topic: "${NAME}.out", dead_letter_topic: "${NAME}.dead"}
processor_resources:
  - label: parse
    mapping: root = if this.ok { this } else { throw("not ok") }
`

func letter(kafka *harness.Kafka, job, origin string, offset int, value string) *kgo.Record {
	r := &kgo.Record{Topic: kafka.Name + ".dead", Value: []byte(value)}
	for key, value := range map[string]string{"job": job, "topic": origin, "partition": "0", "offset": strconv.Itoa(offset), "timestamp_ms": "5"} {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: "sluice_" + key, Value: []byte(value)})
	}
	return r
}

func TestEachLetterOfTheJobIsReplayedOnce(t *testing.T) {
	t.Parallel()
	kafka := harness.FakeKafka(t)
	in, out, dead := kafka.Topic("in", 1), kafka.Topic("out", 1), kafka.Topic("dead", 2)
	kafka.Send(letter(kafka, "etl", in, 7, `{"ok":true}`), letter(kafka, "etl", in, 8, `{"ok":false}`),
		letter(kafka, "another", in, 9, `{"ok":true}`), letter(kafka, "etl", "no-longer-read", 9, `{"ok":true}`),
		&kgo.Record{Topic: dead, Value: []byte("no letter")})
	replay := func(flags ...string) string {
		output, code := harness.Command(t, append([]string{"replay", harness.File(t, "etl.yaml", config)}, flags...), "BROKERS="+kafka.Brokers, "NAME="+kafka.Name)
		require.Zero(t, code, output)
		return strings.ReplaceAll(output, kafka.Name+".", "")
	}

	const counts = "3 dead letters from dead: 1 delivered, 0 dropped by a rule, 1 failed again, 1 kept, 0 superseded."
	require.Contains(t, replay("--dry-run"), "A replay would take "+counts)
	require.Empty(t, kafka.Records(out))

	summary := replay()
	require.Contains(t, summary, fmt.Sprintf("Replayed %s\n\nResults:\n%10d  out\n", counts, 1))
	require.Contains(t, summary, "not ok")
	require.Contains(t, summary, `"no-longer-read", which the config does not read`)
	require.Contains(t, summary, "2 records were passed over")

	require.Contains(t, replay(), "Replayed 2 dead letters from dead: 0 delivered, 0 dropped by a rule, 1 failed again, 1 kept")
	require.Equal(t, []string{`{"at":7,"ok":true}`}, harness.Values(kafka.Records(out)))
}

func TestALetterThatCannotBeReadStays(t *testing.T) {
	j := newJob(t)
	later, damaged := letter(j.Kafka, j.Name, j.in, 0, "later"), letter(j.Kafka, j.Name, j.in, 1, "damaged")
	later.Headers = slices.DeleteFunc(later.Headers, func(h kgo.RecordHeader) bool { return h.Key == "sluice_job" })
	later.Headers = append(later.Headers, kgo.RecordHeader{Key: "sluice_job", Value: []byte(j.Name)}, kgo.RecordHeader{Key: "sluice_format", Value: []byte("9")})
	damaged.Headers = slices.DeleteFunc(damaged.Headers, func(h kgo.RecordHeader) bool { return h.Key == "sluice_offset" })
	j.Send(later, damaged)
	j.rules = []rule{j.copyTo("a", j.out)}
	summary := j.succeed("replay")
	require.Contains(t, summary, "2 kept")
	require.Contains(t, summary, "which this release does not know")
	letters := j.Records(j.dead)
	require.Equal(t, []string{"later", "damaged", "later", "damaged"}, harness.Values(letters))
	require.Equal(t, later.Headers, letters[2].Headers)
	require.Empty(t, j.Records(j.out))
}

func TestWhatTheFlagsPassOverStaysWithItsTime(t *testing.T) {
	j := newJob(t)
	other := j.Topic("other", 1)
	old, recent := letter(j.Kafka, j.Name, j.in, 0, "old"), letter(j.Kafka, j.Name, j.in, 1, "recent")
	old.Timestamp = time.Now().Add(-time.Hour)
	j.Send(old, recent)
	j.rules = []rule{j.copyTo("a", j.out), j.copyTo("b", other)}
	since := time.Now().Add(-time.Minute).Format(time.RFC3339)

	require.Contains(t, j.succeed("replay", "--rule", "a", "--since", since), "2 letters stay for a later replay")
	j.succeed("replay", "--since", since)
	require.Equal(t, []string{"recent"}, j.values(j.out))
	require.Equal(t, []string{"recent"}, j.values(other))
	j.succeed("replay")
	require.Equal(t, []string{"recent", "old"}, j.values(j.out))
	require.Equal(t, []string{"recent", "old"}, j.values(other))

	summary := j.succeed("replay", "--again", "--rule", "b")
	require.Contains(t, summary, "2 of the letters had been taken before, and give 2 results")
	require.ElementsMatch(t, []string{"recent", "old", "recent", "old"}, j.values(other), "each record has had several letters")
	require.Len(t, j.values(j.out), 2)
	require.Contains(t, j.succeed("replay"), "No dead letters")

	require.Contains(t, j.fail("replay", "--rule", "typo"), `no rule "typo"`)
	require.Contains(t, j.fail("replay", "--since", "yesterday"), "not a time")
}

func TestAReplayFindsRulesThatAreAResource(t *testing.T) {
	j := newJob(t)
	j.Send(letter(j.Kafka, j.Name, j.in, 0, "{}"))
	output, code := harness.Command(t, []string{"replay", "--rule", "a", harness.File(t, "etl.yaml", fmt.Sprintf(`
input: {kafka_txn: {seed_brokers: [%[1]q], topics: [%[2]s.in], consumer_group: %[2]s}}
pipeline: {processors: [ {resource: route} ]}
output: {kafka_txn: {seed_brokers: [%[1]q], transactional_id: etl, dead_letter_topic: %[2]s.dead}}
processor_resources: [ {label: route, rules: {inline: [ {id: a, target_topic: %[2]s.out} ]}} ]`, j.Brokers, j.Name))})
	require.Zero(t, code, output)
	require.Equal(t, []string{"{}"}, j.values(j.out))
}

func TestThePastRowsOfAPollCannotBeReadAgain(t *testing.T) {
	j := newJob(t)
	users := j.Topic("users", 1, "cleanup.policy=compact")
	row := letter(j.Kafka, "rows", "", 0, "{}")
	row.Key = []byte("k")
	j.Send(row)
	run := func(topic string, args ...string) string {
		output, _ := harness.Command(t, append(args, harness.File(t, "poll.yaml", fmt.Sprintf(`
input: {label: rows, sql_poll: {driver: sqlite, dsn: unused, query: SELECT id FROM t, cursor: {columns: [id], commit_with: out}}}
output: {label: out, kafka_txn: {seed_brokers: [%q], transactional_id: etl, topic: %s, dead_letter_topic: %s}}`, j.Brokers, topic, j.dead))))
		return output
	}
	require.Contains(t, run(j.out, "backfill", "--rule", "a", "--from", "earliest"), "a poll keeps no past rows")
	require.Contains(t, run(users, "replay"), "cannot be read again")
	require.Contains(t, run(j.out, "replay"), "1 delivered")
	require.Empty(t, j.Records(users))
}

func TestTheLettersOfAStockInputAreNotProcessedTwice(t *testing.T) {
	stock := harness.File(t, "stock.yaml", `
input: {stdin: {}}
output: {kafka_txn: {seed_brokers: [unused], transactional_id: t, dead_letter_topic: dead}}`)
	output, code := harness.Command(t, []string{"replay", stock})
	require.Equal(t, 1, code)
	require.Contains(t, output, "must not run on it twice")
}
