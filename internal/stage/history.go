package stage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/telemetry"
)

// maxFailures bounds the causes that are remembered; the one that has been quiet longest goes first.
const maxFailures = 100

// TopicCounts is what became of a source topic's records since the start.
type TopicCounts struct {
	Topic                    string
	Records, Dropped, Failed int64
}

// Path is a way that results take. An empty Target is left to the output.
type Path struct{ Topic, Rule, Target string }

// Flow counts the results along a path since the start.
type Flow struct {
	Path
	Results int64
}

// Failure is one cause of failures, with the last record that it struck. It holds no value of any record.
type Failure struct {
	Err       *rules.Error
	Count     int64
	Last      time.Time
	Topic     string
	Partition int32
	Offset    int64
}

func (f Failure) place() string {
	if f.Topic == "" {
		return "A record"
	}
	return fmt.Sprintf("The record at %s:%d:%d", f.Topic, f.Partition, f.Offset)
}

// history is bounded, since topics come from data and rule ids from a table: past telemetry.MaxSeries, a new topic or
// path counts under telemetry.Overflow.
type history struct {
	mu       sync.Mutex
	topics   map[string]TopicCounts
	flows    map[Path]int64
	failures map[cause]Failure
}

func (h *history) add(r *run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.topics == nil {
		h.topics, h.flows, h.failures = map[string]TopicCounts{}, map[Path]int64{}, map[cause]Failure{}
	}
	const other = telemetry.Overflow
	topic := firstWithRoom(h.topics, r.topic, other)
	counts := h.topics[topic]
	counts.Topic, counts.Records, counts.Dropped = topic, counts.Records+r.records, counts.Dropped+r.dropped
	for route, n := range r.results {
		h.flows[firstWithRoom(h.flows, Path{topic, route.rule, route.target}, Path{topic, route.rule, other}, Path{other, other, other})] += n
	}
	for key, failure := range r.failures {
		counts.Failed += failure.Count
		h.addFailure(key, failure)
	}
	h.topics[topic] = counts
}

// firstWithRoom picks among ever coarser keys. Each has a share of the map of its own, and the last always fits.
func firstWithRoom[K comparable, V any](m map[K]V, keys ...K) K {
	last := len(keys) - 1
	for i, key := range keys[:last] {
		if _, known := m[key]; known || len(m) < (i+1)*telemetry.MaxSeries {
			return key
		}
	}
	return keys[last]
}

func (h *history) addFailure(key cause, failure Failure) {
	earlier, known := h.failures[key]
	if !known && len(h.failures) >= maxFailures {
		delete(h.failures, slices.MinFunc(slices.Collect(maps.Keys(h.failures)), func(a, b cause) int {
			return h.failures[a].Last.Compare(h.failures[b].Last)
		}))
	}
	bare := *failure.Err
	bare.Detail = "" // it may quote the record
	failure.Err, failure.Count, failure.Last = &bare, earlier.Count+failure.Count, time.Now()
	h.failures[key] = failure
}

func (h *history) copyInto(view *View) {
	h.mu.Lock()
	view.Topics = slices.Collect(maps.Values(h.topics))
	view.Failures = slices.Collect(maps.Values(h.failures))
	for path, n := range h.flows {
		view.Flows = append(view.Flows, Flow{path, n})
	}
	h.mu.Unlock()

	slices.SortFunc(view.Topics, func(a, b TopicCounts) int { return cmp.Compare(a.Topic, b.Topic) })
	slices.SortFunc(view.Failures, func(a, b Failure) int { return b.Last.Compare(a.Last) })
	slices.SortFunc(view.Flows, func(a, b Flow) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Target, b.Target))
	})
}
