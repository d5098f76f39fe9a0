package replaycmd_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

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

	require.Contains(t, replay("--dry-run"), "Of 2 dead letters in dead, 1 would pass and 1 would fail again.")
	require.Empty(t, kafka.Records(out))

	summary := replay()
	require.Contains(t, summary, fmt.Sprintf("Replayed 2 dead letters from dead: 1 passed, 1 failed again and went back.\n\nResults:\n%10d  out\n", 1))
	require.Contains(t, summary, "not ok")
	require.Contains(t, summary, "Passed over 3 records")

	require.Contains(t, replay(), "Replayed 1 dead letters from dead: 0 passed, 1 failed again")
	require.Equal(t, []string{`{"at":7,"ok":true}`}, harness.Values(kafka.Records(out)))
}

func TestTheLettersOfAStockInputAreNotProcessedTwice(t *testing.T) {
	stock := harness.File(t, "stock.yaml", `
input: {stdin: {}}
output: {kafka_txn: {seed_brokers: [unused], transactional_id: t, dead_letter_topic: dead}}`)
	output, code := harness.Command(t, []string{"replay", stock})
	require.Equal(t, 1, code)
	require.Contains(t, output, "must not run on it twice")
}
