package replaycmd

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

var seeds = flag.Int("seeds", 150, "how many seeds the property tests run")

func TestOffsetsAgreeWithAPlainSet(t *testing.T) {
	for seed := range *seeds {
		random, set, plain := rand.New(rand.NewPCG(uint64(seed), 0)), offsets{}, map[int64]bool{}
		for range 8 {
			e := sourceExtent.Between(random.Int64N(40), random.Int64N(40))
			inside, outside := set.split(e)
			require.Equal(t, length(e), length(inside...)+length(outside...), "seed %d", seed)
			for offset := e.Start; offset < e.End; offset++ {
				require.Equal(t, plain[offset], offsets{}.add(inside...).of(e).has(offset), "seed %d", seed)
				require.Equal(t, !plain[offset], offsets{}.add(outside...).of(e).has(offset), "seed %d", seed)
				plain[offset] = true
			}
			set.add(e)
		}
	}
}

// world is a job in memory: its topics, its rules, and the stored position. The works under test are the real ones.
type world struct {
	t       *testing.T
	random  *rand.Rand
	isolate bool
	clock   int64
	source  []*record.Entry
	dead    [2][]*record.Entry
	stored  []byte

	rules    []rules.Rule
	firstRun map[string]int64
	failing  float64 // the chance that a rule fails on a record
	written  map[result]int
}

type result struct {
	rule   string
	offset int64
}

var modelOwner = owner{"etl", func(string) bool { return true }}

func newWorld(t *testing.T, seed int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(uint64(seed), 1)), isolate: seed%2 == 0, firstRun: map[string]int64{}, failing: 0.3, written: map[result]int{}}
	w.addRule()
	return w
}

func (w *world) now() time.Time {
	w.clock++
	return time.UnixMilli(w.clock)
}

func (w *world) addRule() {
	id := fmt.Sprint("r", len(w.rules))
	w.rules, w.firstRun[id] = append(w.rules, rules.Rule{ID: id, Enabled: true}), int64(len(w.source))
}

func (w *world) anyRule() string { return w.rules[w.random.IntN(len(w.rules))].ID }

// post gives a letter any partition, as a record with no key gets.
func (w *world) post(e record.Entry) {
	e.Partition = w.random.Int32N(2)
	e.Topic, e.Offset = deadExtent.Topic, int64(len(w.dead[e.Partition]))
	w.dead[e.Partition] = append(w.dead[e.Partition], &e)
}

// process stands for the engine and the plan.
func (w *world) process(e *record.Entry, owed record.Owed) {
	var passed, failed []string
	for _, rule := range w.rules {
		if !owed.Includes(rule.ID) {
			continue
		}
		if w.random.Float64() < w.failing {
			failed = append(failed, rule.ID)
		} else {
			passed = append(passed, rule.ID)
		}
	}
	if len(failed) > 0 {
		if w.isolate && w.random.IntN(4) > 0 { // Otherwise the whole record fails.
			owed = record.Owed{Rules: failed, Backfill: owed.Backfill}
		} else {
			passed = nil
		}
		w.post(record.DeadLetter{Original: e, Rule: failed[0], Job: modelOwner.name, Owed: owed}.Entry(w.now()))
	}
	for _, rule := range passed {
		w.written[result{rule, e.Offset}]++
	}
}

func (w *world) runJob() {
	for range w.random.IntN(6) {
		e := &record.Entry{Topic: sourceExtent.Topic, Offset: int64(len(w.source)), Timestamp: w.now()}
		w.source = append(w.source, e)
		w.process(e, record.Owed{})
	}
}

func (w *world) letters() (all []kafka.Extent) {
	for partition, entries := range w.dead {
		all = append(all, kafka.Extent{Topic: deadExtent.Topic, TopicID: deadExtent.TopicID, Partition: int32(partition), End: int64(len(entries))})
	}
	return all
}

func (w *world) entries(e kafka.Extent) []*record.Entry {
	if e.Topic == sourceExtent.Topic {
		return w.source[e.Start:e.End]
	}
	return w.dead[e.Partition][e.Start:e.End]
}

func (w *world) scan(_ context.Context, extents []kafka.Extent, visit func(letter)) error {
	for _, extent := range extents {
		for _, e := range w.entries(extent) {
			l, err := modelOwner.read(e, extent)
			require.NoError(w.t, err)
			visit(l)
		}
	}
	return nil
}

