package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// groupSink keeps positions as the offsets of a consumer group, which also deals out the partitions among replicas.
type groupSink struct {
	*Consumer
	group  *group
	writer *writer
	memory *memory // nil until the cluster has answered

	started        bool                // the group's first positions are committed
	first          record.Positions    // those, while they are being committed
	committedFirst record.Positions    // those, if this replica has committed them
	topicIDs       map[string][16]byte // as the group's client knows them
	announced      string              // what the log last said is being read
}

// Sink gives the sink that commits the group's offsets with the results for Output. If that is nil, it takes the first
// output that stages a result, and where none does, it commits the offsets alone.
func (c *Consumer) Sink() txn.Sink {
	w := newWriter(c.Output, c.Includes, c.Meter)
	w.apart = c.AtLeastOnce
	g := newGroup(c.Connection, c.Group, c.InstanceID, c.Log, c.options()...)
	g.badge.TransactionalID = c.TransactionalID()
	return &groupSink{Consumer: c, writer: w, topicIDs: map[string][16]byte{}, group: g}
}

func (s *groupSink) Close(ctx context.Context) {
	s.group.close(ctx)
	if s.memory != nil {
		s.memory.close()
	}
}

func (s *groupSink) Open(ctx context.Context) (session txn.Session, err error) {
	client, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err = s.prepare(ctx, client.Client); err == nil {
		session, err = s.group.openSession(ctx, client, s.writer, s.load)
	}
	if err != nil {
		client.Close()
	}
	return session, err
}

// StandAside implements txn.Sharing.
func (s *groupSink) StandAside(ctx context.Context) error {
	s.group.close(ctx)
	if s.started {
		return nil
	}
	client, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return s.prepare(ctx, client.Client)
}

// FirstPositions implements txn.Sharing.
func (s *groupSink) FirstPositions() (first record.Positions) {
	first, s.committedFirst = s.committedFirst, nil
	return first
}

// prepare does what comes before joining. With no topic to read, the client would wait to join in silence.
func (s *groupSink) prepare(ctx context.Context, client *kgo.Client) error {
	meta, err := s.existing(ctx, client)
	if err != nil {
		return err
	}
	if s.memory == nil {
		s.memory = s.newMemory(meta.Cluster)
	}
	if s.group.client == nil {
		if err := s.group.awaitNoRival(ctx, client); err != nil {
			return err
		}
	}
	if !s.started {
		if err := s.commitFirst(ctx, client, meta); err != nil {
			return err
		}
		s.started = true
	}
	if len(meta.Topics) == 0 {
		return s.nothingToRead()
	}
	return nil
}

func (s *groupSink) load(ctx context.Context, session *memberSession) (txn.Session, error) {
	if err := s.group.checkNoEarlierRival(ctx, session.client.Client); err != nil {
		return nil, err
	}
	meta, err := s.existing(ctx, session.client.Client)
	if err != nil {
		return nil, err
	}
	if err := s.forgetRecreated(meta); err != nil {
		return nil, err
	}
	partitions, _ := session.assignment.within(meta)
	if session.positions, err = s.group.readBack(ctx, session.client.Client, partitions, meta); err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", s.Group, err)
	}
	for partition, at := range session.positions {
		if id := meta.Topics[partition.Topic].ID; !sameTopic(id, at.TopicID) {
			s.warnOnce("The offsets of topic %s are those of an earlier topic of that name. It is read from its start", partition.Topic)
			session.positions[partition] = record.Position{Offset: unread, TopicID: id}
		}
	}
	session.member.cluster = meta.Cluster
	opened := &groupSession{memberSession: session, sink: s}
	if err := opened.startUnread(ctx, meta); err != nil {
		return nil, err
	}
	s.memory.remember(ctx, startedAt(session.positions))
	if line := fmt.Sprintf("Reading %d partitions of %d topics as %s in group %s", len(session.positions), len(partitions), s.group.instance, s.Group); line != s.announced {
		s.announced = line
		s.Log.Infof("%s", line)
	}
	watching, stop := context.WithCancel(context.Background())
	opened.stopWatching = stop
	opened.watcher.Go(func() { opened.watchAssignment(watching, meta) })
	return opened, nil
}

// forgetRecreated has the group's client forget the topics that are no longer the ones it knows.
func (s *groupSink) forgetRecreated(meta Metadata) error {
	var recreated []string
	for name, topic := range meta.Topics {
		if id, known := s.topicIDs[name]; known && !sameTopic(id, topic.ID) {
			recreated = append(recreated, name)
		}
		s.topicIDs[name] = cmp.Or(topic.ID, s.topicIDs[name])
	}
	if len(recreated) == 0 {
		return nil
	}
	s.group.client.PurgeTopicsFromConsuming(recreated...)
	s.group.client.AddConsumeTopics(recreated...)
	return fmt.Errorf("source topics %v have been recreated, and are read from their start", recreated)
}
