package stage

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/gate"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// The kinds of failure for which no rule is to blame.
const (
	GateShut fault.Kind = "gate_shut"
	NoRule   fault.Kind = "no_rule"
)

// Batch applies one state of the rules and tables to records. It is for one goroutine, from Begin to End.
type Batch struct {
	stage  *Stage
	state  *gate.State
	runner *rules.Runner // nil while the gate is shut; later batches under the same state use it again
	named  map[string]bool

	run     run
	refusal *rules.Error // what fails every record of the run, if anything does
}

// maxNamed bounds the topics whose verdict a Batch remembers.
const maxNamed = 1000

// Begin starts a batch under the rules and tables now in force.
func (s *Stage) Begin() *Batch {
	state := s.gate.State()
	if b := s.takeIdle(); b != nil && b.state == state {
		return b
	}
	b := &Batch{stage: s, state: state, named: map[string]bool{}, run: newRun()}
	if state.Open {
		b.runner = state.Rules.NewRunner()
	}
	return b
}

func (s *Stage) takeIdle() (b *Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		b, s.idle = s.idle[last], slices.Delete(s.idle, last, last+1)
	}
	return b
}

// dropIdle frees the tables that have been replaced: each idle batch would keep the ones that it last used.
func (s *Stage) dropIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = nil
}

// End reports what the batch did. It must not be used afterwards.
func (b *Batch) End() {
	b.endRun()
	if b.runner != nil {
		b.runner.DrainCounts(b.stage.reportRule)
	}
	b.stage.mu.Lock()
	defer b.stage.mu.Unlock()
	if b.state == b.stage.gate.State() {
		b.stage.idle = append(b.stage.idle, b)
	}
}

// Version names the batch's rules, and is empty while the gate is shut.
func (b *Batch) Version() string {
	if !b.state.Open {
		return ""
	}
	return b.state.Rules.Version()
}

// Ready says whether records of these topics have no reason to Wait.
func (b *Batch) Ready(topics iter.Seq[string]) bool {
	for topic := range topics {
		if !b.state.Open || !b.names(topic) {
			return false
		}
	}
	return true
}

func (b *Batch) names(topic string) bool {
	named, known := b.named[topic]
	if !known {
		if len(b.named) >= maxNamed {
			clear(b.named)
		}
		named = b.state.Rules.Names(topic)
		b.named[topic] = named
	}
	return named
}

// Apply appends the record's results to dst, as rules.Runner.Apply does. One that has failed before passes untouched.
func (b *Batch) Apply(dst []record.Record, in *rules.Input) []record.Record {
	if in.Record.Err != nil {
		return append(dst, in.Record)
	}
	at := cmp.Or(in.At, in.Record.Original)
	if b.run.records == 0 || at.Topic != b.run.topic {
		b.endRun()
		b.run.topic, b.refusal = at.Topic, b.refusalOf(at.Topic)
	}
	start := len(dst)
	if b.refusal != nil {
		dst = append(dst, in.Record)
		dst[start].Rule, dst[start].Err = "", b.refusal
	} else {
		in.Tables = b.state.Tables
		dst = b.runner.Apply(dst, in)
	}
	b.run.count(at, dst[start:])
	return dst
}

func (b *Batch) refusalOf(topic string) *rules.Error {
	switch {
	case !b.state.Open:
		return fault.New(GateShut, "the gate did not open in time: it waits for %s", cmp.Or(b.stage.gate.Awaited(), "nothing now"))
	case !b.names(topic):
		return Unnamed(topic)
	}
	return nil
}

// Unnamed is the failure of a record whose topic no rule names.
func Unnamed(topic string) *rules.Error {
	if topic == "" {
		return fault.New(NoRule, "the record has no topic, and every rule has a source_topic").
			Hinted("set @%s, or leave a rule's source_topic unset", record.MetaTopic)
	}
	return fault.New(NoRule, "no rule names the topic %q", topic).
		Hinted("add one with that source_topic; a disabled one drops its records")
}

func (b *Batch) endRun() {
	if b.run.records > 0 {
		b.stage.reportRun(&b.run)
		b.run.reset()
	}
}
