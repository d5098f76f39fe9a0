package kafka

import (
	"maps"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

const (
	// rejectFor is how long what is known of a route may reject records, before the broker is asked again.
	rejectFor = time.Second
	// recreateGrace is how long records wait for a topic that has vanished, since it may be about to be created again.
	recreateGrace = time.Minute
	maxRoutes     = 20_000
)

// route is an output's way to a topic.
type route struct {
	output     *Output
	topic      string
	deadLetter bool
}

// routes remembers what is known of each route, across sessions.
type routes map[route]*routeState

type routeState struct {
	limits     limits
	rejection  *txn.Rejection // of every record
	trustUntil time.Time      // after this, the topic is looked up before a record is rejected; if zero, also before one passes
	exists     bool
	vanishedAt time.Time
}

// check sets the error of each result that its topic would reject, and sends dead letters to their topic. It gives the
// routes of which it knows too little.
func (rs routes) check(results []txn.Result, now time.Time) (unknown map[route]struct{}) {
	for i := range results {
		r := &results[i]
		if r.Err != nil {
			continue
		}
		way := route{r.Output.(*Output), r.Entry.Topic, r.DeadLetter}
		switch {
		case r.DeadLetter:
			way.topic, r.Entry.Topic = way.output.DeadLetterTopic, way.output.DeadLetterTopic
		case len(way.topic) > record.MaxTopicLength: // As a key, it would stay in memory.
			way.topic = "(too long)"
		}
		if state := rs[way]; state != nil && !state.trustUntil.IsZero() {
			rejection := state.rejection
			if rejection == nil {
				rejection = state.limits.check(&r.Entry, now)
			}
			if rejection == nil {
				continue
			}
			if now.Before(state.trustUntil) {
				r.Err = way.rejected(rejection)
				continue
			}
		}
		if unknown == nil {
			unknown = map[route]struct{}{}
		}
		unknown[way] = struct{}{}
	}
	return unknown
}

// trim bounds the memory that topic names from data can take. What it drops is looked up again when needed.
func (rs routes) trim() {
	if len(rs) > maxRoutes {
		maps.DeleteFunc(rs, func(_ route, state *routeState) bool { return state.rejection != nil })
	}
}

func (rs routes) reject(r route, why *txn.Rejection, now time.Time) {
	rs[r] = &routeState{rejection: why, trustUntil: now.Add(rejectFor)}
}

func (rs routes) learn(r route, l limits, now time.Time) {
	if r.deadLetter {
		l.letters = squeezedSizes{}
		if old := rs[r]; old != nil && old.limits.letters != nil && old.limits.maxBytes == l.maxBytes {
			l.letters = old.limits.letters
		}
	}
	state := &routeState{limits: l, trustUntil: now.Add(rejectFor), exists: !l.missing && !l.denied}
	switch old := rs[r]; {
	case l.denied:
		state.rejection = txn.Rejectf("denied", "not authorized to write to topic %s: grant Write on it", r.topic)
		state.rejection.Temporary = true
	case l.missing:
		if old != nil && old.exists {
			state.vanishedAt = now
		} else if old != nil {
			state.vanishedAt = old.vanishedAt
		}
		state.rejection = txn.Rejectf("missing_topic", "topic %s does not exist", r.topic)
		if now.Sub(state.vanishedAt) < recreateGrace {
			state.rejection = txn.Rejectf("missing_topic", "topic %s has been deleted; records wait up to %s for it to come back", r.topic, recreateGrace)
			state.rejection.Temporary = true
		}
	}
	rs[r] = state
}

// distrust has every usable route looked up again, since a failure may have come from a change to its topic.
func (rs routes) distrust() {
	for _, state := range rs {
		if state.rejection == nil {
			state.trustUntil = time.Time{}
		}
	}
}
