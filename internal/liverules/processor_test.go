package liverules

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/tests/fakes"
)

type fixture struct {
	*Processor
	rules, blocked fakes.Source
	log            fakes.Log

	mu     sync.Mutex
	series map[string]int64
}

// start runs a processor with the table `blocked` and the secret `pepper`. It returns once both snapshots are in force.
func start(t *testing.T, rows, blocked string) *fixture {
	f := &fixture{rules: make(fakes.Source), blocked: make(fakes.Source), series: map[string]int64{}}
	config := Config{
		Rules:   from(f.rules, ""),
		Tables:  map[string]Document{"blocked": from(f.blocked, "id")},
		Secrets: map[string]string{"pepper": "very secret"},
	}
	var err error
	f.Processor, err = Start(config, new(gateFixture).register, &f.log, telemetry.NewMeter(f.open))
	require.NoError(t, err)
	t.Cleanup(f.Close)
	load(f.rules, rows)
	load(f.blocked, blocked)
	return f
}

func (f *fixture) open(metric *telemetry.Metric) telemetry.Report {
	return func(value int64, labels ...string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		name := metric.Name + "{" + strings.Join(labels, ",") + "}"
		if metric.Kind == telemetry.KindCounter {
			value += f.series[name]
		}
		f.series[name] = value
	}
}

// load sends twice, since the loader takes the second only once it is done with the first.
func load(source fakes.Source, data string) {
	source <- data
	source <- data
}

func applyTo(batch *Batch, topic string, values ...string) (results []record.Record) {
	for i, value := range values {
		source := &record.Entry{Topic: topic, Offset: int64(i), Value: []byte(value)}
		results = batch.Apply(results, &rules.Input{Record: record.From(source)})
	}
	return results
}

func (f *fixture) apply(topic string, values ...string) []record.Record {
	batch := f.Begin()
	defer batch.End()
	return applyTo(batch, topic, values...)
}

const routing = `[
	{"id": "big", "source_topic": "in", "filter": "this.n > 900", "target_topic": "alerts"},
	{"id": "typed", "source_topic": "in", "filter": "this.type != nil", "target_topic": "out.{{ this.type }}"},
	{"id": "vet", "source_topic": "in", "filter": "this.card != nil && fail('bad card ' + this.card)"}]`

func TestEveryRecordIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, routing, `[]`)
		batch := f.Begin()
		applyTo(batch, "in", `{"n": 950, "type": "a"}`, `{"type": "a"}`, `{"type": "b"}`, `{}`, `{"n": "950"}`)
		applyTo(batch, "elsewhere", `{}`)
		batch.End()
		synctest.Wait()

		require.Subset(t, f.series, map[string]int64{
			"sluice_rules_records_total{in}":                5,
			"sluice_rules_dropped_total{in}":                1,
			"sluice_rules_results_total{in,typed}":          3,
			"sluice_rules_matched_total{big}":               1,
			"sluice_rules_failed_total{in,big,type}":        1,
			"sluice_rules_failed_total{elsewhere,,no_rule}": 1,
			"sluice_gate_shut{}":                            0,
			"sluice_snapshot_rows{rules}":                   3,
		})
		view := f.View()
		require.Equal(t, []TopicCounts{{Topic: "elsewhere", Records: 1, Failed: 1}, {Topic: "in", Records: 5, Dropped: 1, Failed: 1}}, view.Topics)
		require.Equal(t, "[{{in big alerts} 1} {{in typed out.a} 2} {{in typed out.b} 1}]", fmt.Sprint(view.Flows))
		require.Equal(t, view.Snapshots[0].Version, fmt.Sprintf("%012x", f.series["sluice_snapshot_version{rules}"]))
	})
}

func TestARecordThatIsTriedAgainAndAgainIsLoggedOnceWithoutItsValues(t *testing.T) {
	f := start(t, routing, `[]`)
	for range 1000 {
		require.Error(t, f.apply("in", `{}`, `{"card": "4111"}`)[0].Err)
	}
	require.Len(t, f.log.With("failed"), 1)
	require.Len(t, f.log.With(`The record at in:0:1 failed: rule "vet", filter`), 1)
	require.Empty(t, f.log.With("4111"))

	failures := f.View().Failures
	require.Len(t, failures, 1)
	require.EqualValues(t, 1000, failures[0].Count)
	require.NotContains(t, failures[0].Err.Detailed(), "4111")
}

func TestABatchSeesOneSnapshot(t *testing.T) {
	f := start(t, `[{"id": "old", "filter": "lookup('blocked', this.id) == nil"}]`, `[]`)
	batch := f.Begin()
	load(f.rules, `[{"id": "new"}]`)
	load(f.blocked, `[{"id": 1}]`)
	require.Equal(t, "old", applyTo(batch, "in", `{"id": 1}`)[0].Rule)
	batch.End()
	require.Equal(t, "new", f.apply("in", `{"id": 1}`)[0].Rule)
}

func TestDeletingTheLastRowOfABlocklistUnblocks(t *testing.T) {
	f := start(t, `[{"id": "pass", "filter": "lookup('blocked', this.id) == nil"}]`, `[{"id": 1}]`)
	require.Empty(t, f.apply("in", `{"id": 1}`))
	load(f.blocked, `[]`)
	require.Len(t, f.apply("in", `{"id": 1}`), 1)
}

func TestADisabledRuleNeverStaysLive(t *testing.T) {
	const rows = `[{"id": "a", "source_topic": "a", "enabled": %d}, {"id": "b", "source_topic": "b", "enabled": %d}]`
	f := start(t, fmt.Sprintf(rows, 1, 1), `[]`)
	load(f.rules, fmt.Sprintf(rows, 0, 1))
	require.Empty(t, f.apply("a", `{}`), "dropped, and not failed")
	require.Len(t, f.apply("b", `{}`), 1)
	load(f.rules, fmt.Sprintf(rows, 0, 0))
	require.Empty(t, f.apply("b", `{}`))
}

