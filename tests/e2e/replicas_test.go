//go:build real

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/harness"
)

// transactions gives the state of each of the job's transactional ids.
func (j *job) transactions() (states []string) {
	listed, err := j.Admin.ListTransactions(j.t.Context(), nil, nil)
	require.NoError(j.t, err)
	for id, transaction := range listed {
		if strings.HasPrefix(id, j.Name) {
			states = append(states, transaction.State)
		}
	}
	return states
}

func (j *job) awaitMembers(n int) {
	j.t.Helper()
	harness.Eventually(j.t, "a stable group", func() bool {
		groups, err := j.Admin.DescribeGroups(j.t.Context(), j.Name)
		return err == nil && groups[j.Name].State == "Stable" && len(groups[j.Name].Members) == n
	})
}

// stuckAt starts a replica and keeps one of its requests from the broker, with the numbers 0 to 99 in its transaction.
func (j *job) stuckAt(key kmsg.Key) (sluice *harness.Replica, release func()) {
	link := j.proxied()
	defer j.connectTo(j.Brokers)
	j.feed("first")
	sluice = j.run()
	j.expect(j.out, "first")
	held := link.Hold(key)
	j.feed(numbers(0, 100)...)
	harness.Eventually(j.t, "a transaction", closed(held.Caught))
	return sluice, held.Release
}

func TestARestartAfterAKillInMidTransactionWritesEachRecordOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.output["transaction_timeout"] = "5m" // only fencing can end it within the test's patience
		sluice, _ := j.stuckAt(kmsg.EndTxn)
		sluice.Restart()
		assert.Equal(t, numbers(0, 100), j.drained(j.out)[1:])
		assert.Equal(t, numbers(0, 100), kcat(t, j.Brokers, j.out, `%s\n`)[1:])
	})
}

func TestOthersTakeOverFromAReplicaKilledInMidTransaction(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		delete(j.input, "instance_id")
		victim, _ := j.stuckAt(kmsg.EndTxn)
		victim.Kill()
		j.run()
		j.run()
		assert.Equal(t, numbers(0, 100), j.drained(j.out)[1:])
	})
}

func TestAFrozenReplicaCannotCommitWhatAnotherTookOver(t *testing.T) {
	t.Parallel()
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		t.Run("before "+key.Name(), func(t *testing.T) {
			bothWays(t, func(t *testing.T, j *job) {
				zombie, release := j.stuckAt(key)
				zombie.Freeze()
				j.input["instance_id"] = "two"
				heir := j.run()
				j.AwaitDrained(j.in)

				release()
				zombie.Thaw()
				j.awaitMembers(2)
				heir.Kill()
				heir.Restart()
				j.feed(numbers(100, 200)...)
				assert.Equal(t, numbers(0, 200), j.drained(j.out)[1:])
				assert.False(t, zombie.Exited())
			})
		})
	}
}

func TestOfTwinsWithOneInstanceIDOneExitsAndTheOtherWorks(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.feed(numbers(0, 10)...)
		loser := j.run()
		j.AwaitDrained(j.in)
		winner := j.run()
		harness.Eventually(t, "a twin to exit", func() bool { return loser.Exited() || winner.Exited() })
		if winner.Exited() {
			loser, winner = winner, loser
		}
		assert.NotZero(t, loser.ExitCode())
		assert.Regexp(t, `level=error.*instance_id`, loser.Log())
		j.feed(numbers(10, 20)...)
		assert.Equal(t, numbers(0, 20), j.drained(j.out))
		assert.False(t, winner.Exited())
	})
}

func TestSIGTERMUnderLoadLeavesNoOpenTransaction(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.output["transaction_timeout"] = "5m"
		sluice := j.run()
		sent, stopped := 0, make(chan struct{})
		fed := make(chan struct{})
		go func() {
			for ; !closed(stopped)(); sent += 100 {
				j.feed(numbers(sent, sent+100)...)
			}
			close(fed)
		}()
		j.Await(1000, j.out)
		sluice.Stop()
		close(stopped)
		<-fed
		assert.NotContains(t, j.transactions(), "Ongoing")
		results := harness.Values(j.Records(j.out))
		assert.Equal(t, numbers(0, j.Progress(j.in)), results)
	})
}

func TestAReplicaDoesNotTakeItsOwnDelayedJoinForATwin(t *testing.T) {
	t.Parallel()
	for name, moveOn := range map[string]func(*harness.Replica){
		"from before a timeout": func(*harness.Replica) {},
		"from before a restart": (*harness.Replica).Restart,
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			delayed := j.proxied().Hold(kmsg.JoinGroup)
			j.feed(numbers(0, 10)...)
			sluice := j.run()
			harness.Eventually(t, "the first JoinGroup", closed(delayed.Caught))
			moveOn(sluice)
			j.AwaitDrained(j.in)

			delayed.Release()
			harness.Eventually(t, "the broker's answer", closed(delayed.Answered))
			j.feed(numbers(10, 20)...)
			harness.Eventually(t, "results, or an exit", func() bool { return sluice.Exited() || j.Progress(j.in) == 20 })
			require.False(t, sluice.Exited(), "it has no twin")
			assert.Equal(t, numbers(0, 20), j.drained(j.out))
		})
	}
}
