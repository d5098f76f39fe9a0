package txn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/record"
)

type simSink struct{ *simReplica }

func (k simSink) Open(ctx context.Context) (Session, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session != nil {
		k.failf("%s opens a session before it has closed the last", k.name)
	}
	s := &simSession{simulation: k.simulation, replica: k.simReplica, held: map[*record.Entry]bool{}}
	err := k.request(ctx, func() error {
		s.producer = k.broker.fence(k.name)
		return nil
	})
	for stable := false; err == nil; err = k.wait(ctx, 100*time.Millisecond) {
		if s.owned, stable = k.broker.assign(k.name); stable && !k.killed {
			s.join()
			return s, nil
		}
	}
	return nil, err
}

func (k simSink) Close(context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sinkClosed = true
}

// simSession makes the requests that a session on Kafka would make.
type simSession struct {
	*simulation
	replica    *simReplica
	name       string
	generation int
	producer   *simProducer
	owned      indexes // as they were at the start
	ownership  context.Context
	disown     context.CancelFunc

	written  bool // in the open transaction
	rejected RejectedResults
	writeErr error // which only Commit tells
	broken   bool  // a call has failed

	// The checks use these.
	disturbed bool // a request has failed, or the group has moved on without the session
	commits   int
	held      map[*record.Entry]bool // the records whose results Write has not released
	acked     indexes                // how far the pipeline has acked
}

func (s *simSession) join() {
	s.generation, s.acked = s.broker.generation, maps.Clone(s.owned)
	s.ownership, s.disown = context.WithCancel(context.Background())
	s.opened++
	s.name = fmt.Sprintf("%s/%d", s.replica.name, s.opened)
	s.replica.session, s.broker.sessions = s, append(s.broker.sessions, s)
	s.notef("%s opens in generation %d, at %v", s.name, s.generation, s.owned)
	if len(s.owned) == 0 {
		s.counts[standby]++
	}
}

func (s *simSession) Positions() record.Positions {
	positions := record.Positions{}
	for partition, index := range s.owned {
		positions[partition] = s.positionAt(index)
	}
	return positions
}

func (s *simSession) Pacing() Pacing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Pacing{Interval: s.replica.commitInterval, Headroom: []float64{0.5, 1, 2, 2, 2, 2}[s.rng.IntN(6)]}
}

func (s *simSession) Ownership() context.Context { return s.ownership }

// call holds the coordinator to the rule that only Pacing and Close follow an error.
func (s *simSession) call(method string, do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken || s.replica.session != s {
		s.failf("%s: %s was called after an error or after Close", s.name, method)
	}
	err := do()
	if err != nil {
		s.broken = true
		s.notef("%s: %s fails: %v", s.name, method, err)
	}
	return err
}

func (s *simSession) request(ctx context.Context, apply func() error) error {
	err := s.replica.request(ctx, apply)
	s.disturbed = s.disturbed || err != nil
	return err
}

func (s *simSession) Check(_ context.Context, results []Result) error {
	return s.call("Check", func() error {
		if len(results) > 0 && s.fault(checkError, 0.01) {
			return errNoReply
		}
		for i := range results {
			switch r := &results[i]; {
			case r.Err != nil:
			case r.Entry.Topic == missingTopic:
				s.counts[rejectedAtCheck]++
				r.Err = Rejectf("missing", "no such topic")
			case r.DeadLetter && s.fault(letterAtCheck, 0.05):
				r.Err = Rejectf("too_large", "the dead letter is too large")
			case s.fault(temporaryAtCheck, 0.01):
				r.Err = &Rejection{Kind: "busy", Text: "not now", Temporary: true}
			}
		}
		return nil
	})
}

func (s *simSession) Write(ctx context.Context, results []Result, done func()) error {
	return s.call("Write", func() error {
		writes := make([]*simWrite, len(results))
		outcomes := make([]outcome, len(results))
		for i, r := range results {
			s.checkWritable(r)
			outcomes[i] = outcomeOf(r)
			writes[i] = &simWrite{outcome: outcomes[i], from: record.PartitionOf(r.Original), by: s}
			if r.Err = s.rejectionAtCommit(r); r.Err != nil {
				s.rejected = append(s.rejected, &r)
			}
		}
		s.notef("%s writes %v of %s", s.name, outcomes, writes[0].from)
		s.written = true
		s.hold(results, done)
		err := s.request(ctx, func() error { return s.broker.produce(s, writes) })
		if err != nil && s.rng.IntN(2) == 0 {
			s.counts[writeError]++
			return err
		}
		s.writeErr = errors.Join(s.writeErr, err)
		return nil
	})
}

func (s *simSession) rejectionAtCommit(r Result) error {
	switch {
	case r.Entry.Topic == pickyTopic:
		return Rejectf("invalid", "invalid record")
	case r.DeadLetter && s.fault(letterAtCommit, 0.03):
		return Rejectf("invalid", "invalid dead letter")
	case s.fault(temporaryAtCommit, 0.002):
		return &Rejection{Kind: "busy", Text: "not now", Temporary: true}
	}
	return nil
}

// hold keeps the results for a while, as a client does until the broker has answered.
func (s *simSession) hold(results []Result, done func()) {
	given := slices.Clone(results)
	for _, r := range given {
		s.held[r.Original] = true
	}
	s.after(s.latency(), func() {
		for i, r := range given {
			delete(s.held, r.Original)
			if results[i].Original != r.Original {
				s.failf("%s: results were reused while the sink held them", s.name)
			}
		}
		s.unlocked(done)
	})
}

func (s *simSession) Commit(ctx context.Context, positions record.Positions) error {
	return s.call("Commit", func() error {
		if len(s.rejected) > 0 {
			s.counts[rejectedAtCommit]++
			return s.rejected
		}
		if s.writeErr != nil {
			return s.writeErr
		}
		next := indexes{}
		for partition, position := range positions {
			next[partition] = s.indexAt(position)
		}
		before := s.commits
		err := s.commit(ctx, next)
		switch {
		case err != nil && s.commits > before:
			s.counts[unknownCommit]++
		case err == nil && s.ownership.Err() != nil:
			s.counts[lastCommit]++
		}
		s.written = false
		return err
	})
}

func (s *simSession) commit(ctx context.Context, positions indexes) error {
	end := func() error { return s.broker.end(s) }
	switch {
	case !s.written && !s.cursors: // A cursor is itself a record, so it always needs a transaction.
	case s.atLeastOnce:
		if err := s.request(ctx, end); err != nil {
			return err
		}
	default:
		if err := s.request(ctx, func() error { return s.broker.addPositions(s, positions) }); err != nil {
			return err
		}
		return s.request(ctx, end)
	}
	err := s.request(ctx, func() error { return s.broker.commitAlone(s, positions) })
	if errors.Is(err, errNoReply) { // The request may yet arrive and take a position back. Only a new generation fences it.
		s.broker.rebalance()
	}
	return err
}

func (s *simSession) Close(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.replica.request(ctx, func() error {
		if s.broker.producers[s.replica.name] == s.producer {
			s.broker.fence(s.replica.name)
		}
		return nil
	})
	s.notef("%s is closed", s.name)
	s.replica.session = nil
	s.broker.sessions = slices.DeleteFunc(s.broker.sessions, func(open *simSession) bool { return open == s })
}
