package liverules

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
	Topic   string `json:"topic"`
	Records int64  `json:"records"`
	Dropped int64  `json:"dropped"`
	Failed  int64  `json:"failed"`
}

// Path is a way that results take. An empty Target is left to the output.
type Path struct {
	Topic  string `json:"topic"`
	Rule   string `json:"rule"`
	Target string `json:"target"`
}

// Flow counts the results along a path since the start.
type Flow struct {
	Path
	Results int64 `json:"results"`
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

// totals counts since the start, for the console. It is bounded, since topics come from data and rule ids from a table:
// past telemetry.MaxSeries, a new topic or path counts under telemetry.Overflow.
type totals struct {
	mu       sync.Mutex
	topics   map[string]TopicCounts
	flows    map[Path]int64
	failures map[cause]Failure
}

func (t *totals) add(r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.topics == nil {
		t.topics, t.flows, t.failures = map[string]TopicCounts{}, map[Path]int64{}, map[cause]Failure{}
	}
	const other = telemetry.Overflow
	topic := firstWithRoom(t.topics, r.topic, other)
	counts := t.topics[topic]
	counts.Topic, counts.Records, counts.Dropped = topic, counts.Records+r.records, counts.Dropped+r.dropped
	counts.Failed += r.failed
	for route, n := range r.results {
		t.flows[firstWithRoom(t.flows, Path{topic, route.rule, route.target}, Path{topic, route.rule, other}, Path{other, other, other})] += n
	}
	for key, failure := range r.failures {
		t.addFailure(key, failure)
	}
	t.topics[topic] = counts
}

// firstWithRoom gives the first key that the map holds or has room for. Each key is coarser than the one before, and may
// grow the map by MaxSeries more. The last always fits.
func firstWithRoom[K comparable, V any](m map[K]V, keys ...K) K {
	last := len(keys) - 1
	for i, key := range keys[:last] {
		if _, known := m[key]; known || len(m) < (i+1)*telemetry.MaxSeries {
			return key
		}
	}
	return keys[last]
}

func (t *totals) addFailure(key cause, failure Failure) {
	earlier, known := t.failures[key]
	if !known && len(t.failures) >= maxFailures {
		delete(t.failures, slices.MinFunc(slices.Collect(maps.Keys(t.failures)), func(a, b cause) int {
			return t.failures[a].Last.Compare(t.failures[b].Last)
		}))
	}
	bare := *failure.Err
	bare.Detail = "" // it may quote the record
	failure.Err, failure.Count, failure.Last = &bare, earlier.Count+failure.Count, time.Now()
	t.failures[key] = failure
}

func (t *totals) copyInto(view *View) {
	t.mu.Lock()
	view.Topics = slices.Collect(maps.Values(t.topics))
	view.Failures = slices.Collect(maps.Values(t.failures))
	for path, n := range t.flows {
		view.Flows = append(view.Flows, Flow{path, n})
	}
	t.mu.Unlock()

	slices.SortFunc(view.Topics, func(a, b TopicCounts) int { return cmp.Compare(a.Topic, b.Topic) })
	slices.SortFunc(view.Failures, func(a, b Failure) int { return b.Last.Compare(a.Last) })
	slices.SortFunc(view.Flows, func(a, b Flow) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Target, b.Target))
	})
}
