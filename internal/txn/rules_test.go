package txn

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// fakeRules is its own term, which covers the rules before endsAt.
type fakeRules struct {
	loaded  chan struct{}
	endsAt  uint64
	beganAt []int64
}

func newFakeRules() *fakeRules {
	r := &fakeRules{loaded: make(chan struct{}), endsAt: math.MaxUint64}
	close(r.loaded)
	return r
}

func (r *fakeRules) list(context.Context) []Rules { return []Rules{r} }
func (r *fakeRules) Context() context.Context     { return context.Background() }
func (r *fakeRules) Covers(sequence uint64) bool  { return sequence < r.endsAt }

func (r *fakeRules) Missing() bool {
	select {
	case <-r.loaded:
		return false
	default:
		return true
	}
}

func (r *fakeRules) Await(ctx context.Context) {
	select {
	case <-r.loaded:
	case <-ctx.Done():
	}
}

func (r *fakeRules) BeginTerm(_ context.Context, takeover Takeover) (Term, error) {
	r.beganAt, r.endsAt = append(r.beganAt, takeover.Positions[partitionA].Offset), math.MaxUint64
	return r, nil
}

func finish(b *Batch, rules Rules, sequence uint64) {
	b.Passed(rules, sequence)
	b.Stage(copiesOf(b.Entries...))
	b.Ack(nil)
}

func TestACoordinatorWithNoRulesOpensNoSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, rules := &fakeSink{}, &fakeRules{loaded: make(chan struct{})}
		c := startCoordinator(t, Config{Source: fakeSource{end: 1}, Sink: sink, Rules: rules.list, Log: noLog})
		time.Sleep(time.Hour)
		require.Zero(t, sink.state().sessions)
		close(rules.loaded)
		require.Len(t, nextBatch(t, c).Entries, 1)
	})
}

func TestABatchThatMetTheWrongRulesIsReadAgain(t *testing.T) {
	for name, second := range map[string]uint64{"older than those of the batch before": 1, "beyond the term": 3} {
		synctest.Test(t, func(t *testing.T) {
			sink, rules := &fakeSink{}, newFakeRules()
			c := startCoordinator(t, Config{Source: fakeSource{end: 2 * firstBatch}, Sink: sink, Rules: rules.list, AllStaged: true, Log: warningLog(t.Errorf)})
			first, next := nextBatch(t, c), nextBatch(t, c)
			rules.endsAt = 3
			finish(next, rules, second)
			finish(first, rules, 2)
			again := nextBatch(t, c)
			require.EqualValues(t, firstBatch, again.Entries[0].Offset, name)
			require.Len(t, sink.state().committed, firstBatch, name)
			require.Equal(t, []int64{0, firstBatch}, rules.beganAt, name)
		})
	}
}

func TestRulesThatOnlyABatchRevealsAreFollowedFromThenOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, rules := &fakeSink{}, newFakeRules()
		c := startCoordinator(t, Config{Source: fakeSource{end: 1}, Sink: sink, AllStaged: true, Log: noLog})
		finish(nextBatch(t, c), rules, 1)
		finish(nextBatch(t, c), rules, 1)
		time.Sleep(time.Second)
		require.Len(t, sink.state().committed, 1)
		require.Equal(t, []int64{0}, rules.beganAt)
	})
}

func TestABatchThatIsSetAsideComesAgainInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink, rules := &fakeSink{}, newFakeRules()
		c := startCoordinator(t, Config{Source: fakeSource{end: 3, pausable: true}, Sink: sink, Rules: rules.list, AllStaged: true, Log: warningLog(t.Errorf)})
		for range 5 {
			b := nextBatch(t, c)
			b.SetAside()
			finish(b, rules, 1)
		}
		require.Empty(t, sink.state().committed)
		finish(nextBatch(t, c), rules, 1)
		finish(nextBatch(t, c), rules, 1)
		time.Sleep(time.Second)
		require.Len(t, sink.state().committed, 3)
		require.Equal(t, 1, sink.state().sessions)
	})
}
