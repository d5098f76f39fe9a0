package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// groupSink keeps positions as the offsets of a consumer group, which also deals out the partitions among replicas.
type groupSink struct {
	*Consumer
	group  *group
	writer *writer

	started   bool                // the group's first positions are committed
	first     record.Positions    // those, while they are being committed
	topicIDs  map[string][16]byte // as the group's client knows them
	announced string              // what the log last said is being read
}

// Sink gives the sink that commits the group's offsets with the results for output. With a nil output, it takes the
// first that stages a result, and where none does, it commits the offsets alone.
func (c *Consumer) Sink(output *Output) txn.Sink {
	w := newWriter(output, c.Includes, c.Meter)
	w.apart = c.AtLeastOnce
	return &groupSink{Consumer: c, writer: w, topicIDs: map[string][16]byte{}, group: newGroup(c.Connection, c.Group, c.InstanceID, c.Log, c.options()...)}
}

func (s *groupSink) Close(ctx context.Context) { s.group.close(ctx) }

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

// prepare does what comes before joining. With no topic to read, the client would wait to join in silence.
func (s *groupSink) prepare(ctx context.Context, client *kgo.Client) error {
	meta, err := s.existing(ctx, client)
	if err != nil {
		return err
	}
	if !s.started {
		if err := s.commitFirst(ctx, client, meta); err != nil {
			return fmt.Errorf("first positions of group %s: %w", s.Group, err)
		}
		s.started = true
	}
	switch {
	case len(meta.Topics) > 0:
		return nil
	case s.pattern != nil:
		return fmt.Errorf("no topic on %s matches %s", s.Connection, s.pattern)
	}
	return fmt.Errorf("none of the topics %s can be read on %s", strings.Join(s.names, ", "), s.Connection)
}

// commitFirst commits a new group's position in every partition, or "latest" would move on with each restart until
// a record came. It does so before joining: the broker takes that only from an empty group, so a replica that starts
// a moment later cannot overwrite the progress of another.
func (s *groupSink) commitFirst(ctx context.Context, client *kgo.Client, meta Metadata) error {
	if s.first == nil {
		described, err := s.group.describe(ctx, client)
		if err != nil || described.State != "Dead" || len(meta.Topics) == 0 {
			return err
		}
		listed, err := s.Start.list(ctx, kadm.NewClient(client), slices.Collect(maps.Keys(meta.Topics)))
		if err = cmp.Or(err, listed.Error()); err != nil {
			return err
		}
		s.first = record.Positions{}
		listed.Each(func(o kadm.ListedOffset) {
			s.first[record.Partition{Topic: o.Topic, Index: o.Partition}] = record.Position{Offset: o.Offset, LeaderEpoch: -1, TopicID: meta.Topics[o.Topic].ID}
		})
	}
	err := commitOffsets(ctx, client, member{cluster: meta.Cluster, group: s.Group}, s.first)
	switch {
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress):
		return nil // Another replica was first.
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil // The topic has been deleted meanwhile.
	}
	return err
}

func (s *groupSink) load(ctx context.Context, session *memberSession) (txn.Session, error) {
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
	if line := fmt.Sprintf("Reading %d partitions of %d topics as %s in group %s", len(session.positions), len(partitions), s.group.instance, s.Group); line != s.announced {
		s.announced = line
		s.Log.Infof("%s", line)
	}
	opened := &groupSession{memberSession: session, sink: s}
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
		s.topicIDs[name] = topic.ID
	}
	if len(recreated) == 0 {
		return nil
	}
	s.group.client.PurgeTopicsFromConsuming(recreated...)
	s.group.client.AddConsumeTopics(recreated...)
	return fmt.Errorf("source topics %v have been recreated, and are read from their start", recreated)
}
