package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/tests/servers"
	"github.com/sluice/sluice/tests/topics"
	"github.com/sluice/sluice/tests/workload"
)

const (
	replicaCount = 3
	visitor      = replicaCount // the number of a further replica that comes and goes
)

// A testbed is all that a run has started. A fault holds the lock of the part that it acts on.
type testbed struct {
	Options
	job            workload.Workload
	group, in, out string // The last two are prefixes of topics.

	began     time.Time
	fed       atomic.Int64 // The records from this number on have not been sent yet.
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

// newTestbed names all that it will make after the group, so that a run can share its servers.
func newTestbed(options Options, job workload.Workload) *testbed {
	group := "soak" + strings.ToLower(rand.Text()[:6])
	return &testbed{Options: options, job: job, group: group, in: group + ".in.", out: group + ".out.", began: time.Now()}
}

func (s *testbed) sources() []string { return workload.Prefixed(s.in, s.job.Feed.Topics) }
func (s *testbed) targets() []string { return workload.Prefixed(s.out, s.job.Targets) }

func (s *testbed) setUp(ctx context.Context) error {
	if s.SharedKafka != "" && s.strikes(aBroker) || s.SharedMySQL != "" && s.strikes(theDatabase) {
		return errors.New("a shared server may not be struck: choose other kinds of fault")
	}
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
	brokers := []string{s.SharedKafka}
	if s.SharedKafka == "" {
		// The cluster notices faults sooner than by default, so that more of them fit in a run.
		s.kafka, err = servers.StartKafka(servers.KafkaOptions{Brokers: 3, Settings: []string{
			"broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500", "leader.imbalance.check.interval.seconds=10",
			"transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
		}})
		if err != nil {
			return err
		}
		brokers = s.kafka.Addrs()
	}
	// Were the feed itself to lose or double a record, Sluice would get the blame.
	if s.client, err = topics.Connect(brokers, kgo.StopProducerOnDataLossDetected(), kgo.ProducerLinger(20*time.Millisecond)); err != nil {
		return err
	}
	return errors.Join(
		s.client.Create(ctx, s.job.Feed.Partitions, nil, s.sources()...),
		s.client.Create(ctx, workload.TargetPartitions, nil, s.targets()...))
}

func (s *testbed) startMySQL() (err error) {
	dsn := s.SharedMySQL
	if dsn == "" {
		if s.mysql, dsn, err = servers.MySQL.Start(); err != nil {
			return err
		}
	}
	if s.rules, err = workload.CreateRulesTable(dsn, s.group, s.in, s.out); err != nil {
		return err
	}
	return s.rules.Store(s.job.Rules...)
}

func (s *testbed) close() {
	for _, r := range s.replicas {
		r.close()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.kafka != nil {
		s.kafka.Close()
	}
	if s.rules != nil {
		s.rules.Drop()
	}
	if s.mysql != nil {
		s.mysql.Close()
	}
}

func (s *testbed) logf(format string, args ...any) {
	fmt.Fprintf(s.Journal, "%s %4.0fs %s\n", time.Now().Format(time.TimeOnly), time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}
