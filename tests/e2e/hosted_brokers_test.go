//go:build real

package e2e

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

// refuseProduce answers a request with one error for each of its partitions.
func refuseProduce(request *kmsg.ProduceRequest, refusal *kerr.Error) kmsg.Response {
	response := kmsg.NewPtrProduceResponse()
	for _, topic := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			refused := kmsg.NewProduceResponseTopicPartition()
			refused.Partition, refused.ErrorCode = partition.Partition, refusal.Code
			answer.Partitions = append(answer.Partitions, refused)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func TestARecordWaitsWhileABrokerThrottlesByPolicyViolation(t *testing.T) {
	j := newJob(t)
	var requests atomic.Int64
	j.proxied().Answer(kmsg.Produce, func(request kmsg.Request) kmsg.Response {
		if requests.Add(1) > 2 {
			return nil
		}
		return refuseProduce(request.(*kmsg.ProduceRequest), kerr.PolicyViolation)
	})
	j.feed(`{"n":0}`)
	sluice := j.run()
	assert.Equal(t, numbers(0, 1), j.drained(j.out))
	assert.Empty(t, j.Records(j.dead))
	assert.Contains(t, sluice.Log(), "throttled")
}

func TestARecordWaitsWhileTooFewBrokersAreUpToCreateItsTopic(t *testing.T) {
	j := newJob(t)
	created := j.Name + ".created"
	j.output["allow_auto_topic_creation"] = true
	j.inline(rule{ID: "copy", TargetTopic: created})
	var requests atomic.Int64
	j.proxied().Answer(kmsg.CreateTopics, func(request kmsg.Request) kmsg.Response {
		if request.(*kmsg.CreateTopicsRequest).Topics[0].Topic != created || requests.Add(1) > 2 {
			return nil
		}
		return &kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{{Topic: created, ErrorCode: kerr.InvalidReplicationFactor.Code}}}
	})
	j.feed(`{"n":0}`)
	j.run()
	require.Empty(t, j.drained(j.dead))
	j.expect(created, `{"n":0}`)
}

// kafka24 holds the versions of Kafka 2.4 for the requests that 2.5 changed to fence a frozen replica.
var kafka24 = map[kmsg.Key]int16{kmsg.TxnOffsetCommit: 2, kmsg.OffsetFetch: 6, kmsg.InitProducerID: 2}

func TestABrokerThatCannotFenceAFrozenReplicaIsRefused(t *testing.T) {
	j := newJob(t)
	j.proxied().CapVersions(kafka24)
	report, code := j.command("doctor")
	assert.NotZero(t, code)
	require.Regexp(t, `FAULT .*TxnOffsetCommit.*Kafka 2\.5`, report)

	sluice := j.run() // There is no record yet.
	assert.Equal(t, 1, sluice.AwaitExit())
	assert.Regexp(t, `TxnOffsetCommit.*Kafka 2\.5`, sluice.Log())
}

func TestAnOldBrokerIsStillReadAtLeastOnce(t *testing.T) {
	j := newJob(t)
	link := j.Proxy()
	link.CapVersions(kafka24)
	j.input["seed_brokers"], j.input["delivery"] = []string{link.Addr()}, "at_least_once"
	j.feed(numbers(0, 10)...)
	j.run()
	assert.Equal(t, numbers(0, 10), j.drained(j.out))
}

func TestALetterIsCountedThoughTheOffsetCommitAfterItFails(t *testing.T) {
	j := newJob(t)
	j.input["delivery"] = "at_least_once"
	j.inline(rule{ID: "r", Transform: `fail("never")`, TargetTopic: j.out})
	link := j.proxied()
	sluice := j.run()
	sluice.AwaitLog("Reading 2 partitions")
	link.LoseReply(kmsg.OffsetCommit)
	j.feed("{}")
	j.onlyLetter(0)
	sluice.AwaitLog("Failed records: 1")
	assert.EqualValues(t, 1, sluice.Metric("sluice_kafka_dead_letters_total"))
}