func (w *world) position() *position {
	at, err := parsePosition(w.stored)
	require.NoError(w.t, err)
	return at
}

// run commits after each entry, and is killed there by that chance. It says whether the work was finished.
func (w *world) run(work work, killed float64) bool {
	at := w.position()
	todo, err := work.begin(w.t.Context(), at, inForce{rules: w.rules})
	require.NoError(w.t, err)
	for _, extent := range todo {
		for _, e := range w.entries(extent) {
			if w.random.Float64() < killed {
				w.stored = at.bytes()
				return false
			}
			it := work.take(e, extent)
			it.read = extent.Between(e.Offset, e.Offset+1)
			if it.original != nil {
				w.process(it.original, it.owed)
			}
			if it.stays != nil {
				w.post(*it.stays)
			}
			advance(work, []*item{&it})
		}
	}
	work.finish()
	w.stored = at.bytes()
	return true
}

func (w *world) replay(asked selection, again bool) *replay {
	return &replay{owner: modelOwner, selection: asked, again: again, run: fmt.Sprint(w.now()), letters: w.letters(), scan: w.scan}
}

// replayUntilDone repeats one command after each kill, and gives the replay that finished.
func (w *world) replayUntilDone(again bool) *replay {
	for {
		if r := w.replay(selection{}, again); w.run(r, 0.05) {
			return r
		}
	}
}

func (w *world) backfill(rule string, from, end int64) *backfill {
	return &backfill{rule: rule, scan: w.scan, survey: func(_ context.Context, at *position, _ inForce) (terrain, error) {
		_, todo := at.Backfills.of(rule).Done.split(sourceExtent.Between(from, end))
		return terrain{todo, []kafka.Extent{sourceExtent.Between(0, int64(len(w.source)))}, w.letters()}, nil
	}}
}

// live takes random steps, too few for the position to forget a replay.
func (w *world) live() {
	for range maxReplays - 8 {
		switch rule := w.anyRule(); w.random.IntN(8) {
		case 0:
			w.addRule()
		case 1:
			w.run(w.replay(selection{}, false), 0.1)
		case 2:
			w.run(w.replay(selection{Rule: rule}, false), 0.1)
		case 3:
			w.run(w.replay(selection{Since: w.random.Int64N(w.clock + 1)}, false), 0.1)
		case 4:
			end := w.random.Int64N(w.firstRun[rule] + 1)
			w.run(w.backfill(rule, w.random.Int64N(end+1), end), 0.1)
		default:
			w.runJob()
		}
	}
}

// settle mends the rules, and then backfills each and replays, in any order.
func (w *world) settle() {
	w.failing = 0
	replayAt := w.random.IntN(len(w.rules) + 1)
	for i := range len(w.rules) + 1 {
		if i == replayAt {
			w.run(w.replay(selection{}, false), 0)
		}
		if i < len(w.rules) {
			w.run(w.backfill(w.rules[i].ID, 0, w.firstRun[w.rules[i].ID]), 0)
		}
	}
}

func (w *world) requireWritten(seed int, allowed ...int) {
	for _, rule := range w.rules {
		for _, e := range w.source {
			times := w.written[result{rule.ID, e.Offset}]
			require.True(w.t, slices.Contains(allowed, times), "seed %d: rule %s gave offset %d %d times", seed, rule.ID, e.Offset, times)
		}
	}
}

func TestEachResultCommitsOnceByJobReplayOrBackfill(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(t, seed)
		w.live()
		w.settle()
		w.requireWritten(seed, 1)
	}
}

func TestAgainAtMostDoublesHoweverOftenItIsKilled(t *testing.T) {
	doubled := 0
	for seed := range *seeds {
		w := newWorld(t, seed)
		w.live()
		w.run(w.replayUntilDone(true), 0) // It runs on as if the answer to its last commit had been lost.
		w.settle()
		w.requireWritten(seed, 1, 2)
		for _, times := range w.written {
			doubled += times - 1
		}
	}
	require.Positive(t, doubled)
}

func TestARewoundReplayTakesOneLetterOfEachRecord(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(t, seed)
		w.live()
		at := w.position()
		at.reset(w.letters(), false)
		w.stored, w.failing = at.bytes(), 0
		clear(w.written)
		w.replayUntilDone(false)
		w.requireWritten(seed, 0, 1)
	}
}
