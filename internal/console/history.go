package console

import (
	"context"
	"sort"
	"sync"
	"time"
)

const (
	sampleEvery = 2 * time.Second
	maxPoints   = int(time.Hour / sampleEvery)
)

// point is what happened since the point before it.
type point struct {
	At      int64   `json:"at"` // Unix milliseconds
	Seconds float64 `json:"seconds"`

	In            float64  `json:"in"`
	Out           float64  `json:"out"`
	Failed        float64  `json:"failed"`
	Commits       float64  `json:"commits"`
	CommitSeconds float64  `json:"commitSeconds"`
	Aborts        float64  `json:"aborts"`
	Restarts      float64  `json:"restarts"`
	PollFailures  float64  `json:"pollFailures"`
	Lag           *float64 `json:"lag"` // nil where no topic is read
}

// history keeps the last hour whether or not a page is open, since people come to look after something has happened.
// It is all that a console with no visitor costs.
type history struct {
	metrics metrics
	totals  map[string]float64 // of each counter, at sampled
	sampled time.Time

	mu     sync.Mutex
	points []point
}

func (h *history) keep(ctx context.Context) {
	h.totals, h.sampled = map[string]float64{}, time.Now()
	for tick := time.Tick(sampleEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			h.sample(time.Now())
		}
	}
}

func (h *history) sample(now time.Time) {
	p := point{
		At:      now.UnixMilli(),
		Seconds: now.Sub(h.sampled).Seconds(),
		// Beside a stock input or output, the rules' own counts stand in for what is committed.
		In:            h.growth("sluice_kafka_records_in_total", "sluice_rules_records_total"),
		Out:           h.growth("sluice_kafka_records_out_total", "sluice_rules_results_total"),
		Failed:        h.growth("sluice_kafka_dead_letters_total", "sluice_rules_failed_total"),
		Commits:       h.growth("sluice_kafka_commits_total"),
		CommitSeconds: h.growth("sluice_kafka_commit_seconds"),
		Aborts:        h.growth("sluice_kafka_aborts_total"),
		Restarts:      h.growth("sluice_kafka_restarts_total"),
		PollFailures:  h.growth("sluice_poll_failures_total"),
	}
	if lag, reported := h.metrics.sum("sluice_kafka_lag"); reported {
		p.Lag = &lag
	}
	h.sampled = now

	h.mu.Lock()
	defer h.mu.Unlock()
	h.points = append(h.points[max(0, len(h.points)+1-maxPoints):], p)
}

// growth is that of the first of these counters that anything reports.
func (h *history) growth(names ...string) float64 {
	for _, name := range names {
		if total, reported := h.metrics.sum(name); reported {
			grown := total - h.totals[name]
			h.totals[name] = total
			return max(grown, 0)
		}
	}
	return 0
}

func (h *history) after(at int64) []point {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := sort.Search(len(h.points), func(i int) bool { return h.points[i].At > at })
	return append([]point{}, h.points[first:]...)
}
