package harness

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/topics"
)

// Kafka is one test's part of a cluster.
type Kafka struct {
	*topics.Client
	Brokers string // for seed_brokers
	Name    string // unique: a prefix for topics, and a name for the group and the transactional id

	t       testing.TB
	created []string
}

// NewKafka connects to the cluster that SLUICE_TEST_KAFKA names.
func NewKafka(t testing.TB) *Kafka {
	t.Helper()
	return KafkaAt(t, Env(t, servers.KafkaVariable))
}

// FakeKafka starts a broker in the test's own process. It serves quick tests, and proves no promise.
func FakeKafka(t testing.TB) *Kafka {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return KafkaAt(t, cluster.ListenAddrs()[0])
}

// KafkaAt connects to a cluster. The options apply to the test's producer.
func KafkaAt(t testing.TB, brokers string, options ...kgo.Opt) *Kafka {
	t.Helper()
	client, err := topics.Connect(strings.Split(brokers, ","), options...)
	require.NoError(t, err)
	k := &Kafka{Client: client, Brokers: brokers, Name: Unique(), t: t}
	t.Cleanup(func() {
		_, _ = k.Admin.DeleteTopics(context.Background(), k.created...) // a courtesy to a cluster that outlives the test
		k.Close()
	})
	return k
}

// Topic creates the topic Name.suffix, with settings such as "cleanup.policy=compact", and gives its whole name.
func (k *Kafka) Topic(suffix string, partitions int, settings ...string) string {
	k.t.Helper()
	name := k.Name + "." + suffix
	require.NoError(k.t, k.Create(patient(k.t), partitions, settings, name))
	k.created = append(k.created, name)
	return name
}

// Send produces records, each to the partition that it names.
func (k *Kafka) Send(records ...*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.ProduceSync(patient(k.t), records...).FirstErr())
}

// Records gives all that a read_committed consumer finds in the topics, once their open transactions have ended.
func (k *Kafka) Records(names ...string) (records []*kgo.Record) {
	k.t.Helper()
	require.NoError(k.t, k.Read(patient(k.t), names, func(r *kgo.Record) { records = append(records, r) }))
	return records
}

// Await waits for n or more committed records in the topics, and gives all that are there.
func (k *Kafka) Await(n int, names ...string) []*kgo.Record {
	k.t.Helper()
	consumer, err := k.Consumer(names)
	require.NoError(k.t, err)
	defer consumer.Close()
	ctx := patient(k.t)
	for seen := 0; seen < n; seen += consumer.PollFetches(ctx).NumRecords() {
		require.NoError(k.t, ctx.Err(), "%d of %d records reached %v", seen, n, names)
	}
	return k.Records(names...)
}

// Progress adds up the offsets that the group called Name has committed on the topics.
func (k *Kafka) Progress(names ...string) int {
	k.t.Helper()
	done, err := k.Committed(k.t.Context(), k.Name, names...)
	require.NoError(k.t, err)
	return done
}

// AwaitDrained waits until the group called Name has committed all that the topics hold.
func (k *Kafka) AwaitDrained(names ...string) {
	k.t.Helper()
	stored, err := k.Stored(patient(k.t), names...)
	require.NoError(k.t, err)
	Eventually(k.t, fmt.Sprintf("the group to commit %d offsets", stored), func() bool { return k.Progress(names...) == stored })
}

// Proxy gives a proxy to the whole cluster. Its Addr is a seed broker.
func (k *Kafka) Proxy() *proxy.KafkaProxy {
	k.t.Helper()
	brokers, err := k.Admin.ListBrokers(patient(k.t))
	require.NoError(k.t, err)
	var addrs []string
	for _, broker := range brokers {
		addrs = append(addrs, fmt.Sprint(broker.Host, ":", broker.Port))
	}
	p, err := proxy.Kafka(addrs...)
	require.NoError(k.t, err)
	k.t.Cleanup(p.Close)
	return p
}

// Values gives the records' values as text.
func Values(records []*kgo.Record) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}
