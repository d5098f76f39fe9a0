package doctorcmd

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/sluice/sluice/internal/kafka"
)

// The tests under tests/e2e meet a real broker, with TLS, logins and ACLs.

func start(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(2, "in", "out", "dead")}, options...)...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func examine(t *testing.T, check func(*cluster), seeds ...string) string {
	var text strings.Builder
	report := &report{Out: &text}
	if cluster := reach(t.Context(), report, kafka.Connection{Seeds: seeds}); cluster != nil {
		defer cluster.Close()
		check(cluster)
	}
	return text.String() + report.Summary()
}

func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func soundWriter() writer {
	return writer{Output: &kafka.Output{TransactionalID: "etl", Timeout: 10 * time.Second, DeadLetterTopic: "dead"}, targets: []string{"out"}}
}

func consumer(t *testing.T, topic string, isPattern bool) *kafka.Consumer {
	subscription, err := kafka.Subscribe([]string{topic}, isPattern)
	require.NoError(t, err)
	return &kafka.Consumer{Subscription: subscription, Group: "etl"}
}

func TestAHealthyClusterReadsThus(t *testing.T) {
	seed := start(t, kfake.ClusterID("main")).ListenAddrs()[0]
	assert.Equal(t, `  ok       `+seed+` answers: cluster main, with 1 broker
  ok       in can be read: 2 partitions
  ok       group etl is new, so it begins at start_offset
  ok       transactions can run under ids that begin with etl
  ok       out, dead can be written
0 faults, 0 warnings.`, examine(t, func(c *cluster) {
		input := consumer(t, "i.", true)
		input.Seeds = []string{seed}
		c.checkReader(t.Context(), input)
		c.checkWriter(t.Context(), soundWriter())
	}, seed))
}

func TestSeedsAreTriedOneByOne(t *testing.T) {
	up, other, down := start(t, kfake.ClusterID("a")).ListenAddrs()[0], start(t, kfake.ClusterID("b")).ListenAddrs()[0], closedPort(t)
	nothing := func(*cluster) {}
	assert.Contains(t, examine(t, nothing, down), "FAULT    "+down+" refuses connections\n           -> Start the broker")
	assert.Contains(t, examine(t, nothing, down, up), "0 faults, 1 warning.")
	assert.Contains(t, examine(t, nothing, up, other), "belong to different clusters")
	assert.Contains(t, examine(t, nothing, "kafka://"+up), "with no scheme")
}

func TestOneBrokerWithKafkasDefaultsCannotRunTransactions(t *testing.T) {
	broker := start(t, kfake.BrokerConfigs(map[string]string{
		"offsets.topic.replication.factor": "3", "transaction.state.log.replication.factor": "3", "transaction.state.log.min.isr": "2",
	}))
	report := examine(t, func(c *cluster) {
		c.checkReader(t.Context(), consumer(t, "in", false))
		c.checkWriter(t.Context(), soundWriter())
	}, broker.ListenAddrs()...)
	for _, remedy := range []string{"offsets.topic.replication.factor=1", "transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1"} {
		assert.Contains(t, report, "set "+remedy)
	}
	assert.Contains(t, report, "3 faults")
}

func TestRisksAreWarningsAndACursorTopicIsChecked(t *testing.T) {
	report := examine(t, func(c *cluster) {
		c.checkReader(t.Context(), consumer(t, "none-.*", true))
		c.checkWriter(t.Context(), writer{Output: &kafka.Output{TransactionalID: "etl"}, targets: []string{"out"}})
		c.checkWriter(t.Context(), writer{Output: &kafka.Output{TransactionalID: "etl", DeadLetterTopic: "dead"}, input: reader{largestRecord: 9 << 20}})
		c.checkCursor(t.Context(), kafka.Cursor{Topic: "in", Key: "poll"})
	}, start(t, kfake.NumBrokers(3)).ListenAddrs()...)
	for _, finding := range []string{
		"warning  no topic that this user can see matches", "warning  topic out has min.insync.replicas=1", "warning  there is no dead_letter_topic",
		"where a source takes 9437184", "FAULT    cursor topic in has 2 partitions", "1 fault,",
	} {
		assert.Contains(t, report, finding)
	}
}

func TestATargetThatCannotBeWrittenComesWithItsOwnRemedy(t *testing.T) {
	w := soundWriter()
	w.targets, w.AllowedTopics = []string{"in", "dead", "out", "__own", "typo"}, []string{"typo"}
	w.input.Consumer = consumer(t, "in", false)
	report := examine(t, func(c *cluster) { c.checkWriter(t.Context(), w) }, start(t).ListenAddrs()...)
	for finding, remedy := range map[string]string{
		"topic in is both written and read by this job, so records for it are refused": "Write to another topic, or take it out",
		"target topic dead is the dead-letter topic, which takes no results":           "Write them to another topic.",
		"target topic out is not in allowed_topics, so records for it fail":            "Add it there",
		"records for topic __own fail: topic __own is internal":                        "Write them to another topic.",
	} {
		assert.Contains(t, report, "FAULT    "+finding+"\n           -> "+remedy)
	}
	assert.Contains(t, report, "target topic typo does not exist")
}

func TestATargetThatIsNamedFromTheRecordIsListedAsSkipped(t *testing.T) {
	w := soundWriter()
	w.templates = []string{"clean.{{ this.type }}"}
	report := examine(t, func(c *cluster) { c.checkWriter(t.Context(), w) }, start(t).ListenAddrs()...)
	assert.Contains(t, report, "skipped  target topics that are named from the record were not checked: clean.{{ this.type }}.")
}
