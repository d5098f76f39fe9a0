package replaycmd_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/tests/harness"
)

type (
	fields = map[string]any
	rule   = map[string]any
)

// job is a config in the making, on a broker of its own.
type job struct {
	*harness.Kafka
	cluster       *kfake.Cluster
	t             *testing.T
	in, out, dead string
	rules         []rule
	after         []any                     // processors that follow the rules
	around        func(rules fields) fields // gives the processor that holds them, if they are in one
}

func newJob(t *testing.T) *job {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	k := harness.KafkaAt(t, cluster.ListenAddrs()[0])
	return &job{Kafka: k, cluster: cluster, t: t, in: k.Topic("in", 1), out: k.Topic("out", 1), dead: k.Topic("dead", 1)}
}

func (*job) copyTo(id, topic string) rule { return rule{"id": id, "target_topic": topic} }

func (j *job) config() string {
	brokers := []string{j.Brokers}
	rules := fields{"rules": fields{"inline": j.rules, "isolation": "rule"}}
	if j.around != nil {
		rules = j.around(rules)
	}
	text, err := yaml.Marshal(fields{
		"input":    fields{"kafka_txn": fields{"seed_brokers": brokers, "topics": []string{j.in}, "consumer_group": j.Name}},
		"pipeline": fields{"processors": append([]any{rules}, j.after...)},
		"output":   fields{"kafka_txn": fields{"seed_brokers": brokers, "transactional_id": j.Name, "dead_letter_topic": j.dead}},
	})
	require.NoError(j.t, err)
	return string(text)
}

// day is the time of the first record. Each later one is a minute newer.
var day = time.Now().Add(-24 * time.Hour).Truncate(time.Minute).UTC()

func minute(n int) string { return day.Add(time.Duration(n) * time.Minute).Format(time.RFC3339) }

// feed sends records that are written "key=value". An empty value is a tombstone.
func (j *job) feed(records ...string) {
	stored, err := j.Stored(j.t.Context(), j.in)
	require.NoError(j.t, err)
	for i, text := range records {
		key, value, _ := strings.Cut(text, "=")
		r := &kgo.Record{Topic: j.in, Key: []byte(key), Timestamp: day.Add(time.Duration(stored+i) * time.Minute)}
		if value != "" {
			r.Value = []byte(value)
		}
		j.Send(r)
	}
}

// run has the job pass all that it has been fed, and stop.
func (j *job) run() {
	sluice := harness.Run(j.t, j.config())
	j.AwaitDrained(j.in)
	sluice.Stop()
}

// expire does what retention would to the records before an offset.
func (j *job) expire(topic string, before int64) {
	deleted, err := j.Admin.DeleteRecords(j.t.Context(), kadm.Offsets{topic: {0: {Topic: topic, At: before}}})
	require.NoError(j.t, err)
	require.NoError(j.t, deleted.Error())
}

func (j *job) command(wantedCode int, args []string) string {
	j.t.Helper()
	output, code := harness.Command(j.t, append(args, harness.File(j.t, "etl.yaml", j.config())))
	require.Equal(j.t, wantedCode, code, output)
	return strings.ReplaceAll(output, j.Name+".", "")
}

func (j *job) succeed(args ...string) string {
	j.t.Helper()
	return j.command(0, args)
}

func (j *job) fail(args ...string) string {
	j.t.Helper()
	return j.command(1, args)
}

func (j *job) values(topic string) []string { return harness.Values(j.Records(topic)) }

// pairs gives a topic's records as feed takes them.
func (j *job) pairs(topic string) (all []string) {
	for _, r := range j.Records(topic) {
		all = append(all, string(r.Key)+"="+string(r.Value))
	}
	return all
}
