package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/topics"
	"github.com/sluice/sluice/tests/workload"
)

const (
	in, out, group = "in.", "out.", "soak"
	replicaCount   = 3
	visitor        = replicaCount // the number of a further replica that comes and goes
)

var (
	job     = workload.Orders
	sources = workload.Prefixed(in, job.Feed.Topics)
)

// A testbed is all that a run has started. A fault holds the lock of the part that it acts on.
type testbed struct {
	Options
	began     time.Time
	client    *topics.Client
	committed int

	replicas    []*replica
	visitorLock sync.Mutex

	kafkaLock sync.Mutex // one broker at a time, or the cluster would rightly refuse to work
	kafka     *servers.Kafka

	mysqlLock sync.Mutex
	mysql     *servers.Server
	rules     *workload.RulesTable
	stamp     int
}

func (s *testbed) setUp(ctx context.Context) error {
	var starting errgroup.Group
	starting.Go(func() error { return s.startKafka(ctx) })
	starting.Go(s.startMySQL)
	if err := starting.Wait(); err != nil {
		return err
	}
	for i := range replicaCount {
		r, err := s.newReplica(i)
		if err != nil {
			return err
		}
		s.replicas = append(s.replicas, r)
	}
	s.logf("Kafka %s and %d replicas are up; seed %d", servers.KafkaVersion(), replicaCount, s.Seed)
	return nil
}

func (s *testbed) startKafka(ctx context.Context) (err error) {
	// The cluster notices faults sooner than by default, so that more of them fit in a run.
	s.kafka, err = servers.StartKafka(servers.KafkaOptions{Brokers: 3, Settings: []string{
		"broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500", "leader.imbalance.check.interval.seconds=10",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
	}})
	if err != nil {
		return err
	}
	// Were the feed itself to lose or double a record, Sluice would get the blame.
	if s.client, err = topics.Connect(s.kafka.Addrs(), kgo.StopProducerOnDataLossDetected(), kgo.ProducerLinger(20*time.Millisecond)); err != nil {
		return err
	}
	return errors.Join(
		s.client.Create(ctx, job.Feed.Partitions, nil, sources...),
		s.client.Create(ctx, workload.TargetPartitions, nil, workload.Prefixed(out, job.Targets)...))
}

func (s *testbed) startMySQL() (err error) {
	var dsn string
	if s.mysql, dsn, err = servers.MySQL.Start(); err != nil {
		return err
	}
	if s.rules, err = workload.CreateRulesTable(dsn, "sluice", in, out); err != nil {
		return err
	}
	return s.rules.Store(job.Rules...)
}

func (s *testbed) close() {
	for _, r := range s.replicas {
		r.Kill()
		r.link.Close()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.kafka != nil {
		s.kafka.Close()
	}
	if s.mysql != nil {
		s.mysql.Close()
	}
}

func (s *testbed) logf(format string, args ...any) {
	fmt.Fprintf(s.Journal, "%s %4.0fs %s\n", time.Now().Format(time.TimeOnly), time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}
