package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/sluice/sluice" // whose components declare the metrics
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/tests/fakes"
)

const secret = "the pepper"

type fixture struct {
	*api
	processors []*liverules.Processor
	series     sync.Map // of []*dto.Metric, by name
}

func newFixture() *fixture {
	f := &fixture{}
	f.api = newAPI(Process{
		Processors: func() []*liverules.Processor { return f.processors },
		Waits:      func() []string { return nil },
		Metric: func(name string) []*dto.Metric {
			found, _ := f.series.Load(name)
			series, _ := found.([]*dto.Metric)
			return series
		},
	})
	return f
}

func withRules(t testing.TB, rows string) *fixture {
	return withConfig(t, liverules.Config{Rules: liverules.Document{Inline: []byte(rows)}, Secrets: map[string]string{"pepper": secret}})
}

func withConfig(t testing.TB, config liverules.Config) *fixture {
	register := func(*liverules.Processor) (func(), error) { return func() {}, nil }
	s, err := liverules.Start(config, register, &fakes.Log{}, nil)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	f := newFixture()
	f.processors = append(f.processors, s)
	return f
}

func (f *fixture) set(name string, value float64) {
	f.series.Store(name, []*dto.Metric{{Gauge: &dto.Gauge{Value: &value}}})
}

func (f *fixture) pass(topic, value string) []record.Record {
	batch := f.processors[0].Begin()
	defer batch.End()
	return batch.Apply(nil, &rules.Input{Record: record.From(&record.Entry{Topic: topic, Value: []byte(value)})})
}

func (f *fixture) call(method, path, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	f.routes().ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
	return response
}

func (f *fixture) try(t *testing.T, request try) (o outcome) {
	response := f.call("POST", "/api/processors/0/tries", string(encode(request)))
	require.Equal(t, http.StatusOK, response.Code, response.Body)
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &o))
	return o
}

func TestNoLiveValueOrSecretIsServed(t *testing.T) {
	f := withRules(t, `[{"id": "check", "filter": "this.ok ? true : fail('bad ' + this.email)", "transform": "hmacSHA256(this.email, secret('pepper'))"}]`)
	f.pass("users", `{"ok": false, "email": "ada@example.com"}`)
	f.pass("users", `{"ada@example.com`)
	pseudonym := string(f.pass("users", `{"ok": true, "email": "ada@example.com"}`)[0].Value)

	served := f.call("GET", "/api/state", "").Body.String() + f.call("GET", "/api/processors/0/rules", "").Body.String()
	assert.Contains(t, served, `"kind":"fail"`)
	assert.NotContains(t, served, "ada@")
	assert.NotContains(t, served, secret)

	guess := try{Rule: []byte(`{"id": "none", "filter": "this.no"}`), Topic: "users", Value: new(`{"ok": true, "email": "ada@example.com"}`)}
	tried := *f.try(t, guess).Results[0].Value
	assert.Len(t, tried, len(pseudonym))
	assert.NotEqual(t, pseudonym, tried, "a visitor could match guesses with pseudonyms")

	guess.Value = new(`{"email": "mine@example.com"}`)
	assert.Contains(t, f.try(t, guess).Failure.Cause, "bad mine@example.com")
}

func TestATryRunsAmongTheLiveRulesAndCountsNothing(t *testing.T) {
	f := withRules(t, `[{"id": "a", "source_topic": "web"}, {"id": "b", "source_topic": "w*"}, {"id": "c"}, {"id": "d", "source_topic": "app"}]`)
	emitters := func(request try) (ids []string) {
		request.Topic, request.Value = "web", new("{}")
		for _, r := range f.try(t, request).Results {
			ids = append(ids, r.Rule)
		}
		return ids
	}
	assert.Equal(t, []string{"a", "b", "c", "new"}, emitters(try{Rule: []byte(`{"id": "new", "filter": "", "priority": ""}`)}))
	assert.Equal(t, []string{"c", "a", "b"}, emitters(try{Rule: []byte(`{"id": "c", "priority": "-1"}`), Replaces: "c"}))
	assert.Equal(t, []string{"a", "b"}, emitters(try{Rule: []byte(`{"id": "b", "stop": true}`), Replaces: "b"}))
	assert.Equal(t, []string{"b"}, emitters(try{Rule: []byte(`{"id": "b"}`), Replaces: "b", Alone: true}))
	assert.Empty(t, f.processors[0].View().Topics)
}

