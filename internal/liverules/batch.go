package liverules

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

// GateShut is the kind of failure of a record that the gate held until its timeout.
const GateShut fault.Kind = "gate_shut"

// Batch applies one state of the rules and tables to records. It is for one goroutine, from Begin to End.
type Batch struct {
	processor *Processor
	state     *State
	runner    *rules.Runner // nil while the gate is shut; later batches under the same state use it again
	named     map[string]bool
	run       run
}

// maxNamed bounds the topics of which a Batch remembers whether a rule names them.
const maxNamed = 1000

// Isolates says whether each of the processor's rules answers for itself.
func (p *Processor) Isolates() bool { return p.config.Isolation == rules.IsolateRule }

// Begin starts a batch under the rules and tables now in force.
func (p *Processor) Begin() *Batch {
	state := p.state.Load()
	if b := p.takeIdle(); b != nil && b.state == state {
		return b
	}
	b := &Batch{processor: p, state: state, named: map[string]bool{}, run: newRun()}
	if state.Open {
		b.runner = state.Rules.NewRunner()
	}
	return b
}

func (p *Processor) takeIdle() (b *Batch) {
	p.idleMu.Lock()
	defer p.idleMu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		b, p.idle = p.idle[last], slices.Delete(p.idle, last, last+1)
	}
	return b
}

// dropIdle frees the tables that have been replaced: each idle batch would keep the ones that it last used.
func (p *Processor) dropIdle() {
	p.idleMu.Lock()
	defer p.idleMu.Unlock()
	p.idle = nil
}

// End reports what the batch did. It must not be used afterwards.
func (b *Batch) End() {
	b.endRun()
	if b.runner != nil {
		b.runner.DrainCounts(b.processor.reportRule)
	}
	b.processor.idleMu.Lock()
	defer b.processor.idleMu.Unlock()
	if b.state == b.processor.state.Load() {
		b.processor.idle = append(b.processor.idle, b)
	}
}

// Version names the batch's rules, and is empty while the gate is shut.
func (b *Batch) Version() string {
	if !b.state.Open {
		return ""
	}
	return b.state.Rules.Version()
}

// Sequence gives a number that rises with each change of the processor's rules.
func (b *Batch) Sequence() uint64 { return b.state.sequence }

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
	if at.Topic != b.run.topic {
		b.endRun()
		b.run.topic = at.Topic
	}
	start := len(dst)
	if b.state.Open {
		in.Tables, in.Isolation = b.state.Tables, b.processor.config.Isolation
		dst = b.runner.Apply(dst, in)
	} else {
		dst = append(dst, in.Record)
		dst[start].Rule = ""
		dst[start].Err = fault.New(GateShut, "the gate did not open in time: it waits for %s", cmp.Or(b.processor.Awaited(), "nothing now"))
	}
	if !in.Room.Refused() {
		b.run.count(at, dst[start:])
	}
	return dst
}

func (b *Batch) endRun() {
	if b.run.records > 0 {
		b.processor.reportRun(&b.run)
		b.run.reset()
	}
}
