package console

import (
	"os"
	"time"

	"github.com/sluice/sluice/internal/liverules"
)

// state is the process at one moment. Times are Unix milliseconds and counts run from the start; the page makes
// rates of them. Its size is bounded by telemetry.MaxSeries, whatever the number of rules and topics.
type state struct {
	At      int64    `json:"at"`
	Started int64    `json:"started"`
	Host    string   `json:"host"`
	Version string   `json:"version"`
	Waits   []string `json:"waits"`

	Processors  []processorState   `json:"processors"`
	Waiting     []partition        `json:"waiting"`
	Polls       map[string]poll    `json:"polls"`
	Read        map[string]float64 `json:"read"`        // by topic
	Written     map[string]float64 `json:"written"`     // by topic
	Lag         map[string]float64 `json:"lag"`         // by topic
	OffsetsLost map[string]float64 `json:"offsetsLost"` // by topic
	DeadLetters map[string]float64 `json:"deadLetters"` // by cause
}

type processorState struct {
	Label     string                  `json:"label"`
	Awaited   string                  `json:"awaited"`
	Held      int                     `json:"held"`
	Snapshots []snapshot              `json:"snapshots"`
	Topics    []liverules.TopicCounts `json:"topics"`
	Flows     []liverules.Flow        `json:"flows"`
	Failures  []failureCause          `json:"failures"`
}

type snapshot struct {
	Name      string   `json:"name"`
	Version   string   `json:"version"`
	Rows      int      `json:"rows"`
	Since     int64    `json:"since"`
	Age       float64  `json:"age"` // seconds
	Cached    bool     `json:"cached"`
	Final     bool     `json:"final"`
	Refusal   *refusal `json:"refusal"`
	RefusedAt int64    `json:"refusedAt"`

	Held    int          `json:"held"`    // changes of the rules, or 1 for a table that has shrunk
	Changes []heldChange `json:"changes"` // the first of those changes
}

type failureCause struct {
	Fault     shownFault `json:"fault"`
	Count     int64      `json:"count"`
	Last      int64      `json:"last"`
	Topic     string     `json:"topic"`
	Partition int32      `json:"partition"`
	Offset    int64      `json:"offset,string"`
}

func (a *api) state() state {
	m := metrics(a.process.Metric)
	host, _ := os.Hostname() // it only tells replicas apart
	return state{
		At: time.Now().UnixMilli(), Started: a.started.UnixMilli(), Host: host, Version: a.process.Version,
		Waits:       append([]string{}, a.process.Waits()...),
		Processors:  convert(a.process.Processors(), stateOf),
		Waiting:     m.waitingPartitions(),
		Polls:       m.polls(),
		Read:        m.by("sluice_kafka_records_in_total", "topic"),
		Written:     m.by("sluice_kafka_records_out_total", "topic"),
		Lag:         m.by("sluice_kafka_lag", "topic"),
		OffsetsLost: m.by("sluice_kafka_offsets_lost_total", "topic"),
		DeadLetters: m.by("sluice_kafka_dead_letters_total", "cause"),
	}
}

func stateOf(s *liverules.Processor) processorState {
	view := s.View()
	return processorState{
		Label: view.Label, Awaited: view.Awaited, Held: view.Held, Snapshots: snapshotsOf(view),
		Topics: append([]liverules.TopicCounts{}, view.Topics...), Flows: append([]liverules.Flow{}, view.Flows...),
		Failures: convert(view.Failures, func(f liverules.Failure) failureCause {
			return failureCause{show(f.Err), f.Count, f.Last.UnixMilli(), f.Topic, f.Partition, f.Offset}
		}),
	}
}

func snapshotsOf(view liverules.View) []snapshot {
	all := convert(view.Snapshots, func(s liverules.Status) snapshot {
		return snapshot{
			Name: s.Name, Version: s.Version, Rows: s.Rows, Since: s.Since.UnixMilli(), Age: s.Age().Seconds(),
			Cached: s.Cached, Final: s.Final, Refusal: refusalOf(s.Refusal), RefusedAt: s.RefusedAt.UnixMilli(),
			Held: s.Held, Changes: []heldChange{},
		}
	})
	ofRules := &all[0]
	ofRules.Held, ofRules.Changes = len(view.HeldChanges), showHeld(view.HeldChanges)
	if isOnlyHeld(view.Snapshots[0].Refusal, view.HeldChanges) {
		ofRules.Refusal = nil // The rest of the snapshot is in force, and each change shows its own faults.
	}
	return all
}

// convert never gives nil, so that the page gets a list where it expects one.
func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
