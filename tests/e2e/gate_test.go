//go:build real

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

// stopAtTheGate runs the job on rules that never come, and stops it once it has made its first start.
func (j *job) stopAtTheGate() {
	j.rules = fields{"source": fields{"generate": fields{"mapping": "root = deleted()", "interval": "1h"}}}
	sluice := j.run()
	sluice.AwaitLog("This is the first start")
	sluice.Stop()
	require.Zero(j.t, j.Progress(j.in))
}

func TestAStopAtTheGateCommitsAndFailsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.feed(numbers(0, 100)...)
		j.stopAtTheGate()
		j.inline(j.copyRule())
		j.run()
		assert.Equal(t, numbers(0, 100), j.drained(j.out))
		assert.Empty(t, j.Records(j.dead))
	})
}

func TestAStopAtTheGateHandsAStockOutputNothing(t *testing.T) {
	j := newJob(t)
	path := filepath.Join(t.TempDir(), "out")
	j.input["delivery"] = "at_least_once"
	j.sections["output"] = fields{"file": fields{"path": path}}
	j.feed(numbers(0, 100)...)
	j.stopAtTheGate()
	written, _ := os.ReadFile(path)
	assert.Empty(t, string(written))
}

func TestATopicWhoseRuleComesLateLosesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		other := rule{ID: "other", SourceTopic: "other"}
		table := j.inMySQL(everyRule, other)
		j.feed(numbers(0, 100)...)
		j.run().AwaitLog("No rule names the topic")
		require.NoError(t, table.Store(other, j.copyRule()))
		assert.Equal(t, numbers(0, 100), j.drained(j.out))
		assert.Empty(t, j.Records(j.dead))
	})
}

func TestTheProcessorCountsRecordsBothWays(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "twice", Explode: "[1, 2]", Filter: "this.n >= 70", TargetTopic: j.out}) // an empty pack counts as one sent, until results follow
		j.feed(numbers(0, 70)...)
		sluice := j.run()
		j.AwaitDrained(j.in) // or an empty pack on another thread could be the last to be counted
		j.feed(append(numbers(70, 100), `{"n":`)...)
		j.AwaitDrained(j.in)
		for metric, want := range map[string]float64{
			`processor_received.*processors.0`: 101, `processor_sent.*processors.0`: 61, `processor_error.*processors.0`: 1,
			`sluice_rules_records_total`: 101, `sluice_rules_dropped_total`: 70, `sluice_rules_matched_total.*twice`: 30,
			`sluice_rules_results_total.*twice`: 60, `sluice_rules_failed_total.*json.*twice`: 1,
		} {
			assert.Equal(t, want, sluice.Metric(metric), metric)
		}
	})
}

func TestTheRulesCommandsReadRealServers(t *testing.T) {
	j := newJob(t)
	j.inMySQL(everyRule, rule{ID: "small", Filter: "this.n < 8", TargetTopic: j.Name + ".missing"})
	j.feed(numbers(0, 10)...)

	out, code := j.command("rules", "check")
	assert.Zero(t, code, out)
	assert.Contains(t, out, `.missing" does not exist`)
	out, code = j.command("rules", "try", "--last", "3")
	assert.Zero(t, code, out)
	assert.Contains(t, out, "3 records: 1 result, 2 dropped, 0 failed")

	edited := harness.File(t, "new.json", `[{"id": "small", "filter": "this.n < 5", "target_topic": "`+j.Name+`.missing"}]`)
	out, code = harness.Command(t, []string{"rules", "diff", harness.File(t, "sluice.yaml", j.config()), edited})
	assert.Equal(t, 2, code, out)
	assert.Contains(t, out, "on 10 records: 3 differ")
}
