package promexport

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
)

func page(e *exporter) string {
	w := httptest.NewRecorder()
	e.HandlerFunc()(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func newTestExporter() *exporter { return newExporter(service.MockResources().Logger()) }

func TestEachKindIsServed(t *testing.T) {
	e := newTestExporter()
	e.NewCounterCtor("records_total", "topic")("a").Incr(2)
	e.NewCounterCtor("records_total", "topic")("a").Incr(3)
	e.NewCounterCtor("records_total", "stream", "topic")("s", "a").Incr(1)
	e.NewGaugeCtor("lag")().Set(-7)
	e.NewTimerCtor("commit_seconds")().Timing(int64(20 * time.Millisecond))
	e.NewTimerCtor("latency_ns")().Timing(int64(20 * time.Millisecond))
	assert.Subset(t, strings.Split(page(e), "\n"), []string{
		`records_total{topic="a"} 5`, `records_total{stream="s",topic="a"} 1`, `lag -7`,
		`commit_seconds_bucket{le="0.01"} 0`, `commit_seconds_bucket{le="0.025"} 1`, `commit_seconds_sum 0.02`,
		`latency_ns_bucket{le="1e+07"} 0`, `latency_ns_bucket{le="2.5e+07"} 1`,
	})
}

func TestLabelsFromDataStayBoundedAndAddUp(t *testing.T) {
	e := newTestExporter()
	counter := e.NewCounterCtor("seen", "user")
	for i := range 2 * maxSeries {
		counter(strconv.Itoa(i)).Incr(1)
	}
	counter("0").Incr(1)
	text := page(e)
	assert.Equal(t, maxSeries+1, strings.Count(text, "\nseen{"))
	assert.True(t, strings.Contains(text, `seen{user="(other)"} 10000`) && strings.Contains(text, `seen{user="0"} 2`))
}

func TestMisuseHarmsNoOtherMetric(t *testing.T) {
	e := newTestExporter()
	e.NewCounterCtor("seen", "user")("\xff\"\n").Incr(1)
	e.NewCounterCtor("seen", "user")("\xff\"\n").Incr(-5)
	e.NewCounterCtor("seen", "user")("too", "many").Incr(1)
	e.NewGaugeCtor("seen")().Set(9)
	e.NewCounterCtor("", "__reserved")("x").Incr(1)
	e.NewTimerCtor("wait", "le")("x").Timing(1)
	assert.Contains(t, page(e), "seen{user=\"\uFFFD\\\"\\n\"} 1\n")
}
