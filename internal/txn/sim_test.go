package txn

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

var (
	seeds     = flag.Uint64("seeds", 500, "seeds to simulate, in each variant")
	firstSeed = flag.Uint64("seed", 0, "the first of them")
)

const (
	faultyFor   = 6 * time.Second
	catchUpIn   = 10 * time.Minute // once the faults have ended
	enoughSeeds = 100              // for every kind of event to occur
	traceLines  = 150
)

// variant is a way to set a job up.
type variant struct {
	name        string
	cursors     bool    // the source is a poll
	atLeastOnce bool    // the sink commits the results first, and the positions after them
	stock       bool    // an output writes by itself
	own         []event // those that must occur besides commonEvents
}

var variants = []variant{
	{name: "exactly_once", own: []event{pause, overtaking}},
	{name: "cursors", cursors: true, own: []event{overtaking}},
	{name: "at_least_once", atLeastOnce: true, own: []event{pause, overtaking, duplicate}},
	{name: "stock_output", stock: true, own: []event{pause, stockNack}},
}

// The simulation runs real coordinators on a fake clock, between a source and a sink that fail in every way they may.
// A seed fixes the job and its records. It does not fix how goroutines interleave, so a failure may need -count to recur.
func TestEveryInterleavingCommitsEachRecordWholeAndInOrder(t *testing.T) {
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			counts, ran := map[event]int{}, 0
			for seed := *firstSeed; seed < *firstSeed+*seeds && !t.Failed(); seed++ {
				t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
					ran++
					synctest.Test(t, func(t *testing.T) { newSimulation(t, v, seed, counts).run() })
				})
			}
			if t.Failed() || ran < enoughSeeds {
				return
			}
			t.Logf("%d seeds: %v", ran, counts)
			for _, e := range slices.Concat(v.own, commonEvents) {
				require.Positive(t, counts[e], "%q never occurred", e)
			}
			require.Greater(t, counts[abortedResult], ran, "the faults must hit open transactions")
		})
	}
}

type simulation struct {
	variant
	t     *testing.T
	seed  uint64
	began time.Time
	tasks sync.WaitGroup

	partitions []record.Partition
	records    map[record.Partition][]simRecord
	outputs    []fakeOutput // that stage their results
	pausable   bool
	owners     []record.Owner // of the results a, b and c, where each rule answers for itself
	replays    bool           // the chunks say what each record is owed

	// mu guards the fields below, and all the fakes. Their own methods expect it to be held, and those that a
	// coordinator calls take it.
	mu        sync.Mutex
	rng       *rand.Rand
	broker    *simBroker
	replicas  []*simReplica
	delivered indexes // how many records the stock output has taken
	opened    int     // sessions so far
	faulty    bool
	mended    bool // no record fails any more
	failed    bool
	counts    map[event]int
	trace     []func() string
}

func newSimulation(t *testing.T, v variant, seed uint64, counts map[event]int) *simulation {
	s := &simulation{
		variant: v, t: t, seed: seed, began: time.Now(), rng: rand.New(rand.NewPCG(seed, 0)), faulty: true, counts: counts,
		records: map[record.Partition][]simRecord{}, delivered: indexes{},
	}
	s.broker = newSimBroker(s)
	s.pausable = s.rng.IntN(4) > 0 && !v.cursors
	s.outputs = [][]fakeOutput{{{false}, {false}}, {{false}, {false}}, {{true}, {true}}, {{true}, {false}}}[s.rng.IntN(4)]
	if s.rng.IntN(2) == 0 && v.stock {
		s.outputs = nil
	}
	if seed%2 == 1 {
		s.owners, s.replays = ownersOf("a", "b", "c"), seed%4 == 3
	}
	s.makeRecords()
	return s
}

func (s *simulation) run() {
	defer s.tasks.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range 1 + s.rng.IntN(3) {
		s.replicas = append(s.replicas, s.startReplica(fmt.Sprint("replica-", i)))
	}
	s.broker.rebalance()
	for time.Since(s.began) < faultyFor && !s.failed {
		s.sleep(s.about(100 * time.Millisecond))
		s.disturb()
	}

	s.notef("the faults end")
	s.faulty, s.mended = false, !s.hasDeadLetters() // With dead letters, nothing may need mending.
	for !s.caughtUp() && !s.failed {
		s.sleep(250 * time.Millisecond)
		if time.Since(s.began) > faultyFor+catchUpIn {
			s.failf("stuck at %v", s.broker.positions)
		}
	}
	for len(s.broker.delayed) > 0 {
		s.broker.deliverDelayed()
	}
	for _, r := range s.replicas {
		r.stop()
	}
	s.broker.countWrites()
}

func (s *simulation) caughtUp() bool {
	for partition, records := range s.records {
		if s.broker.positions[partition] < len(records) {
			return false
		}
	}
	return true
}

// sleep lets the rest of the world move.
func (s *simulation) sleep(d time.Duration) {
	s.unlocked(func() { time.Sleep(d) })
}

func (s *simulation) unlocked(do func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	do()
}

// after runs a task on its own goroutine, with the lock held.
func (s *simulation) after(d time.Duration, task func()) {
	s.tasks.Go(func() {
		time.Sleep(d)
		s.mu.Lock()
		defer s.mu.Unlock()
		task()
	})
}

// notef adds a line to the trace. Its arguments are printed only after a failure, so they must not change.
func (s *simulation) notef(format string, args ...any) {
	at := time.Since(s.began)
	s.trace = append(s.trace, func() string { return fmt.Sprintf("%9.4fs ", at.Seconds()) + fmt.Sprintf(format, args...) })
}

// failf reports only the first failure, since the others follow from it.
func (s *simulation) failf(format string, args ...any) {
	if s.failed {
		return
	}
	s.failed = true
	var lines []string
	for _, line := range s.trace[max(0, len(s.trace)-traceLines):] {
		lines = append(lines, line())
	}
	s.t.Errorf("variant %s, seed %d: %s\noutputs: %+v, pausable: %t\n%s\nThe last steps:\n%s",
		s.name, s.seed, fmt.Sprintf(format, args...), s.outputs, s.pausable, s.describeRecords(), strings.Join(lines, "\n"))
}