func TestATryFollowsTheProcessorsIsolation(t *testing.T) {
	live := liverules.Document{Inline: []byte(`[{"id": "b"}, {"id": "c", "filter": "matched"}]`)}
	f := withConfig(t, liverules.Config{Rules: live, Isolation: rules.IsolateRule})
	o := f.try(t, try{Rule: []byte(`{"id": "a", "filter": "this.n > 1"}`), Value: new(`{"n": "text"}`)})
	assert.Nil(t, o.Failure)
	assert.Len(t, o.Failures, 1)
	assert.Len(t, o.Results, 1)
	assert.Equal(t, []rules.Verdict{rules.Failed, rules.Matched, rules.Withheld}, convert(o.Steps, func(s rules.Step) rules.Verdict { return s.Verdict }))
}

func TestATryIsBoundedBothWays(t *testing.T) {
	f := withRules(t, "["+rows(500, `{"id": "r%03d", "filter": "this.n == %[1]d"}`)+"]")
	o := f.try(t, try{
		Rule:  []byte(`{"id": "z", "explode": "1..60", "transform": "this.text"}`),
		Value: new(`{"n": 400, "text": "` + strings.Repeat("x", maxText+1) + `"}`),
	})
	assert.Equal(t, [2]int{maxResults, 61 - maxResults}, [2]int{len(o.Results), o.MoreResults})
	assert.True(t, strings.HasSuffix(*o.Results[1].Value, "x… (65537 bytes in all)"))
	assert.Equal(t, 501, len(o.Steps)+o.MoreSteps)
	require.Len(t, o.Steps, maxSteps/2+2)
	assert.Equal(t, "r400", o.Steps[maxSteps/2].Rule, "a rule that matched is never left out for those that did not")

	o = f.try(t, try{Rule: []byte(`{"id": "z", "target_headers": "fromPairs(map(1..500, [string(#) + raw, raw]))"}`), Alone: true, Value: new(strings.Repeat("x", 10_000))})
	assert.Less(t, len(encode(o)), 250_000)
	assert.Equal(t, "(500 headers in all)", *o.Results[0].Headers[maxHeaders].Value)

	for body, want := range map[string]int{
		`{"value": "` + strings.Repeat("x", maxTryBytes) + `"}`: http.StatusRequestEntityTooLarge,
		`{"rule":`: http.StatusBadRequest,
		``:         http.StatusBadRequest,
	} {
		assert.Equal(t, want, f.call("POST", "/api/processors/0/tries", body).Code)
	}
	assert.NotEmpty(t, f.try(t, try{}).Refusal.Faults, "no rule")
	assert.Equal(t, http.StatusNotFound, f.call("POST", "/api/processors/-1/tries", "{}").Code)
}

func rows(n int, format string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(all, ",")
}

func TestTheHistoryKeepsAnHourOfGrowth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		go f.history.keep(t.Context())
		synctest.Wait()
		next := func() point {
			synctest.Wait()
			now := time.Now().UnixMilli()
			time.Sleep(sampleEvery)
			synctest.Wait()
			points := f.history.after(now)
			require.Len(t, points, 1)
			return points[0]
		}
		f.set("sluice_rules_failed_total", 3)
		first := next()
		assert.Equal(t, point{At: first.At, Seconds: 2, Failed: 3}, first)

		f.set("sluice_kafka_dead_letters_total", 4)
		f.set("sluice_kafka_records_in_total", 70)
		assert.InDelta(t, 1, next().Failed, 0, "what is committed takes over, and counts nothing twice")
		f.set("sluice_kafka_records_in_total", 100)
		f.set("sluice_kafka_lag", 5)
		third := next()
		assert.Equal(t, point{At: third.At, Seconds: 2, In: 30, Lag: new(5.0)}, third)

		time.Sleep(3 * time.Hour)
		assert.Len(t, f.history.after(0), maxPoints)
	})
}

func TestTheConsoleReadsOnlyMetricsThatExist(t *testing.T) {
	declared, read := []string{"input_received", "output_sent"}, []string{} // Benthos's own
	for _, metric := range telemetry.Catalog() {
		declared = append(declared, metric.Name)
	}
	process := newFixture().process
	process.Metric = func(name string) []*dto.Metric {
		read = append(read, name)
		return nil
	}
	a := newAPI(process)
	a.state()
	a.history.sample(time.Now())
	assert.Contains(t, read, "sluice_kafka_lag")
	assert.Subset(t, declared, read)
}

// BenchmarkState is the cost of one refresh of the page, with as many topics and paths as are ever counted.
func BenchmarkState(b *testing.B) {
	f := withRules(b, "["+rows(10_000, `{"id": "r%d", "source_topic": "t%[1]d", "target_topic": "out%[1]d"}`)+"]")
	for i := range 10_000 {
		f.pass(fmt.Sprint("t", i), "{}")
	}
	for b.Loop() {
		encode(f.state())
	}
}
