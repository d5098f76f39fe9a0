package txn

import (
	"context"
	"errors"
	"maps"
	"slices"
)

var (
	errFenced     = errors.New("producer fenced")
	errGeneration = errors.New("illegal generation")
	errNoReply    = errors.New("no reply")
)

// simBroker models what Sluice relies on in Kafka: producer epochs, group generations and atomic commits.
type simBroker struct {
	generation int32
	offsets    map[Lane]int64
	producers  map[string]*simTransaction
	log        []*simWrite // of all target topics, in the order written
	delayed    []func()    // requests that arrive after their sender has given up
}

type simTransaction struct {
	epoch   int
	writes  []*simWrite
	offsets map[Lane]int64
}

type simWrite struct {
	lane      Lane
	text      string
	committed bool
}

// fence aborts what the id has open, and shuts its producer out.
func (b *simBroker) fence(id string) *simTransaction {
	next := &simTransaction{}
	if last := b.producers[id]; last != nil {
		next.epoch = last.epoch + 1
	}
	b.producers[id] = next
	return next
}

func (b *simBroker) stable(lanes []Lane) bool {
	for _, transaction := range b.producers {
		if slices.ContainsFunc(lanes, func(lane Lane) bool { _, pending := transaction.offsets[lane]; return pending }) {
			return false
		}
	}
	return true
}

// simProducer implements Producer.
type simProducer struct {
	*simulation
	replica *simReplica
	id      string
	epoch   int
	refused []*Result
	err     error
}

func (p *simProducer) Cluster() string { return "sim" }

func (p *simProducer) Describe(_ context.Context, names []string, _ bool) ([]Topic, error) {
	topics := make([]Topic, len(names))
	for i, name := range names {
		topics[i] = Topic{MaxBytes: DefaultTopicBytes, Missing: name == "missing"}
	}
	return topics, nil
}

// request lets the rest of the world move first. Then it may be lost, lose its reply, or arrive much later.
func (p *simProducer) request(apply func(*simTransaction) error) error {
	p.interleave()
	return p.unreliably(p.replica, func() error {
		if transaction := p.broker.producers[p.id]; transaction.epoch == p.epoch {
			return apply(transaction)
		}
		return errFenced
	})
}

func (p *simProducer) Produce(_ context.Context, results []Result, done func()) error {
	defer func() { p.replica.unreleased = append(p.replica.unreleased, done) }()
	results = slices.Clone(results) // a request may arrive after done
	for i := range results {
		if r := new(results[i]); r.Record.Topic == "picky" && !p.mended {
			r.Err = errors.New("invalid record")
			p.refused = append(p.refused, r)
		}
	}
	err := p.request(func(transaction *simTransaction) error {
		for _, r := range results {
			write := &simWrite{lane: Lane{r.Source.Topic, r.Source.Partition}, text: describeResult(r)}
			transaction.writes, p.broker.log = append(transaction.writes, write), append(p.broker.log, write)
		}
		return nil
	})
	p.err = errors.Join(p.err, err)
	return nil
}

func (p *simProducer) Commit(_ context.Context, progress *Progress) error {
	if len(p.refused) > 0 {
		return &Refused{p.refused}
	}
	if p.err != nil {
		return p.err
	}
	err := p.request(func(transaction *simTransaction) error {
		if progress.Member.Generation != p.broker.generation {
			return errGeneration
		}
		transaction.offsets = offsetsOf(*progress)
		return nil
	})
	if err != nil {
		return err
	}
	return p.request(func(transaction *simTransaction) error { // the epoch stays, as in the older protocol
		for _, write := range transaction.writes {
			write.committed = true
		}
		maps.Copy(p.broker.offsets, transaction.offsets)
		transaction.writes, transaction.offsets = nil, nil
		p.check()
		return nil
	})
}

func (p *simProducer) Close(context.Context) {
	_ = p.request(func(*simTransaction) error {
		p.broker.fence(p.id)
		return nil
	})
}

func offsetsOf(progress Progress) map[Lane]int64 {
	offsets := map[Lane]int64{}
	for _, o := range progress.Offsets {
		offsets[o.Lane] = o.Offset
	}
	return offsets
}

// simShare implements Share. The simulation does its reading.
type simShare struct {
	Share
	*simulation
	replica *simReplica
	member  Member
	next    map[Lane]int64 // of the lanes that are not paused
}

func (s *simShare) Member() Member     { return s.member }
func (s *simShare) Committed(Progress) {}

func (s *simShare) Progress(positions map[Lane]Position) Progress {
	progress := Progress{Member: s.member}
	for lane, at := range positions {
		progress.Offsets = append(progress.Offsets, Offset{Lane: lane, Position: at})
	}
	return progress
}

func (s *simShare) Commit(_ context.Context, progress Progress) error {
	s.interleave()
	err := s.unreliably(s.replica, func() error {
		if progress.Member.Generation != s.broker.generation {
			return errGeneration
		}
		maps.Copy(s.broker.offsets, offsetsOf(progress))
		s.check()
		return nil
	})
	if err != nil {
		s.rebalance() // as the real share does
	}
	return err
}

type simPauser struct{ *simShare }

func (s simPauser) Pause(lane Lane)               { delete(s.next, lane) }
func (s simPauser) Resume(lane Lane, at Position) { s.next[lane] = at.Offset }
