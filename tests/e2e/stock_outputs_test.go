//go:build real

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/tests/harness"
)

// failOneOfFive feeds five records, of which the job's rule fails the third. It gives a file output, and what that holds.
func (j *job) failOneOfFive() (output fields, written func() []string) {
	j.inline(rule{ID: "mask", Transform: `this.n == 2 ? fail("no") : {n: this.n}`, TargetTopic: j.out})
	j.feed(`{"n":0}`, `{"n":1}`, `{"n":2,"ssn":"078-05-1120"}`, `{"n":3}`, `{"n":4}`)
	path := filepath.Join(j.t.TempDir(), "out")
	return fields{"file": fields{"path": path}}, func() []string {
		text, _ := os.ReadFile(path) // It is missing until the first write.
		return strings.Fields(string(text))
	}
}

func TestBeforeAStockOutputAPartitionWaitsAtAFailedRecord(t *testing.T) {
	j := newJob(t)
	file, written := j.failOneOfFive()
	j.sections["output"] = file
	sluice := j.run()
	harness.Eventually(t, "a second try", func() bool { return sluice.Metric("sluice_rules_failed_total") > 1 || j.Progress(j.in) == 5 })
	assert.Equal(t, numbers(0, 2), written())
	assert.Equal(t, 2, j.Progress(j.in))
	assert.Regexp(t, "waits at .*mask.*Give failed records a place", sluice.Log())
	sluice.Stop()

	j.sections["output"] = fields{"switch": fields{"cases": []fields{{"check": "errored()", "output": fields{"drop": fields{}}}, {"output": file}}}}
	j.run()
	j.AwaitDrained(j.in)
	assert.Equal(t, append(numbers(0, 2), numbers(3, 5)...), written())
}

func TestBesideKafkaAStockOutputLeavesAFailedRecordToTheDeadLetters(t *testing.T) {
	t.Parallel()
	for name, mix := range map[string]func(kafka, file fields) fields{
		"broker": func(kafka, file fields) fields { return fields{"broker": fields{"outputs": []fields{file, kafka}}} },
		"switch": func(kafka, file fields) fields {
			return fields{"switch": fields{"cases": []fields{{"check": "this.n > 9", "output": kafka}, {"output": file}}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			file, written := j.failOneOfFive()
			j.sections["output"] = mix(j.outputTo(j.out), file)
			j.run()
			j.AwaitDrained(j.in)
			assert.Equal(t, append(numbers(0, 2), numbers(3, 5)...), written())
			letter, _ := j.onlyLetter(2)
			assert.Equal(t, []string{"mask"}, header(letter, "sluice_rule"))
		})
	}
}
