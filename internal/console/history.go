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

func newHistory(m metrics) *history {
	return &history{metrics: m, totals: map[string]float64{}, sampled: time.Now()}
}

func (h *history) keep(ctx context.Context) {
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
	m := h.metrics
	lag, readsTopics := m.sum("sluice_kafka_lag")
	// Beside a stock input or output, other counts stand in for what is committed.
	in, committed := m.sum("sluice_kafka_records_in_total")
	if !committed && !readsTopics {
		in = m.atEdge("input_received", "root.input")
	}
	out, committed := m.sum("sluice_kafka_records_out_total")
	if !committed {
		out = m.atEdge("output_sent", "root.output")
	}
	failed, committed := m.sum("sluice_kafka_dead_letters_total")
	if !committed {
		failed, _ = m.sum("sluice_rules_failed_total")
	}
	counter := func(name string) float64 {
		total, _ := m.sum(name)
		return h.growth(name, total)
	}
	p := point{
		At:            now.UnixMilli(),
		Seconds:       now.Sub(h.sampled).Seconds(),
		In:            h.growth("in", in),
		Out:           h.growth("out", out),
		Failed:        h.growth("failed", failed),
		Commits:       counter("sluice_kafka_commits_total"),
		CommitSeconds: counter("sluice_kafka_commit_seconds"),
		Restarts:      counter("sluice_kafka_restarts_total"),
		PollFailures:  counter("sluice_poll_failures_total"),
	}
	if readsTopics {
		p.Lag = &lag
	}
	h.sampled = now

	h.mu.Lock()
	defer h.mu.Unlock()
	h.points = append(h.points[max(0, len(h.points)+1-maxPoints):], p)
}

// growth is never negative, though a total may drop when what is committed takes over from its stand-in.
func (h *history) growth(key string, total float64) float64 {
	grown := total - h.totals[key]
	h.totals[key] = total
	return max(grown, 0)
}

func (h *history) after(at int64) []point {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := sort.Search(len(h.points), func(i int) bool { return h.points[i].At > at })
	return append([]point{}, h.points[first:]...)
}
