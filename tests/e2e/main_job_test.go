//go:build real

package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/checker"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/workload"
)

func TestABacklogOnTenTopicsWaitsForSlowRulesAndComesOutOnceInOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const backlog = 20_000
		w, prefix := workload.Events, j.Name+"."
		var sources, targets []string
		for _, name := range w.Feed.Topics {
			sources = append(sources, j.Topic(name, w.Feed.Partitions))
		}
		for _, name := range w.Targets {
			if name != workload.DeadLetters { // the job has its own
				targets = append(targets, j.Topic(name, workload.TargetPartitions))
			}
		}
		require.NoError(t, w.Feed.Send(t.Context(), j.Client.Client, prefix, 0, backlog, nil))
		j.input["topics"] = sources
		j.inMySQL("SELECT rules.* FROM rules, (SELECT SLEEP(3)) slow", w.Rules...)
		j.run()
		j.AwaitDrained(sources...)

		check, results := checker.New(w, prefix, backlog), j.Records(targets...)
		for _, r := range results {
			check.Observe(r)
		}
		require.NoError(t, check.Finish(nil).Err())
		assert.Empty(t, j.Records(j.dead))

		var want, got []string
		for _, r := range results {
			want = append(want, string(r.Key)+" "+string(r.Value))
		}
		for _, topic := range targets {
			got = append(got, kcat(t, j.Brokers, topic, `%k %s\n`)...)
		}
		assert.Equal(t, sorted(want), sorted(got), "what kcat reads")
	})
}

// probe feeds one record at a time until one comes out as wanted.
func (j *job) probe(want string) {
	j.t.Helper()
	harness.Eventually(j.t, "a record to come out as "+want, func() bool {
		j.feed(`{"n":1}`)
		results := j.drained(j.out)
		return len(results) > 0 && results[len(results)-1] == want
	})
}

func TestAnUpdatedRuleTakesEffectWithoutARestart(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		table := j.inMySQL(everyRule, rule{ID: "r", Transform: "{was: this.n}", TargetTopic: j.out})
		j.run()
		j.probe(`{"was":1}`)
		_, err := table.Exec("UPDATE rules SET transform = '{now: this.n}'")
		require.NoError(t, err)
		j.probe(`{"now":1}`)
		assert.Len(t, j.drained(j.out), j.Progress(j.in))
	})
}

func TestABadRuleIsNamedAndTheLastGoodRulesRunOn(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		table := j.inMySQL(everyRule, j.copyRule())
		sluice := j.run()
		j.feed(numbers(0, 1)...)
		j.expect(j.out, numbers(0, 1)...)
		require.NoError(t, table.Store(j.copyRule(), rule{ID: "mistyped", Filter: "this.n >", TargetTopic: j.out}))
		sluice.AwaitLog(`mistyped.*filter`)
		j.feed(numbers(1, 3)...)
		assert.Equal(t, numbers(0, 3), j.drained(j.out))
	})
}

func TestADatabaseThatIsDownAtStartIsWaitedFor(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		link := j.throughProxy(j.inMySQL(everyRule, j.copyRule()))
		link.Down()
		j.feed(numbers(0, 10)...)

		sluice := j.run()
		sluice.AwaitLog(`(?i)wait.*rules`)
		awaitReady(t, sluice, http.StatusServiceUnavailable)
		sluice.Stop()
		require.Zero(t, j.Progress(j.in), "offsets committed behind the shut gate")

		sluice.Restart()
		awaitReady(t, sluice, http.StatusServiceUnavailable)
		link.Heal()
		assert.Equal(t, numbers(0, 10), j.drained(j.out))
		awaitReady(t, sluice, http.StatusOK)
	})
}

func awaitReady(t *testing.T, sluice *harness.Replica, want int) {
	t.Helper()
	harness.Eventually(t, "/ready to say "+http.StatusText(want), func() bool {
		status, _ := sluice.Get("/ready")
		return status == want
	})
}

func TestABrokerThatIsDownAtStartIsWaitedFor(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		link := j.Proxy()
		link.Down()
		j.connectTo(link.Addr())
		j.feed(numbers(0, 10)...)
		sluice := j.run()
		sluice.AwaitLog(`level=(warning|error).*(?i:kafka|broker)`)
		link.Heal()
		assert.Equal(t, numbers(0, 10), j.drained(j.out))
	})
}

func TestOffsetsCommitWhenEveryRecordIsDropped(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "none", Filter: "this.n < 0", TargetTopic: j.out})
		j.feed(numbers(0, 100)...)
		j.run()
		assert.Empty(t, j.drained(j.out))
		assert.Empty(t, j.drained(j.dead))
	})
}

func TestOnlyCommittedSourceRecordsAreRead(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.run()
		upstream := harness.KafkaAt(t, j.Brokers, kgo.TransactionalID(j.Name+"-upstream"))
		for n, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
			require.NoError(t, upstream.BeginTransaction())
			upstream.Send(&kgo.Record{Topic: j.in, Value: []byte(numbers(n, n+1)[0])})
			require.NoError(t, upstream.EndTransaction(t.Context(), outcome))
		}
		j.feed(`{"n":3}`)
		j.expect(j.out, `{"n":1}`, `{"n":3}`)
	})
}
