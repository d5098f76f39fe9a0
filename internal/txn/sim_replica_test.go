package txn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// simReplica runs the real machine, plan and writer, one step at a time and on one goroutine.
type simReplica struct {
	*simulation
	name        string
	coordinator *Coordinator
	output      *Output
	epoch       *epoch
	share       *simShare

	inHand     *Batch // read, and not yet admitted or sent
	admitted   bool
	cut        []*Batch // the rest of its chunk
	pipeline   []*Batch // with those of dead epochs
	unreleased []func()
	writing    bool // it is inside a step
	killed     bool // none of its requests leaves any more
	frozen     int  // turns to miss
}

func (s *simulation) newReplica(name string) *simReplica {
	r := &simReplica{simulation: s, name: name}
	r.output = &Output{TransactionalID: "sim", Timeout: time.Second, Connect: func(_ context.Context, id string) (Producer, error) {
		var epoch int
		err := s.unreliably(r, func() error { epoch = s.broker.fence(id).epoch; return nil })
		return &simProducer{simulation: s, replica: r, id: id, epoch: epoch}, err
	}}
	if s.deadLetters {
		r.output.DeadLetterTopic = "dead"
	}
	r.coordinator = newCoordinator(Config{Feed: noFeed{}, MaxBatchRecords: 1 + s.rng.IntN(8), MaxBufferedBytes: 1 + s.rng.IntN(20_000), Log: noLog{}})
	return r
}

func (r *simReplica) turn() {
	if r.frozen > 0 {
		r.frozen--
		return
	}
	switch action := r.rng.IntN(8); {
	case action < 2 && len(r.pipeline) > 0:
		r.finish(take(r.simulation, &r.pipeline))
	case action == 2 && len(r.unreleased) > 0:
		take(r.simulation, &r.unreleased)()
	case r.epoch == nil:
		r.open()
	case action < 6:
		r.epoch.locked(r.read)
	case !r.writing:
		r.write()
	}
}

func (r *simReplica) open() {
	lanes := r.lanesOf(r.name)
	if r.writing || r.killed || !r.broker.stable(lanes) {
		return
	}
	r.share = &simShare{simulation: r.simulation, replica: r, next: map[Lane]int64{},
		member: Member{Cluster: "sim", Instance: r.name, Generation: r.broker.generation}}
	for _, lane := range lanes {
		r.share.next[lane] = r.broker.offsets[lane]
	}
	var share Share = r.share
	if r.pausable {
		share = simPauser{r.share}
	}
	r.epoch, r.inHand, r.cut = r.coordinator.newEpoch(share), nil, nil
}

// read does in small steps what epoch.read does.
func (r *simReplica) read(m *machine) {
	b := r.inHand
	switch {
	case b == nil && len(r.cut) > 0:
		r.inHand, r.admitted = shift(&r.cut), false
	case b == nil:
		r.fetch(m)
	case !r.admitted:
		if r.admitted = m.admit(b); !r.admitted {
			r.inHand = nil
		}
	case m.draining() || b.state == void:
		m.discard(b)
		r.inHand = nil
	case m.maySend(b):
		b.epoch, b.sentAt = r.epoch, time.Now()
		r.pipeline, r.inHand = append(r.pipeline, b), nil
	}
}

func (r *simReplica) fetch(m *machine) {
	o, ordered := m.nextOrder()
	lane := r.lanes[r.rng.IntN(len(r.lanes))]
	from, reads := r.share.next[lane]
	switch rest := r.sources[lane][from:]; {
	case o.send != nil:
		r.inHand, r.admitted = o.send, true
	case o.resume != nil:
		simPauser{r.share}.Resume(o.lane, *o.resume)
	case ordered:
		simPauser{r.share}.Pause(o.lane)
	case reads && len(rest) > 0 && m.room() > 0:
		chunk := simChunk(lane, rest[:1+r.rng.IntN(min(len(rest), m.room()))])
		chunk.Behind = r.rng.IntN(2) == 0
		r.cut, r.share.next[lane] = m.pace.cut(chunk), chunk.After(len(chunk.Sources)).Offset
	}
}

func simChunk(lane Lane, read []*record.Entry) Chunk {
	sources := slices.DeleteFunc(slices.Clone(read), func(s *record.Entry) bool { return fateOf(s) == marker })
	return Chunk{Lane: lane, Sources: sources, After: func(n int) Position {
		if n == len(sources) {
			return Position{Offset: read[len(read)-1].Offset + 1}
		}
		return Position{Offset: sources[n-1].Offset + 1}
	}}
}

// finish stages a batch's results as two outputs side by side would, and acks it.
func (r *simReplica) finish(b *Batch) {
	var first, second []Result
	for _, source := range b.Sources {
		for i, result := range r.resultsOf(source) {
			result.Source, result.Output = source, r.output
			if i == 0 {
				first = append(first, result)
			} else {
				second = append(second, result)
			}
		}
	}
	if len(first) > 0 {
		b.Stage(first)
	}
	if r.fault(0.02) {
		b.Ack(errors.New("nacked"))
		return
	}
	if len(second) > 0 {
		b.Stage(second)
	}
	b.Ack(nil)
}

func (r *simReplica) write() {
	e := r.epoch
	r.writing = true
	defer func() { r.writing = false }()
	if r.share.member.Generation != r.broker.generation && r.rng.IntN(4) == 0 { // it takes a while to notice
		e.event(func(m *machine) { m.drain(time.Now(), nil) })
	}
	if done, err := e.step(); done.end || err != nil {
		r.epoch = nil
		if _, fatal := errors.AsType[Fatal](e.end(err)); fatal {
			r.t.Fatalf("seed %d: %v", r.seed, err)
		}
	}
}

func describeResult(r Result) string {
	if r.letter {
		return fmt.Sprintf("%d dead", r.Source.Offset)
	}
	return fmt.Sprintf("%d %s", r.Source.Offset, r.Record.Value)
}

func take[T any](s *simulation, from *[]T) T {
	i := s.rng.IntN(len(*from))
	taken := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return taken
}

type noFeed struct{ Feed }

func (noFeed) Job() string             { return "etl" }
func (noFeed) Reads(topic string) bool { return topic == "in" }

type noLog struct{}

func (noLog) Debugf(string, ...any) {}
func (noLog) Infof(string, ...any)  {}
func (noLog) Warnf(string, ...any)  {}
func (noLog) Errorf(string, ...any) {}
