package txn

import (
	"context"
	"errors"
	"time"
)

const longestStop = 2 * time.Second

var errNoReply = errors.New("no reply")

// simReplica is one process: a real coordinator, its pipeline, and its way to the broker.
type simReplica struct {
	*simulation
	name        string
	conf        Config
	coordinator *Coordinator
	pipeline    []*Batch // in the order of sending, with those of earlier attempts

	session     *simSession // nil between attempts
	openReaders int
	sinkClosed  bool

	commitInterval time.Duration

	killed      bool // nothing leaves it any more
	frozenUntil time.Time
}

func (s *simulation) startReplica(name string) *simReplica {
	r := &simReplica{simulation: s, name: name, commitInterval: []time.Duration{0, 0, 20 * time.Millisecond, 700 * time.Millisecond}[s.rng.IntN(4)]}
	r.conf = Config{
		Job: "etl", Source: simSource{r}, Sink: simSink{r}, Log: noLog,
		Limits:    Limits{MaxBatchRecords: 1 + s.rng.IntN(8), MaxBufferedBytes: 1 << s.rng.IntN(8) * 250},
		AllStaged: !s.stock, Packed: s.rng.IntN(2) == 0 && !s.stock,
	}
	s.notef("%s starts with %+v", name, r.conf.Limits)
	r.coordinator = Start(r.conf)
	s.after(0, r.runPipeline)
	return r
}

func (r *simReplica) stop() {
	r.notef("%s is told to stop", r.name)
	r.coordinator.Stop()
	r.unlocked(func() {
		select {
		case <-r.coordinator.done:
		case <-time.After(longestStop):
		}
	})
	if !r.sinkClosed || r.session != nil || r.openReaders > 0 {
		r.failf("%s has not closed its sink, its session and its reader within %s of a stop", r.name, longestStop)
		return
	}
	var err error
	r.unlocked(func() { err = r.coordinator.Wait() })
	if err != nil {
		r.failf("%s has stopped with an error: %v", r.name, err)
	}
}

// wait lets that much time pass, or more if the replica is frozen.
func (r *simReplica) wait(ctx context.Context, d time.Duration) error {
	d = max(d, time.Until(r.frozenUntil))
	r.unlocked(func() {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	})
	return ctx.Err()
}

// request lets the rest of the world move first. Then it may be lost, lose its reply, or arrive much later.
func (r *simReplica) request(ctx context.Context, apply func() error) error {
	abandoned := r.wait(ctx, r.latency()) != nil
	switch {
	case r.killed, r.fault(lostRequest, 0.015):
	case r.fault(lostReply, 0.025):
		_ = apply()
	case abandoned, r.fault(lateRequest, 0.015):
		r.broker.delayed = append(r.broker.delayed, apply)
	default:
		return apply()
	}
	return errNoReply
}
