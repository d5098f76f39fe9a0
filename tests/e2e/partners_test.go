//go:build real

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/harness"
)

// outputTo is the job's output, with a fixed topic.
func (j *job) outputTo(topic string) fields {
	output := maps.Clone(j.output)
	output["topic"] = topic
	return fields{"kafka_txn": output}
}

// killAtFirstCommit loses the job's first transaction, so that any write outside of it would show twice.
func (j *job) killAtFirstCommit(outputs func() fields) {
	held := j.proxied().Hold(kmsg.EndTxn)
	j.sections["output"] = outputs()
	sluice := j.run()
	harness.Eventually(j.t, "a transaction", closed(held.Caught))
	sluice.Restart()
}

func TestTheCasesOfASwitchShareOneTransaction(t *testing.T) {
	j := newJob(t)
	high := j.Topic("high", 1)
	j.feed(numbers(0, 100)...)
	j.killAtFirstCommit(func() fields {
		return fields{"switch": fields{"cases": []fields{{"check": "this.n >= 50", "output": j.outputTo(high)}, {"output": j.outputTo(j.out)}}}}
	})
	assert.Equal(t, numbers(0, 50), j.drained(j.out))
	assert.Equal(t, numbers(50, 100), j.drained(high))
}

func TestTheOutputsOfABrokerShareOneTransaction(t *testing.T) {
	j := newJob(t)
	second := j.Topic("second", 1)
	j.feed(numbers(0, 100)...)
	j.killAtFirstCommit(func() fields {
		return fields{"broker": fields{"pattern": "fan_out", "outputs": []fields{j.outputTo(j.out), j.outputTo(second)}}}
	})
	assert.Equal(t, numbers(0, 100), j.drained(j.out))
	assert.Equal(t, numbers(0, 100), j.drained(second))
}

func TestARecordThatOneOutputRefusesLeavesNothingInTheOther(t *testing.T) {
	j := newJob(t)
	small := j.Topic("small", 1, "max.message.bytes=500")
	j.sections["output"] = fields{"broker": fields{"pattern": "fan_out", "outputs": []fields{j.outputTo(j.out), j.outputTo(small)}}}
	j.feed(`{"n":0}`, string(noise(1000)), `{"n":1}`)
	j.run()
	j.onlyLetter(1)
	assert.Equal(t, numbers(0, 2), j.drained(j.out))
	assert.Equal(t, numbers(0, 2), j.drained(small))
}

func TestStockProcessorsThatSplitAndWipeKeepThePromise(t *testing.T) {
	j := newJob(t)
	j.after = []any{
		fields{"split": fields{"size": 7}},
		fields{"mapping": "meta = deleted()\nroot = [{\"n\": this.n * 2}, {\"n\": this.n * 2 + 1}]"},
		fields{"unarchive": fields{"format": "json_array"}},
	}
	j.feed(numbers(0, 1000)...)
	j.killAtFirstCommit(func() fields { return j.outputTo(j.out) })
	assert.Equal(t, numbers(0, 2000), j.drained(j.out))
}

func TestSmallBatchesKeepTheirOrderThroughManyThreads(t *testing.T) {
	j := newJob(t)
	j.input["max_batch_records"] = 5
	j.sections["pipeline"] = fields{"threads": 4, "processors": []fields{
		{"rules": j.rules},
		{"mapping": `root = if batch_size() > 5 { throw("the batch is too large") }`},
		{"sleep": fields{"duration": `${! if this.n % 20 == 0 { "20ms" } else { "0s" } }`}},
	}}
	j.feed(numbers(0, 300)...)
	j.run()
	assert.Equal(t, numbers(0, 300), j.drained(j.out))
}

func TestTheInputAloneCommitsOffsetsAfterAStockOutputsAck(t *testing.T) {
	j := newJob(t)
	obstacle := harness.File(t, "obstacle", "")
	path := filepath.Join(obstacle, "results")
	j.sections["output"] = fields{"file": fields{"path": path, "codec": "lines"}}
	j.feed(numbers(0, 100)...)
	j.run().AwaitLog("not a directory")
	require.Zero(t, j.Progress(j.in))

	require.NoError(t, os.Remove(obstacle))
	j.AwaitDrained(j.in)
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, numbers(0, 100), strings.Fields(string(written)))
}

func TestTheOutputAloneHasCommittedAllWhenAStockInputEnds(t *testing.T) {
	j := newJob(t)
	j.sections["input"] = fields{"generate": fields{"count": 100, "batch_size": 100, "interval": "", "mapping": `root.n = counter() - 1`}}
	require.Zero(t, j.run().AwaitExit())
	assert.NotContains(t, j.transactions(), "Ongoing")
	assert.Equal(t, numbers(0, 100), harness.Values(j.Records(j.out)))
}

func TestTwoClustersNeedAtLeastOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		other := strictKafka(t)
		abroad := other.Topic("out", 1)
		j.output["seed_brokers"], j.output["dead_letter_topic"] = []string{other.Brokers}, other.Topic("dead", 1)
		j.inline(rule{ID: "copy", TargetTopic: abroad})
		j.feed(numbers(0, 100)...)
		output, code := j.command("run")
		assert.NotZero(t, code)
		assert.Contains(t, output, "at_least_once")

		j.input["delivery"] = "at_least_once"
		j.run()
		j.AwaitDrained(j.in)
		assert.Equal(t, numbers(0, 100), harness.Values(other.Records(abroad)))
	})
}

func TestEachStreamOfAProcessIsExactlyOnce(t *testing.T) {
	a := newJob(t)
	b := *a
	b.Kafka = harness.NewKafka(t)
	b.in, b.out = b.Topic("in", 1), b.Topic("out", 1)
	held := a.proxied().Hold(kmsg.EndTxn)
	b.input, b.output = maps.Clone(a.input), maps.Clone(a.output)
	b.input["topics"], b.input["consumer_group"], b.output["transactional_id"] = []string{b.in}, b.Name, b.Name
	b.inline(b.copyRule())
	a.feed(numbers(0, 100)...)
	b.feed(numbers(100, 200)...)

	sluice := harness.Start(t, []string{"streams", harness.File(t, "a.yaml", a.config()), harness.File(t, "b.yaml", b.config())})
	harness.Eventually(t, "a transaction", closed(held.Caught))
	sluice.Restart()
	assert.Equal(t, numbers(0, 100), a.drained(a.out))
	assert.Equal(t, numbers(100, 200), b.drained(b.out))
}
