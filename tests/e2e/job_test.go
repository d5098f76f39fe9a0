//go:build real

package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/workload"
)

type (
	fields = map[string]any
	rule   = workload.Rule
)

// A job is a config in the making. As it comes, it copies the topic in to the topic out, with dead letters in dead.
type job struct {
	*harness.Kafka
	t             *testing.T
	in, out, dead string

	input, output fields // of the kafka_txn components
	rules         fields // of the rules processor
	after         []any  // processors that follow the rules
	sections      fields // whole top-level sections, which replace ours
	way           string // "packed" or "not packed", where the test has chosen
}

// bothWays runs a test with batches packed, and with a message for each record.
func bothWays(t *testing.T, test func(*testing.T, *job)) {
	bothWaysOn(t, harness.NewKafka, test)
}

func bothWaysOn(t *testing.T, cluster func(testing.TB) *harness.Kafka, test func(*testing.T, *job)) {
	t.Parallel()
	for name, way := range map[string]string{"packed": "packed", "unpacked": "not packed"} {
		t.Run(name, func(t *testing.T) {
			j := newJobOn(t, cluster)
			j.way = way
			test(t, j)
		})
	}
}

// newJob is for a test whose config leaves no choice of way.
func newJob(t *testing.T) *job { return newJobOn(t, harness.NewKafka) }

func newJobOn(t *testing.T, cluster func(testing.TB) *harness.Kafka) *job {
	t.Parallel()
	k := cluster(t)
	j := &job{Kafka: k, t: t, in: k.Topic("in", 2), out: k.Topic("out", 1), dead: k.Topic("dead", 1), sections: fields{}}
	j.input = fields{"topics": []string{j.in}, "consumer_group": k.Name, "instance_id": "one"}
	j.output = fields{"transactional_id": k.Name, "dead_letter_topic": j.dead}
	j.connectTo(k.Brokers)
	j.inline(j.copyRule())
	return j
}

func (j *job) copyRule() rule       { return rule{ID: "copy", TargetTopic: j.out} }
func (j *job) inline(rules ...rule) { j.rules = fields{"inline": rules} }

// both sets a field of the input and of the output.
func (j *job) both(field string, value any) { j.input[field], j.output[field] = value, value }

func (j *job) connectTo(brokers string) { j.both("seed_brokers", []string{brokers}) }

// inMySQL keeps the rules in a table, which the job polls with the given query.
func (j *job) inMySQL(query string, rules ...rule) *workload.RulesTable {
	table, err := workload.CreateRulesTable(harness.Env(j.t, "SLUICE_TEST_MYSQL"), j.Name, j.Name+".", j.Name+".")
	require.NoError(j.t, err)
	j.t.Cleanup(table.Drop)
	if len(rules) > 0 {
		require.NoError(j.t, table.Store(rules...))
	}
	j.pollRules(table.DSN, query)
	return table
}

const everyRule = "SELECT * FROM rules"

func (j *job) pollRules(dsn, query string) {
	j.rules = fields{"source": fields{"sql_poll": fields{"driver": "mysql", "dsn": dsn, "query": query, "interval": "500ms", "snapshot": true}}}
}

func (j *job) config() string {
	processors := append([]any{fields{"rules": j.rules}}, j.after...)
	if j.way == "not packed" {
		processors = append(processors, fields{"noop": fields{}})
	}
	config := fields{"input": fields{"kafka_txn": j.input}, "pipeline": fields{"processors": processors}, "output": fields{"kafka_txn": j.output}}
	for name, section := range j.sections {
		config[name] = section
	}
	text, err := yaml.Marshal(config)
	require.NoError(j.t, err)
	return string(text)
}

func (j *job) run() *harness.Replica {
	j.t.Helper()
	sluice := harness.Run(j.t, j.config())
	if j.way != "" {
		sluice.AwaitLog("Batches are " + j.way)
	}
	return sluice
}

// command runs a command whose last argument is the job's config.
func (j *job) command(args ...string) (output string, code int) {
	return harness.Command(j.t, append(args, harness.File(j.t, "sluice.yaml", j.config())))
}

// feed sends values to the first partition of in.
func (j *job) feed(values ...string) { j.feedTo(j.in, 0, values...) }

func (j *job) feedTo(topic string, partition int32, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	j.Send(records...)
}

// drained waits until all of in is committed, and gives the values that a topic then holds.
func (j *job) drained(topic string) []string {
	j.t.Helper()
	j.AwaitDrained(j.in)
	return harness.Values(j.Records(topic))
}

// expect waits for a topic to hold these values, and no others.
func (j *job) expect(topic string, values ...string) {
	j.t.Helper()
	require.Equal(j.t, values, harness.Values(j.Await(len(values), topic)), topic)
}

// numbers gives {"n":from} to {"n":to-1}.
func numbers(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

// header gives the values of a record's headers of one name.
func header(r *kgo.Record, name string) (values []string) {
	for _, h := range r.Headers {
		if h.Key == name {
			values = append(values, string(h.Value))
		}
	}
	return values
}

// onlyLetter expects one dead letter, for the record at that offset of in's first partition, and gives it with its cause.
func (j *job) onlyLetter(offset int) (letter *kgo.Record, cause string) {
	j.t.Helper()
	j.AwaitDrained(j.in)
	letters := j.Records(j.dead)
	require.Len(j.t, letters, 1)
	letter = letters[0]
	require.Equal(j.t, []string{j.in}, header(letter, "sluice_topic"))
	require.Equal(j.t, []string{"0"}, header(letter, "sluice_partition"))
	require.Equal(j.t, []string{strconv.Itoa(offset)}, header(letter, "sluice_offset"))
	require.Len(j.t, header(letter, "sluice_error"), 1)
	return letter, header(letter, "sluice_error")[0]
}

func closed(signal <-chan struct{}) func() bool {
	return func() bool {
		select {
		case <-signal:
			return true
		default:
			return false
		}
	}
}
