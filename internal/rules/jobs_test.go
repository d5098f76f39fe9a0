package rules_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// job is a file of testdata/jobs: rules in the style of a real job, with records and their right results.
type job struct {
	Rules  json.RawMessage
	Tables map[string]struct {
		Key  string
		Rows json.RawMessage
	}
	Records []struct {
		jobRecord
		Millis *int64 `json:"timestamp_ms"`
	}
	Expect []jobRecord
	Failed []int
}

type jobRecord struct {
	Topic      string
	Key, Value *string
}

func loadJobs(t testing.TB) map[string]job {
	files := must(filepath.Glob("testdata/jobs/*.json"))
	require.NotEmpty(t, files)
	jobs := map[string]job{}
	for _, file := range files {
		var j job
		require.NoError(t, json.Unmarshal(must(os.ReadFile(file)), &j))
		jobs[filepath.Base(file)] = j
	}
	return jobs
}

func (j job) compile(t testing.TB) (*rules.Ruleset, []*rules.Input) {
	var env rules.Env
	tables := rules.Tables{}
	for name, table := range j.Tables {
		env.Tables, tables[name] = append(env.Tables, name), must(rules.LoadTable(table.Rows, table.Key))
	}
	set, err := rules.Compile(j.Rules, env)
	require.NoError(t, err)
	var inputs []*rules.Input
	for _, r := range j.Records {
		source := &record.Entry{Topic: r.Topic, Key: bytesOf(r.Key), Value: bytesOf(r.Value)}
		if r.Millis != nil {
			source.Timestamp = time.UnixMilli(*r.Millis)
		}
		inputs = append(inputs, &rules.Input{Record: record.From(source), Tables: tables})
	}
	return set, inputs
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

func textOf(data []byte) *string {
	if data == nil {
		return nil
	}
	return new(string(data))
}

func TestJobsGiveTheirExactBytes(t *testing.T) {
	for name, j := range loadJobs(t) {
		t.Run(name, func(t *testing.T) {
			set, inputs := j.compile(t)
			runner := set.NewRunner()
			var results []record.Record // all are read at the end, as they must outlive later records
			var failed []int
			for i, in := range inputs {
				own := runner.Apply(nil, in)
				if len(own) > 0 && own[0].Err != nil {
					t.Logf("record %d: %v", i, own[0].Err)
					failed, own = append(failed, i), nil
				}
				assert.Equal(t, own, set.Explain(in).Results, "Explain differs on record %d", i)
				results = append(results, own...)
			}
			var got []jobRecord
			for _, r := range results {
				got = append(got, jobRecord{r.Target, textOf(r.Key), textOf(r.Value)})
			}
			assert.Equal(t, j.Expect, got)
			assert.Equal(t, j.Failed, failed)
		})
	}
}
