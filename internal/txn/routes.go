package txn

import (
	"maps"
	"time"
)

const (
	// refusalLife is how long a route may refuse records before the broker is asked again.
	refusalLife = time.Second
	// recreateGrace is how long records wait for a topic that has vanished, as it may be being recreated.
	recreateGrace = time.Minute
	maxRoutes     = 20_000
)

// routes remembers what is known of each route, across epochs.
type routes map[route]*routeState

type routeState struct {
	topic      Topic
	refusal    *refusal  // of every record
	trustUntil time.Time // a refusal after this needs a fresh look at the topic; zero, so does acceptance
	exists     bool
	vanishedAt time.Time
}

func routeOf(r *Result) route {
	if len(r.Record.Topic) > maxTopicLength { // as a key, it would stay in memory
		return route{r.Output, "(too long)", r.letter}
	}
	return route{r.Output, r.Record.Topic, r.letter}
}

// vet sets the error of each result that its topic would refuse. It gives the routes on which it cannot say.
func (rs routes) vet(results []Result, now time.Time) (unknown map[route]struct{}) {
	for i := range results {
		r := &results[i]
		if r.Err != nil {
			continue
		}
		state := rs[routeOf(r)]
		if state != nil && !state.trustUntil.IsZero() {
			refused := state.refusal
			if refused == nil {
				refused = state.topic.check(&r.Record, now)
			}
			if refused == nil {
				continue
			}
			if now.Before(state.trustUntil) {
				r.Err = refused
				continue
			}
		}
		if unknown == nil {
			unknown = map[route]struct{}{}
		}
		unknown[routeOf(r)] = struct{}{}
	}
	return unknown
}

// trim bounds the memory that topic names from data can take. What it drops is looked up again when needed.
func (rs routes) trim() {
	if len(rs) > maxRoutes {
		maps.DeleteFunc(rs, func(_ route, state *routeState) bool { return state.refusal != nil })
	}
}

func (rs routes) refuse(r route, why *refusal, now time.Time) {
	rs[r] = &routeState{refusal: why, trustUntil: now.Add(refusalLife)}
}

func (rs routes) learn(r route, topic Topic, now time.Time) {
	state := &routeState{topic: topic, trustUntil: now.Add(refusalLife), exists: !topic.Missing && !topic.Denied}
	switch old := rs[r]; {
	case topic.Denied:
		state.refusal = refusef("denied", "not authorized to write to topic %s: grant Write on it", r.topic)
		state.refusal.passing = true
	case topic.Missing:
		if old != nil && old.exists {
			state.vanishedAt = now
		} else if old != nil {
			state.vanishedAt = old.vanishedAt
		}
		state.refusal = refusef("missing_topic", "topic %s does not exist", r.topic)
		if now.Sub(state.vanishedAt) < recreateGrace {
			state.refusal = refusef("missing_topic", "topic %s has been deleted; records wait up to %s for it to come back", r.topic, recreateGrace)
			state.refusal.passing = true
		}
	}
	rs[r] = state
}

// distrust has every open route looked up again, since a failure may have come from a change to its topic.
func (rs routes) distrust() {
	for _, state := range rs {
		if state.refusal == nil {
			state.trustUntil = time.Time{}
		}
	}
}
