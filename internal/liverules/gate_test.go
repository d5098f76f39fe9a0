package liverules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/fakes"
)

const (
	forA     = `[{"id": "a", "source_topic": "a"}]`
	forAAndB = `[{"id": "a", "source_topic": "a"}, {"id": "b", "source_topic": "b"}]`
)

type gateFixture struct {
	*Processor
	registered   atomic.Int32
	rules, users fakes.Source
	log          fakes.Log
}

func from(source fakes.Source, key string) Document {
	return Document{Open: func() (Source, error) { return source, nil }, Key: key}
}

func (f *gateFixture) register(*Processor) (func(), error) {
	f.registered.Add(1)
	return func() { f.registered.Add(-1) }, nil
}

func shut(t *testing.T, timeout time.Duration) *gateFixture {
	f := &gateFixture{rules: make(fakes.Source), users: make(fakes.Source)}
	config := Config{Rules: from(f.rules, ""), Tables: map[string]Document{"users": from(f.users, "id")}, Timeout: timeout}
	var err error
	f.Processor, err = Start(config, f.register, &f.log, nil)
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

func open(t *testing.T) *gateFixture {
	f := shut(t, 0)
	send(f.rules, forA)
	send(f.users, `[{"id": 1}]`)
	return f
}

func send(source fakes.Source, data string) {
	source <- data
	synctest.Wait()
}

// wait starts a batch's wait, and gives a channel with how long it took.
func (f *gateFixture) wait(ctx context.Context, topics ...string) <-chan time.Duration {
	took, start := make(chan time.Duration, 1), time.Now()
	go func() {
		f.Wait(ctx, slices.Values(topics))
		took <- time.Since(start)
	}()
	synctest.Wait()
	return took
}

func TestBatchesWaitForTheRulesAndEveryTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := shut(t, 0)
		took := f.wait(t.Context(), "a")
		require.Equal(t, "rules, table users", f.Awaited())

		send(f.rules, `[]`)
		require.Equal(t, "rules (the source holds none), table users", f.Awaited())
		send(f.rules, forA)
		time.Sleep(time.Hour)
		require.Empty(t, took)
		require.Equal(t, 1, f.View().Held)
		require.NotEmpty(t, f.log.With("still shut after 10s: records wait for table users"))

		send(f.users, `[]`) // an empty table is valid, at start too
		require.Equal(t, time.Hour, <-took, "the batch flows at once, with no further record")
		require.True(t, f.state.Load().Open)
		require.Empty(t, f.Awaited())
	})
}

func TestATimeoutOrACancelEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := shut(t, time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		cancelled, patient := f.wait(ctx, "a"), f.wait(t.Context(), "a")
		require.Equal(t, time.Second, <-cancelled)
		require.Equal(t, time.Minute, <-patient)
		require.False(t, f.state.Load().Open)
	})
}

func TestATopicThatNoRuleNamesWaitsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		first := f.wait(t.Context(), "a", "b", "c")
		time.Sleep(4 * time.Second)
		second := f.wait(t.Context(), "b")
		require.Equal(t, UnnamedWait, <-first, "the topics of a batch wait together")
		require.Equal(t, UnnamedWait-4*time.Second, <-second)
		for range 100 { // as a partition that waits at the record does
			require.Zero(t, <-f.wait(t.Context(), "b"))
		}
		require.Len(t, f.log.With(`No rule names the topic "b"`), 1)
		require.Empty(t, f.Awaited())

		send(f.rules, forAAndB)
		send(f.rules, forA)
		require.Equal(t, UnnamedWait, <-f.wait(t.Context(), "b"), "it lost its rule, which is a new race")
		require.Zero(t, <-f.wait(t.Context(), "c"))
	})
}

func TestATopicFlowsWhenItsRuleArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		took := f.wait(t.Context(), "b")
		send(f.rules, forA) // a poll that began before the rule was added
		time.Sleep(5 * time.Second)
		send(f.rules, forAAndB)
		require.Equal(t, 5*time.Second, <-took)
	})
}

func TestATopicDoesNotWaitForASourceThatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		took := f.wait(t.Context(), "b")
		close(f.rules)
		require.Zero(t, <-took)
		require.Zero(t, <-f.wait(t.Context(), "b"))
	})
}

func TestARefusedSnapshotLeavesTheStateAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		good := f.state.Load()
		for _, bad := range []string{
			`[{"id": "a"}`, `[{"id": "a",}]`, `{"id": "a"}`, ``,
			`[{"id": "a"}, {"id": "b", "filter": "this.x >"}]`,
			`[{"id": "a", "filter": "lookup('undeclared', 1) != nil"}]`,
			`[{"id": "a", "script": "mask(this.email)"}]`,
		} {
			send(f.rules, bad)
			require.Error(t, f.statuses()[0].Refusal, bad)
			require.Same(t, good.Rules, f.state.Load().Rules, bad)
			send(f.rules, forA)
		}
		require.Len(t, f.log.With(`rule "b", filter at 1:`), 1)

		send(f.users, `[{"id": 1}, {"id": "1"}]`)
		require.Error(t, f.statuses()[1].Refusal)
		require.Same(t, good.Tables["users"], f.state.Load().Tables["users"])
	})
}

func TestTheSameRulesInAnotherOrderAreNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		send(f.rules, forAAndB)
		before := f.state.Load()
		send(f.rules, `[{"id": "b", "source_topic": "b", "updated_at": "today"}, {"id": "a", "source_topic": "a"}]`)
		require.Same(t, before, f.state.Load())
		require.Len(t, f.log.With("Loaded rules"), 2)
	})
}

func TestAFailedStartLeavesNothingRegistered(t *testing.T) {
	var f gateFixture
	broken := Document{Open: func() (Source, error) { return nil, errors.New("no such input") }}
	_, err := Start(Config{Rules: from(nil, ""), Tables: map[string]Document{"users": broken}}, f.register, &f.log, nil)
	require.EqualError(t, err, "table users: no such input")
	require.Zero(t, f.registered.Load())
}

func TestABatchThatComesAfterCloseStillWaitsForTheRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := shut(t, 0)
		f.Close() // as an idle thread does when the input ends
		require.Zero(t, f.registered.Load())
		took := f.wait(t.Context(), "a")
		time.Sleep(time.Hour)
		require.Empty(t, took)
		require.EqualValues(t, 1, f.registered.Load(), "the process must see the shut gate")

		send(f.rules, forA)
		send(f.users, `[]`)
		require.Equal(t, time.Hour, <-took)
		require.Empty(t, f.Awaited())
		require.Zero(t, f.registered.Load(), "loading stops with the last batch")
	})
}

func TestTopicsThatComeOneAfterAnotherHoldAThreadOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := open(t), time.Now()
		for i := range 200 {
			<-f.wait(t.Context(), fmt.Sprint("t", i))
		}
		require.Equal(t, UnnamedWait, time.Since(start))
		time.Sleep(holdEvery)
		require.Equal(t, UnnamedWait, <-f.wait(t.Context(), "later"))
	})
}

func TestARuleThatOnlyDropsNamesNoTopicByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		for rule, names := range map[string]bool{
			`"transform": "drop()"`: false, `"transform": "this.a ? drop() : drop()"`: false, `"transform": "drop()", "enabled": 0`: false,
			`"transform": "drop()", "source_topic": "*"`: true, `"transform": "this.a ?? drop()"`: true, `"enabled": 0`: true,
		} {
			send(f.rules, `[{"id": "noise", `+rule+`}]`)
			require.Equal(t, names, f.state.Load().Rules.Names("new"), rule)
		}
	})
}
