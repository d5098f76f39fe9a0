package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// recoveryWait is how long the next fault waits for a commit.
const recoveryWait = 7 * time.Second

// A fault is one act of harm, from its start until it is undone.
type fault struct {
	*testbed
	*rand.Rand
	ctx     context.Context
	kind    kind
	replica *replica // if it acts on one
}

// torment deals out the faults. The seed fixes their kinds, pauses and lengths; they overlap where they act on different parts.
func (s *testbed) torment(ctx context.Context, report *Report) error {
	dice := rand.New(rand.NewPCG(s.Seed, 0))
	deck, err := shuffle(dice, s.Kinds, s.Faults)
	if err != nil {
		return err
	}
	if !s.awaitProgress(ctx, stallLimit) {
		return errors.Join(errors.New("nothing was committed, even before the first fault"), s.checkReplicas())
	}
	report.Faults = map[string]int{}
	inForce, ctx := errgroup.WithContext(ctx)
	for n := 1; len(deck) > 0 && ctx.Err() == nil; n++ {
		f := &fault{testbed: s, ctx: ctx, Rand: rand.New(rand.NewPCG(s.Seed, uint64(n)))}
		f.wait(s.Every/2, s.Every*3/2)
		// A fault that finds all at a standstill proves little. A few must, or none would ever meet a recovery.
		if s.awaitProgress(ctx, recoveryWait) {
			report.AmidProgress++
		}
		next, lock := f.claim(deck)
		f.kind = deck[next]
		deck = slices.Delete(deck, next, next+1)
		report.Faults[f.kind.name]++
		what := f.kind.name
		if f.replica != nil {
			what += fmt.Sprint(" of ", f.replica)
		}
		s.logf("fault %d at offset %d: %s", n, s.committed, what)
		inForce.Go(func() error {
			defer lock.Unlock()
			if f.replica != nil && f.replica.Exited() {
				return f.replica.check()
			}
			if err := f.kind.inflict(f); err != nil {
				return fmt.Errorf("fault %d, %s: %w", n, what, err)
			}
			return nil
		})
	}
	return inForce.Wait()
}

// claim takes the lock for the first kind in the deck whose part is free.
func (f *fault) claim(deck []kind) (int, *sync.Mutex) {
	order := f.Perm(len(f.replicas))
	for ; ; time.Sleep(100 * time.Millisecond) {
		for i, k := range deck {
			switch {
			case k.part == theGroup && f.visitorLock.TryLock():
				return i, &f.visitorLock
			case k.part == aBroker && f.kafkaLock.TryLock():
				return i, &f.kafkaLock
			case k.part == theDatabase && f.mysqlLock.TryLock():
				return i, &f.mysqlLock
			case k.part == aReplica:
				for _, n := range order {
					if r := f.replicas[n]; r.TryLock() {
						f.replica = r
						return i, &r.Mutex
					}
				}
			}
		}
	}
}

// shuffle gives n faults. It starts with one of each kind, so that a short run has them all.
func shuffle(dice *rand.Rand, names []string, n int) ([]kind, error) {
	var each, weighted []kind
	for _, k := range kinds {
		if len(names) == 0 || slices.Contains(names, k.name) {
			each, weighted = append(each, k), append(weighted, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	if len(each) < len(names) {
		return nil, fmt.Errorf("of the faults %v, not all are among %v", names, Kinds())
	}
	var deck []kind
	for round := each; len(deck) < n; round = weighted {
		for _, i := range dice.Perm(len(round)) {
			deck = append(deck, round[i])
		}
	}
	return deck[:n], nil
}

// wait sleeps for a time between the two.
func (f *fault) wait(least, most time.Duration) {
	sleep(f.ctx, least+time.Duration(f.Int64N(int64(most-least)+1)))
}
