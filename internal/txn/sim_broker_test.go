package txn

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	transactionTimeout = 2 * time.Second
	rebalanceTimeout   = 2 * time.Second
)

var (
	errFenced     = errors.New("producer fenced")
	errGeneration = errors.New("illegal generation")
)

// indexes holds, for some partitions, how many of their records have passed.
type indexes map[record.Partition]int

// simBroker models what Sluice relies on in Kafka: fenced producers, group generations and atomic commits.
type simBroker struct {
	sim *simulation

	generation  int
	owners      map[record.Partition]string
	sessions    []*simSession // that are open
	handingOver bool

	positions indexes
	producers map[string]*simProducer // the latest of each replica
	log       []*simWrite             // of all target topics, in the order of writing
	delayed   []func() error          // requests that arrive after their sender has given up
}

// simProducer holds an open transaction.
type simProducer struct {
	writes    []*simWrite
	positions indexes
	expiresAt time.Time
}

type simWrite struct {
	outcome
	from      record.Partition
	by        *simSession
	committed bool
}

func newSimBroker(s *simulation) *simBroker {
	return &simBroker{sim: s, owners: map[record.Partition]string{}, positions: indexes{}, producers: map[string]*simProducer{}}
}

// rebalance starts a generation at once. The sessions that are open take a while to notice, and work on as zombies.
func (b *simBroker) rebalance() {
	b.generation++
	for _, partition := range b.sim.partitions {
		b.owners[partition] = b.sim.replicas[b.sim.rng.IntN(len(b.sim.replicas))].name
	}
	b.sim.notef("generation %d: %v", b.generation, maps.Clone(b.owners))
	for _, session := range b.sessions {
		session.disturbed = true
		b.sim.after(b.sim.about(300*time.Millisecond), session.disown)
	}
}

// handOver lets the open sessions commit and close before it starts a generation.
func (b *simBroker) handOver() {
	b.handingOver = true
	for _, session := range b.sessions {
		session.disown()
	}
	deadline := time.Now().Add(rebalanceTimeout)
	b.sim.after(0, func() {
		for b.handingOver && len(b.sessions) > 0 && time.Now().Before(deadline) {
			b.sim.sleep(50 * time.Millisecond)
		}
		b.handingOver = false
		b.rebalance()
	})
}

// assign gives a replica's positions, unless a handover or an open transaction may still move them.
func (b *simBroker) assign(replica string) (_ indexes, stable bool) {
	owned := indexes{}
	for partition, owner := range b.owners {
		if owner == replica {
			owned[partition] = b.positions[partition]
		}
	}
	for id, producer := range b.producers {
		for partition := range producer.positions {
			if _, wanted := owned[partition]; !wanted {
				continue
			}
			if time.Now().Before(producer.expiresAt) {
				return nil, false
			}
			b.fence(id)
		}
	}
	return owned, !b.handingOver
}

// fence aborts what a replica has open, and shuts its producer out.
func (b *simBroker) fence(replica string) *simProducer {
	b.sim.notef("the producer of %s is fenced", replica)
	b.producers[replica] = &simProducer{}
	return b.producers[replica]
}

func (b *simBroker) checkProducer(session *simSession) error {
	if b.producers[session.replica.name] != session.producer {
		b.sim.counts[fencedProducer]++
		return errFenced
	}
	return nil
}

func (b *simBroker) checkGeneration(session *simSession) error {
	if session.generation != b.generation {
		b.sim.counts[oldGeneration]++
		return errGeneration
	}
	return nil
}

func (b *simBroker) produce(session *simSession, writes []*simWrite) error {
	if err := b.checkProducer(session); err != nil {
		return err
	}
	session.producer.writes, b.log = append(session.producer.writes, writes...), append(b.log, writes...)
	return nil
}

func (b *simBroker) addPositions(session *simSession, positions indexes) error {
	if err := errors.Join(b.checkProducer(session), b.checkGeneration(session)); err != nil {
		return err
	}
	session.producer.positions, session.producer.expiresAt = positions, time.Now().Add(transactionTimeout)
	return nil
}

// end commits a transaction. The producer stays valid, as in Kafka's older protocol.
func (b *simBroker) end(session *simSession) error {
	if err := b.checkProducer(session); err != nil {
		return err
	}
	for _, write := range session.producer.writes {
		write.committed = true
	}
	b.store(session, session.producer.positions)
	*session.producer = simProducer{}
	return nil
}

// commitAlone commits positions outside of any transaction.
func (b *simBroker) commitAlone(session *simSession, positions indexes) error {
	if err := b.checkGeneration(session); err != nil {
		return err
	}
	b.store(session, positions)
	return nil
}

func (b *simBroker) store(session *simSession, positions indexes) {
	b.sim.notef("%s has committed, with the positions %v", session.name, positions)
	session.commits++
	for partition, index := range positions {
		if index < b.positions[partition] {
			b.sim.failf("the position of %s went back from %d to %d", partition, b.positions[partition], index)
			return
		}
		b.positions[partition] = index
	}
	b.sim.checkCommitted()
}

func (b *simBroker) deliverDelayed() {
	i := b.sim.rng.IntN(len(b.delayed))
	request := b.delayed[i]
	b.delayed = slices.Delete(b.delayed, i, i+1)
	b.sim.notef("a late request has arrived, with the error %v", request())
}

// countWrites counts what has become of the writes, at the end of a run.
func (b *simBroker) countWrites() {
	for _, write := range b.log {
		if write.committed {
			b.sim.counts[duplicate]++
		} else {
			b.sim.counts[abortedResult]++
		}
	}
	for _, partition := range b.sim.partitions {
		for _, first := range b.sim.firstAppearances(partition) {
			b.sim.counts[duplicate]-- // Every committed write was counted above.
			if strings.HasPrefix(first.value, dead) {
				b.sim.counts[deadLetter]++
			}
		}
	}
}
