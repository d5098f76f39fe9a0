package kafka_test

import (
	"crypto/rand"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/kafka"
)

func TestPeekerSeesOnlyCommittedRecords(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	defer cluster.Close()
	testPeeker(t, kafka.Connection{Seeds: cluster.ListenAddrs()})
}

func testPeeker(t *testing.T, conn kafka.Connection) {
	ctx, topic := t.Context(), "peek-"+rand.Text()
	producer, err := kgo.NewClient(conn.Options(kgo.TransactionalID(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(t, err)
	defer producer.Close()
	_, err = kadm.NewClient(producer).CreateTopic(ctx, 3, 1, nil, topic)
	require.NoError(t, err)

	start := time.Now().Add(-time.Minute)
	write := func(from, to int) {
		require.NoError(t, producer.BeginTransaction())
		var records []*kgo.Record
		for i := from; i < to; i++ { // partition 2 stays empty
			at := start.Add(time.Duration(i) * time.Millisecond)
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % 2), Value: []byte(strconv.Itoa(i)), Timestamp: at})
		}
		require.NoError(t, producer.ProduceSync(ctx, records...).FirstErr())
	}
	write(0, 10)
	require.NoError(t, producer.EndTransaction(ctx, kgo.TryCommit))
	write(10, 100)
	require.NoError(t, producer.EndTransaction(ctx, kgo.TryAbort))
	write(100, 104) // left open

	peeker, err := kafka.NewPeeker(conn)
	require.NoError(t, err)
	defer peeker.Close()
	last := func(n int) (values []string) {
		records, err := peeker.Last(ctx, topic, n)
		require.NoError(t, err)
		for _, r := range records {
			values = append(values, string(r.Value))
		}
		return values
	}
	require.Equal(t, []string{"7", "8", "9"}, last(3))
	require.Len(t, last(1000), 10)

	one, err := peeker.At(ctx, topic, 1, 2)
	require.NoError(t, err)
	require.Equal(t, "5", string(one.Value))
	_, err = peeker.At(ctx, topic, 1, 7)
	require.ErrorContains(t, err, "is not a committed record")
	_, err = peeker.At(ctx, topic, 1, 999)
	require.ErrorContains(t, err, "has no offset 999")
	_, err = peeker.At(ctx, topic, 3, 0)
	require.ErrorContains(t, err, "has no partition 3")
	_, err = peeker.Last(ctx, topic+"-missing", 1)
	require.ErrorContains(t, err, "UNKNOWN_TOPIC")
}
