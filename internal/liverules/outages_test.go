package liverules

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/fakes"
)

func TestAStartOnABrokenTableTakesTheHistoryOnceThatAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1", "b1")), &topic{}
		running := startReplica(t, polling(db, jobs))
		db.set(table("a1", "b!"))
		pass(time.Minute)
		jobs.fail(errNoLeader)
		started := startReplica(t, polling(db, jobs))
		jobs.fail(nil)
		pass(time.Minute)
		require.Equal(t, "a1 b1", running.gives())
		require.Equal(t, "a1 b1", started.gives())
	})
}

func TestABrokenFirstSnapshotChangesAHistoryThatAnswersLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs := &topic{}
		startReplica(t, polling(newDatabase(table("a1", "b1")), jobs)).Close()
		pass(time.Minute)
		jobs.fail(errNoLeader)
		r := startReplica(t, Config{Rules: Document{Open: newDatabase(table("b!")).every(time.Hour)}, OpenJournal: jobs.open})
		jobs.fail(nil)
		pass(followEvery)
		require.False(t, r.Missing())
		require.Equal(t, []string{"a"}, r.InForce().Held[0].Withdrawn)
	})
}

func TestAReplicaThatLogsLateBringsNoOldRuleBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, cutOff, jobs := newDatabase(table("a1")), newDatabase(table("a1")), &topic{}
		behind := startReplica(t, polling(cutOff, jobs))
		pass(followEvery / 2)
		ahead := startReplica(t, polling(db, jobs))
		jobs.fail(errNoLeader)
		cutOff.set(table("a2"))
		pass(5 * time.Second)
		cutOff.set(down)
		db.set(table("a3"))
		pass(5*time.Second + followEvery/4)
		jobs.fail(nil)
		for range 100 {
			pass(100 * time.Millisecond)
			require.Equal(t, "a3", ahead.gives())
		}
		require.Equal(t, "a3", behind.gives())
	})
}

func TestAStartTakesTheNewerOfTheCacheAndTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		config := polling(db, jobs)
		config.Rules.Cache = &fakes.Cache{}
		startWithoutSource := func() string {
			db.set(down)
			r := startReplica(t, config)
			defer r.Close()
			pass(time.Second)
			return r.gives()
		}
		first := startReplica(t, config)
		jobs.fail(errNoLeader)
		db.set(table("a2"))
		pass(time.Minute)
		first.Close()
		jobs.fail(nil)
		require.Equal(t, "a2", startWithoutSource(), "the history has missed a change")

		db.set(table("a3"))
		startReplica(t, polling(db, jobs)).Close()
		require.Equal(t, "a3", startWithoutSource(), "the cache has missed one")
	})
}

func TestTheCacheKeepsAVersionThatCameFromTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		config := polling(db, jobs)
		config.Rules.Cache = &fakes.Cache{}
		first := startReplica(t, config)
		db.set(down)
		startReplica(t, polling(newDatabase(table("a2")), jobs))
		pass(time.Minute)
		first.Close()
		jobs.fail(errNoLeader)
		r := startReplica(t, config)
		pass(time.Second)
		require.Equal(t, "a2", r.gives())
	})
}

func TestAnOldCacheGivesWayToAHistoryThatAnswersLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1", "b1")), &topic{}
		config := polling(db, jobs)
		config.Rules.Cache = &fakes.Cache{}
		startReplica(t, config).Close()
		running := startReplica(t, polling(db, jobs))
		for _, content := range []string{table("a2", "b1"), table("a2", "b!")} {
			db.set(content)
			pass(time.Minute)
		}
		jobs.fail(errNoLeader)
		started := startReplica(t, config)
		jobs.fail(nil)
		pass(time.Minute)
		require.Equal(t, "a2 b1", running.gives())
		require.Equal(t, "a2 b1", started.gives())
	})
}