// The rules and a table load apart, so a rule that needs a row says what to do without it.
func TestARuleAndItsRowAddedTogetherUnderLoad(t *testing.T) {
	const rows = `[{"id": "r%[1]d", "transform": "lookup('blocked', %[1]d) ?? fail('not yet')"}]`
	f := start(t, fmt.Sprintf(rows, 0), `[{"id":0}]`)
	var work sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		work.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					runtime.Gosched()
				}
				if r := f.apply("in", `{}`)[0]; r.Err == nil && string(r.Value) != `{"id":`+r.Rule[1:]+`}` {
					t.Errorf("rule %s gave %s", r.Rule, r.Value)
				}
			}
		})
	}
	for i := 1; i <= 200; i++ {
		var both sync.WaitGroup
		both.Go(func() { load(f.rules, fmt.Sprintf(rows, i)) })
		both.Go(func() { load(f.blocked, fmt.Sprintf(`[{"id":%d}]`, i)) })
		both.Wait()
		require.NoError(t, f.apply("in", `{}`)[0].Err)
	}
	close(done)
	work.Wait()
}

func TestTenThousandSwapsLeaveHeapAndMetricsBounded(t *testing.T) {
	const rows = `[{"id": "r%d", "target_topic": "out.{{ this.n }}"}]`
	f := start(t, fmt.Sprintf(rows, -1), `[]`)
	refusalsLogged := 0
	swap := func(from, to int) uint64 {
		for i := from; i < to; i++ {
			f.rules <- fmt.Sprintf(`[{"id": "r%d", "target_topic": "out.{{ this.n }}"}, {"id": "bad", "filter": "this.n >"}]`, i-1)
			load(f.rules, fmt.Sprintf(rows, i))
			values := make([]string, 20)
			for j := range values {
				values[j] = fmt.Sprintf(`{"n": %d}`, i*len(values)+j)
			}
			f.apply("in", values...)
		}
		refusalsLogged += len(f.log.With("Holding"))
		f.log.Clear()
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before, after := swap(0, 2000), swap(2000, 5000)
	require.Less(t, after, before+200<<10)
	require.Equal(t, 5000, refusalsLogged, "each follows a mend")

	f.Close()
	require.Less(t, len(f.series), 3*telemetry.MaxSeries+25, "three metrics have a series for each rule")
	require.EqualValues(t, 5000, f.series["sluice_snapshot_refusals_total{rules}"])
	var results int64
	for _, flow := range f.View().Flows {
		results += flow.Results
	}
	require.EqualValues(t, 100_000, results, "what overflows is still counted")
	require.LessOrEqual(t, len(f.View().Flows), 2*telemetry.MaxSeries+1)
}

func TestRecordsFlowWhileAMillionRowsReload(t *testing.T) {
	f := start(t, `[{"id": "r", "transform": "lookup('blocked', 0).version"}]`, `[{"id": 0, "version": "old"}]`)
	table := []byte(`[{"id":0,"version":"new"}`)
	for i := 1; i < 1_000_000; i++ {
		table = fmt.Appendf(table, `,{"id":%d}`, i)
	}
	f.blocked <- string(table) + "]"
	batches := 0
	for string(f.apply("in", `{}`)[0].Value) == "old" {
		batches++
		if batches%100 == 0 {
			f.View() // nor does the console wait
		}
	}
	// A stall would let through only the few that fit in before the loader starts on the rows.
	require.Greater(t, batches, 1000)
	require.Equal(t, "new", string(f.apply("in", `{}`)[0].Value))
}

func TestTryUsesTheLiveTablesAndNoSecret(t *testing.T) {
	f := start(t, `[{"id": "hash", "transform": "hmacSHA256(this.id, secret('pepper'))"}]`, `[{"id": 1, "why": "spam"}]`)
	source := &record.Entry{Topic: "in", Value: []byte(`{"id": 1}`)}

	edited, err := f.Try([]byte(`[{"id": "why", "transform": "lookup('blocked', this.id).why"}]`), source)
	require.NoError(t, err)
	require.Equal(t, "spam", string(edited.Results[0].Value))
	_, err = f.Try([]byte(`[{"id": "bad", "filter": "this.id >"}]`), source)
	require.ErrorAs(t, err, new(rules.Errors))

	live, err := f.Try([]byte(`[{"id": "hash", "transform": "hmacSHA256(this.id, secret('pepper'))"}]`), source)
	require.NoError(t, err)
	require.Empty(t, f.View().Topics, "a try counts nothing")
	require.Len(t, live.Results[0].Value, 64)
	require.NotEqual(t, f.apply("in", `{"id": 1}`)[0].Value, live.Results[0].Value)

	shown, err := json.Marshal(f.View())
	require.NoError(t, err)
	require.NotContains(t, string(shown), "very secret")
}

func TestAReplacedTableIsFreedWithNoFurtherBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 4 << 20
		table := func(fill string) string { return `[{"id": 1, "text": "` + strings.Repeat(fill, size) + `"}]` }
		heap := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		f := start(t, `[{"id": "r", "filter": "lookup('blocked', 1) == nil"}]`, "[]")
		before := heap()
		var threads []*Batch
		for _, fill := range []string{"a", "b", "c"} {
			load(f.blocked, table(fill))
			batch := f.Begin()
			require.Empty(t, applyTo(batch, "in", "{}"))
			threads = append(threads, batch)
		}
		for _, batch := range threads {
			batch.End()
		}
		clear(threads)
		load(f.blocked, "[]")
		require.Less(t, heap()-before, int64(size))
	})
}
