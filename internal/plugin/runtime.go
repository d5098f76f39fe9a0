package plugin

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/rules"
)

// Runtime is the one value through which running components find each other, and through which the program around them
// tells them what it has read in the config. All the streams of one Benthos share it. A program other than `sluice` tells
// it nothing, so its components assume the least.
type Runtime struct {
	uncheckedForbidden atomic.Bool
	buildingCache      sync.Mutex
	jobsWarning        kafka.JobsWarning

	mu         sync.Mutex
	streams    []Stream
	components []*component
	failedAt   []place
	withRules  map[string]bool // by stream; it outlasts the processor, whose failed records may still be on their way
	added      chan struct{}   // closed and replaced for each new component

	healthy context.Context // ends with the cause of the first failure
	end     context.CancelCauseFunc
}

// Stream is what a config says of one stream. The zero value assumes the least.
type Stream struct {
	ID        string   // empty except in streams mode
	Resources []string // the labels of the resources that it uses, and of Sluice's components in them, which may be empty

	HasOutput   bool   // it has one of Sluice's outputs, and the first of them can be told from those of other streams
	Output      string // the label of the first of those, to which its inputs are bound
	AllStaged   bool   // it has no output that writes by itself
	StockInputs bool   // it may have inputs that are not Sluice's
	Packed      bool   // one message may carry a batch
	MayPostpone bool   // a record may go through its processors twice
	Replayable  bool   // every input reads again what is not acknowledged, so a forced stop loses nothing

	RulesInPlace int                           // how many rules processors it has outside of resources
	Histories    map[string]kafka.RulesHistory // of its rules processors: by label, or by path where several have none
	Observer     bool                          // a command runs it beside the job, so it adds nothing to the histories
}

// place is where Benthos builds a component.
type place struct {
	stream string // empty except in streams mode, and there for a resource
	label  string
	path   []string
}

func (s Stream) holds(at place) bool {
	return at.stream == s.ID || at.stream == "" && slices.Contains(s.Resources, at.label)
}

// component is one of Sluice's components while it runs.
type component struct {
	place
	awaited     func() string // says what keeps it from being ready; may be nil
	coordinated bool          // it is an input of its stream, and has a coordinator
	output      *kafka.Output
	topic       string       // of that output, as it is written
	poller      *poll.Poller // of a poll that has no coordinator
	rules       *liverules.Processor
	cache       string // in which rules saves its snapshots
}

type runtimeKey struct{}

// RuntimeOf gives the runtime of the Benthos that res belongs to.
func RuntimeOf(res *service.Resources) *Runtime {
	healthy, end := context.WithCancelCause(context.Background())
	r, _ := res.GetOrSetGeneric(runtimeKey{}, &Runtime{withRules: map[string]bool{}, added: make(chan struct{}), healthy: healthy, end: end})
	return r.(*Runtime)
}

// Describe tells the runtime of the streams, before any of them is built.
func (r *Runtime) Describe(streams ...Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams = streams
}

// ForbidUncheckedInputs refuses, from now on, any new input that stores a position: the program has checked the streams
// that are built so far, and cannot see the config of any other.
func (r *Runtime) ForbidUncheckedInputs() { r.uncheckedForbidden.Store(true) }

// streamOf gives the stream of a component. In streams mode, a resource belongs to a stream only if no other one names
// it. Even then a stream from the API may use it, behind a stock input.
func (r *Runtime) streamOf(at place) Stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	stream := Stream{ID: at.stream}
	holders := slices.DeleteFunc(slices.Clone(r.streams), func(s Stream) bool { return !s.holds(at) })
	if len(holders) == 1 && (holders[0].ID == at.stream || at.label != "") {
		stream = holders[0]
	}
	if at.stream == "" && len(r.streams) > 0 && r.streams[0].ID != "" {
		stream.StockInputs = true
	}
	return stream
}

// add lists a component until remove is called.
func (r *Runtime) add(c *component) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.components = append(r.components, c)
	if c.rules != nil {
		r.withRules[c.stream] = true
	}
	close(r.added)
	r.added = make(chan struct{})
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.components = slices.DeleteFunc(r.components, func(other *component) bool { return other == c })
	}
}

// find gives the components that match, in the order in which they started, and a channel that closes when another starts.
func (r *Runtime) find(match func(*component) bool) ([]*component, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.components), func(c *component) bool { return !match(c) }), r.added
}

// hasRules says whether the messages at a place may have passed a rules processor. In streams mode, any stream may
// use a resource.
func (r *Runtime) hasRules(at place) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.withRules[at.stream] || r.withRules[""] || at.stream == "" && len(r.withRules) > 0
}

// Rules lists the rules processors that run.
func (r *Runtime) Rules() (all []*liverules.Processor) {
	found, _ := r.find(func(c *component) bool { return c.rules != nil })
	for _, c := range found {
		all = append(all, c.rules)
	}
	return all
}

// isFixedTopic says whether an output or a rule in force names a topic just so.
func (r *Runtime) isFixedTopic(topic string) bool {
	outputs, _ := r.find(func(c *component) bool {
		return c.output != nil && (c.topic == topic || c.output.DeadLetterTopic == topic)
	})
	return len(outputs) > 0 || slices.ContainsFunc(r.Rules(), func(p *liverules.Processor) bool {
		return slices.ContainsFunc(p.View().Rules, func(rule rules.Rule) bool { return rule.TargetTopic == topic })
	})
}

// Awaited says what keeps the components from being ready, and nothing once they all are.
func (r *Runtime) Awaited() []string { return r.awaited(func(place) bool { return true }) }

func (r *Runtime) awaited(within func(place) bool) (reasons []string) {
	found, _ := r.find(func(c *component) bool { return c.awaited != nil && within(c.place) })
	for _, c := range found {
		if reason := c.awaited(); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	slices.Sort(reasons)
	return reasons
}

// AtStop says whether the stream with that id is Replayable, and whether one of its components has failed or is not ready.
func (r *Runtime) AtStop(id string) (replayable, blocked bool) {
	stream := r.streamOf(place{stream: id})
	r.mu.Lock()
	failed := slices.ContainsFunc(r.failedAt, stream.holds)
	r.mu.Unlock()
	return stream.Replayable, failed || len(r.awaited(stream.holds)) > 0
}

// fail notes that a component has failed for good. The first cause is the one to tell.
func (r *Runtime) fail(at place, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failedAt = append(r.failedAt, at)
	r.end(cause)
}

// Failed is closed once a component has failed for good, and the process should end.
func (r *Runtime) Failed() <-chan struct{} { return r.healthy.Done() }

// Failure gives the cause of that, and nil until then.
func (r *Runtime) Failure() error { return context.Cause(r.healthy) }