func TestUnderAProduceQuotaTransactionsSettleAndTheLogSaysWhy(t *testing.T) {
	j := newJob(t)
	setQuota := func(op kadm.AlterClientQuotaOp) {
		altered, err := j.Admin.AlterClientQuotas(context.Background(), []kadm.AlterClientQuotaEntry{
			{Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &j.Name}}, Ops: []kadm.AlterClientQuotaOp{op}},
		})
		require.NoError(t, err)
		require.NoError(t, altered[0].Err)
	}
	setQuota(kadm.AlterClientQuotaOp{Key: "producer_byte_rate", Value: 200_000})
	t.Cleanup(func() { setQuota(kadm.AlterClientQuotaOp{Key: "producer_byte_rate", Remove: true}) })
	j.output["client_id"] = j.Name
	backlog := make([]string, 20_000)
	for i := range backlog {
		backlog[i] = string(noise(1000))
	}
	j.feed(backlog...)
	sluice := j.run()
	sluice.AwaitLog("throttled")
	harness.Eventually(t, "commits under the quota", func() bool { return sluice.Metric("sluice_kafka_commits_total") >= 5 })
	assert.LessOrEqual(t, sluice.Metric("sluice_kafka_aborts_total"), 2.0)
}

func TestCommitIntervalGathersATrickleIntoFewTransactionsAndRequests(t *testing.T) {
	j := newJob(t)
	j.output["commit_interval"] = "1s"
	link := j.proxied()
	sluice := j.run()
	sluice.AwaitLog("Reading 2 partitions")
	var requests atomic.Int64
	link.Observe(func(proxy.Request) { requests.Add(1) })
	began := time.Now()
	for _, value := range numbers(0, 400) {
		j.feed(value)
		time.Sleep(2 * time.Millisecond)
	}
	require.Equal(t, numbers(0, 400), j.drained(j.out))
	commits, seconds := sluice.Metric("sluice_kafka_commits_total"), time.Since(began).Seconds()
	t.Logf("%.0f commits and %d requests in %.1f s", commits, requests.Load(), seconds)
	assert.LessOrEqual(t, commits, seconds+1)
	assert.Less(t, float64(requests.Load()), 40*(seconds+1))
}

// lookUpsInFourSeconds counts Metadata requests, after two seconds in which they may settle. Heartbeats serve as the clock.
func lookUpsInFourSeconds(t *testing.T, link *proxy.KafkaProxy) int64 {
	var heartbeats, lookUps atomic.Int64
	link.Observe(func(r proxy.Request) {
		if r.Key() == kmsg.Heartbeat {
			heartbeats.Add(1)
		} else if r.Key() == kmsg.Metadata && heartbeats.Load() > 4 {
			lookUps.Add(1)
		}
	})
	harness.Eventually(t, "heartbeats", func() bool { return heartbeats.Load() > 12 })
	t.Logf("%d Metadata requests in 8 heartbeats", lookUps.Load())
	return lookUps.Load()
}

func TestADeletedTargetTopicIsAskedForRarely(t *testing.T) {
	j := newJob(t)
	gone := j.Topic("gone", 1)
	j.inline(rule{ID: "routed", Transform: "1", TargetTopic: "{{ this.to }}"})
	link := j.proxied()
	j.feed(`{"to":"` + gone + `"}`)
	j.run()
	j.AwaitDrained(j.in)
	_, err := j.Admin.DeleteTopic(t.Context(), gone)
	require.NoError(t, err)
	j.feed(`{"to":"` + j.out + `"}`) // A new target has the client look at all of them again.
	j.expect(j.out, "1")
	harness.Eventually(t, "the requests to become few", func() bool { return lookUpsInFourSeconds(t, link) < 16 })
	j.feed(`{"to":"` + j.out + `"}`)
	assert.Equal(t, []string{"1", "1"}, j.drained(j.out))
}

func TestAMissingSourceTopicIsAskedForRarely(t *testing.T) {
	j := newJob(t)
	j.input["topics"] = []string{j.in, j.Name + ".late"}
	link := j.proxied()
	j.run().AwaitLog("Reading 2 partitions")
	assert.Less(t, lookUpsInFourSeconds(t, link), int64(16))

	j.feedTo(j.Topic("late", 1), 0, "found")
	j.expect(j.out, "found")
}
