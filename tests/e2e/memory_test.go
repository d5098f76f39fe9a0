//go:build real

package e2e

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// squeezed gives a producer of zstd batches that unpack to as much as the given size.
func (j *job) squeezed(batchBytes int32) *harness.Kafka {
	return harness.KafkaAt(j.t, j.Brokers, kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(batchBytes), kgo.BrokerMaxWriteBytes(1<<30))
}

// The backlog is 2 GB, and so small on the wire that one fetch could bring all of it.
func TestACompressibleBacklogOn200PartitionsStaysInBoundedMemory(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const partitions, each, boundMiB = 200, 100, 512
		wide, value := j.Topic("wide", partitions), bytes.Repeat([]byte("a"), 100_000)
		var backlog []*kgo.Record
		for i := range partitions * each {
			backlog = append(backlog, &kgo.Record{Topic: wide, Partition: int32(i / each), Value: value})
		}
		j.squeezed(1 << 20).Send(backlog...)

		j.input["topics"] = []string{wide}
		table := j.inMySQL(everyRule)
		j.rules["timeout"] = "5s" // After that it takes partitions with no rules, and holds their batches at the gate.
		link := j.proxied()
		sluice := j.run()
		j.awaitMembers(1)
		sluice.AwaitLog(`(?i)wait.*rules`)
		time.Sleep(2 * time.Second) // for it to fetch all that it is going to
		link.Delay(20 * time.Millisecond)
		require.NoError(t, table.Store(j.copyRule()))
		harness.Eventually(t, "a tenth of the backlog to pass", func() bool { return j.Progress(wide) > len(backlog)/10 })
		t.Logf("peak memory: %.0f MiB", sluice.PeakMiB())
		assert.Less(t, sluice.PeakMiB(), float64(boundMiB))
	})
}

func TestABatchPastTheDecompressionLimitIsReportedAndOtherPartitionsFlow(t *testing.T) {
	j := newJob(t)
	j.squeezed(300 << 20).Send(&kgo.Record{Topic: j.in, Value: make([]byte, 260<<20)})
	j.run().AwaitLog(`level=error.*` + j.in + `:0.*decompress`)
	j.feedTo(j.in, 1, "flows")
	j.expect(j.out, "flows")
	assert.Equal(t, 1, j.Progress(j.in))
}
