package txn

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

var (
	seeds     = flag.Uint64("seeds", 3000, "interleavings to simulate")
	firstSeed = flag.Uint64("seed", 0, "the first of them")
)

// A source record's value is its fate.
const (
	marker   = "marker" // no record, but it takes up an offset
	dropped  = "dropped"
	single   = "single"
	triple   = "triple"
	flagged  = "flagged"  // a processor fails its second result
	homeless = "homeless" // its second result is for a missing topic
	refused  = "refused"  // only the broker knows that it will not take the second result
)

func fateOf(source *record.Entry) string { return string(source.Value) }

type simulation struct {
	t    *testing.T
	seed uint64
	rng  *rand.Rand

	lanes       []Lane
	sources     map[Lane][]*record.Entry
	deadLetters bool
	pausable    bool

	broker   *simBroker
	replicas []*simReplica
	owners   map[Lane]string
	faulty   bool
	mended   bool // no record fails any more
	depth    int
	faults   int
}

func TestEveryInterleavingCommitsEachRecordOnceWholeAndInOrder(t *testing.T) {
	var faults, aborted int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s := simulate(t, seed)
		faults += s.faults
		aborted += len(slices.DeleteFunc(s.broker.log, func(w *simWrite) bool { return w.committed }))
	}
	t.Logf("%d interleavings, %d faults, %d aborted results", *seeds, faults, aborted)
	require.Greater(t, aborted, int(*seeds), "the faults must hit open transactions")
}

func TestASeedGivesTheSameInterleavingEachTime(t *testing.T) {
	for seed := range uint64(50) {
		require.Equal(t, simulate(t, seed).broker.log, simulate(t, seed).broker.log)
	}
}

func simulate(t *testing.T, seed uint64) (s *simulation) {
	synctest.Test(t, func(t *testing.T) { // for its clock
		s = newSimulation(t, seed)
		for range 1500 {
			s.turn()
		}
		s.faulty = false
		for turns := 0; !s.drained(); turns++ {
			s.mended = !s.deadLetters // with dead letters, nothing may need mending
			require.Less(t, turns, 200_000, "seed %d: stuck at %v", seed, s.broker.offsets)
			s.turn()
		}
		for _, request := range s.broker.delayed {
			request()
		}
		require.True(t, s.drained(), "seed %d: a late request took an offset back", seed)
	})
	if t.Failed() {
		t.FailNow()
	}
	return s
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	rng := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{
		t: t, seed: seed, rng: rng, faulty: true, deadLetters: rng.IntN(2) == 0, pausable: rng.IntN(4) > 0,
		sources: map[Lane][]*record.Entry{}, owners: map[Lane]string{},
		broker: &simBroker{offsets: map[Lane]int64{}, producers: map[string]*simTransaction{}},
	}
	fates := append(slices.Repeat([]string{marker, dropped, dropped, single, triple}, 1+rng.IntN(8)), flagged, homeless, refused)
	for partition := range 1 + rng.Int32N(3) {
		lane := Lane{"in", partition}
		s.lanes = append(s.lanes, lane)
		for offset := range int64(30) {
			fate := fates[rng.IntN(len(fates))]
			s.sources[lane] = append(s.sources[lane], &record.Entry{Topic: lane.Topic, Partition: partition, Offset: offset, Value: []byte(fate)})
		}
	}
	for i := range 1 + rng.IntN(3) {
		s.replicas = append(s.replicas, s.newReplica(fmt.Sprint("replica-", i)))
	}
	s.rebalance()
	return s
}

func (s *simulation) resultsOf(source *record.Entry) []Result {
	fate := fateOf(source)
	results := make([]Result, map[string]int{single: 1, triple: 3, flagged: 3, homeless: 3, refused: 3}[fate])
	for i := range results {
		results[i].Record = record.Entry{Topic: "out", Value: []byte{'a' + byte(i)}}
	}
	switch {
	case s.mended:
	case fate == flagged:
		results[1].Err = errors.New("flagged")
	case fate == homeless:
		results[1].Record.Topic = "missing"
	case fate == refused:
		results[1].Record.Topic = "picky"
	}
	return results
}

// check holds the log against the promise, at every commit.
func (s *simulation) check() {
	got := map[Lane][]string{}
	for _, write := range s.broker.log {
		if write.committed {
			got[write.lane] = append(got[write.lane], write.text)
		}
	}
	for _, lane := range s.lanes {
		var want []string
		for _, source := range s.sources[lane][:s.broker.offsets[lane]] {
			results := s.resultsOf(source)
			if s.deadLetters && slices.Contains([]string{flagged, homeless, refused}, fateOf(source)) {
				results = []Result{{letter: true}}
			}
			for _, r := range results {
				r.Source = source
				want = append(want, describeResult(r))
			}
		}
		if !slices.Equal(want, got[lane]) {
			require.Equal(s.t, want, got[lane], "seed %d: %s at offset %d", s.seed, lane, s.broker.offsets[lane])
		}
	}
}

func (s *simulation) drained() bool {
	return !slices.ContainsFunc(s.lanes, func(lane Lane) bool { return int(s.broker.offsets[lane]) < len(s.sources[lane]) })
}

func (s *simulation) turn() {
	i := s.rng.IntN(len(s.replicas))
	switch {
	case s.fault(0.002):
		s.rebalance()
	case s.fault(0.0015):
		s.replicas[i].killed = true
		s.replicas[i] = s.newReplica(s.replicas[i].name)
		s.broker.generation++ // a static member gets a new id instead, which fences the old one alike
	case s.fault(0.003):
		s.replicas[i].frozen = s.rng.IntN(200)
	case s.rng.Float64() < 0.002 && len(s.broker.producers) > 0: // a timeout, or a replica that aborts an orphan
		ids := slices.Sorted(maps.Keys(s.broker.producers))
		s.broker.fence(ids[s.rng.IntN(len(ids))])
	case s.rng.Float64() < 0.01 && len(s.broker.delayed) > 0:
		take(s, &s.broker.delayed)()
	case !s.deadLetters && s.fault(0.01):
		s.mended = !s.mended
	case s.rng.IntN(10) == 0:
		time.Sleep(time.Duration(s.rng.ExpFloat64() * float64(60*time.Millisecond)))
	default:
		s.replicas[i].turn()
	}
}

// interleave runs some turns in the middle of a replica's step.
func (s *simulation) interleave() {
	s.depth++
	if s.depth < 3 {
		for range s.rng.IntN(12) {
			s.turn()
		}
	}
	s.depth--
}

func (s *simulation) fault(chance float64) bool {
	if !s.faulty || s.rng.Float64() >= chance {
		return false
	}
	s.faults++
	return true
}

func (s *simulation) unreliably(from *simReplica, request func() error) error {
	switch {
	case from.killed, s.fault(0.02):
	case s.fault(0.025):
		_ = request()
	case s.fault(0.015):
		s.broker.delayed = append(s.broker.delayed, func() { _ = request() })
	default:
		return request()
	}
	return errNoReply
}

func (s *simulation) rebalance() {
	s.broker.generation++
	for _, lane := range s.lanes {
		s.owners[lane] = s.replicas[s.rng.IntN(len(s.replicas))].name
	}
}

func (s *simulation) lanesOf(replica string) []Lane {
	return slices.DeleteFunc(slices.Clone(s.lanes), func(lane Lane) bool { return s.owners[lane] != replica })
}
