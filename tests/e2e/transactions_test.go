//go:build real

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

// proxied puts a proxy between the job and the cluster.
func (j *job) proxied() *proxy.KafkaProxy {
	link := j.Proxy()
	j.connectTo(link.Addr())
	return link
}

func TestADelayedEndTxnCannotEndTheNextTransaction(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		link := j.proxied()
		producers := make(chan string, 100) // of each EndTxn
		link.Observe(func(r proxy.Request) {
			if r.Key() == kmsg.EndTxn {
				request, err := r.Decode()
				assert.NoError(t, err)
				end := request.(*kmsg.EndTxnRequest)
				producers <- fmt.Sprintf("producer %d epoch %d", end.ProducerID, end.ProducerEpoch)
			}
		})
		delayed, next := link.Hold(kmsg.EndTxn), link.Hold(kmsg.EndTxn)
		j.feed(numbers(0, 100)...)
		j.run()
		harness.Eventually(t, "the EndTxn after the unanswered one", closed(next.Caught))
		require.NotEqual(t, <-producers, <-producers, "the unanswered EndTxn was sent again")

		delayed.Release()
		harness.Eventually(t, "the broker's answer", closed(delayed.Answered))
		require.Zero(t, j.Progress(j.in), "the delayed EndTxn committed")
		next.Release()
		assert.Equal(t, numbers(0, 100), j.drained(j.out))
	})
}

func TestALostReplyNeitherLosesNorDoubles(t *testing.T) {
	t.Parallel()
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			bothWays(t, func(t *testing.T, j *job) {
				link := j.proxied()
				j.feed(numbers(0, 10)...)
				j.run()
				j.expect(j.out, numbers(0, 10)...)
				lost := link.LoseReply(key)
				j.feed(numbers(10, 100)...)
				harness.Eventually(t, "the reply to be lost", closed(lost.Answered))
				j.feed(numbers(100, 200)...)
				assert.Equal(t, numbers(0, 200), j.drained(j.out))
			})
		})
	}
}

func TestAnExpiredTransactionalIDIsReplaced(t *testing.T) {
	bothWaysOn(t, strictKafka, func(t *testing.T, j *job) {
		j.feed(numbers(0, 10)...)
		j.run()
		j.expect(j.out, numbers(0, 10)...)
		harness.Eventually(t, "the transactional id to expire", func() bool { return len(j.transactions()) == 0 })
		j.feed(numbers(10, 20)...)
		assert.Equal(t, numbers(0, 20), j.drained(j.out))
	})
}

func TestTransactionsShrinkUntilSlowRecordsCommit(t *testing.T) {
	j := newJob(t)
	j.output["transaction_timeout"] = "5s"
	j.after = []any{fields{"sleep": fields{"duration": "50ms"}}}
	j.feed(numbers(0, 100_000)...)
	sluice := j.run()
	for _, step := range []string{"the first commit", "the second commit"} {
		before := j.Progress(j.in)
		harness.Eventually(t, step, func() bool { return j.Progress(j.in) > before })
	}
	sluice.Stop()
	results := harness.Values(j.Records(j.out))
	assert.Equal(t, numbers(0, j.Progress(j.in)), results)
	assert.Empty(t, j.Records(j.dead))
}

func TestARecordSlowerThanTheTransactionTimeoutCommitsWithNoWarning(t *testing.T) {
	j := newJob(t)
	j.output["transaction_timeout"] = "2s"
	j.after = []any{fields{"sleep": fields{"duration": `${! if this.n == 3 { "5s" } else { "0s" } }`}}}
	j.feed(numbers(0, 6)...)
	sluice := j.run()
	assert.Equal(t, numbers(0, 6), j.drained(j.out))
	assert.NotContains(t, sluice.Log(), "transaction_timeout")
	assert.Zero(t, sluice.Metric("sluice_kafka_aborts_total"))
}
