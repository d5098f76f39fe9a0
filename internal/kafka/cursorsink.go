package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// cursorSink keeps the position of the zero partition as a Cursor. The replica to which the group gives the cursor topic
// owns that partition. The sessions of the others own nothing: they stand by.
type cursorSink struct {
	Cursor
	group      *group
	writer     *writer
	standingBy bool
}

// Sink gives the sink that commits the cursor with the results for output, for a job that reads those topics.
func (c Cursor) Sink(output *Output, reads func(topic string) bool, log telemetry.Logger, meter *telemetry.Meter) txn.Sink {
	return &cursorSink{
		Cursor: c, group: newGroup(output.Connection, c.Group(), c.InstanceID, log, kgo.ConsumeTopics(c.Topic)),
		writer: newWriter(output, func(topic string) bool { return topic == c.Topic || reads(topic) }, meter),
	}
}

func (s *cursorSink) Close(ctx context.Context) { s.group.close(ctx) }

func (s *cursorSink) Open(ctx context.Context) (session txn.Session, err error) {
	client, err := s.writer.output.dial(ctx)
	if err != nil {
		return nil, err
	}
	meta, err := s.ensureTopic(ctx, client.Client)
	if err == nil {
		session, err = s.group.openSession(ctx, client, s.writer, func(ctx context.Context, session *memberSession) (txn.Session, error) {
			session.member.cluster = meta.Cluster
			return &cursorSession{session, s.Cursor, meta.Topics[s.Topic].ID}, s.load(ctx, session, meta)
		})
	}
	if err != nil {
		client.Close()
	}
	return session, err
}

func (s *cursorSink) load(ctx context.Context, session *memberSession, meta Metadata) error {
	if len(session.assignment.partitions[s.Topic]) == 0 {
		if !s.standingBy {
			s.group.log.Infof("Standing by: another member of the group %s holds the cursor %s.", s.Group(), s.Key)
		}
		s.standingBy = true
		return nil
	}
	offsets, err := s.group.readBack(ctx, session.client.Client, session.assignment.partitions, meta)
	if err != nil {
		return fmt.Errorf("waiting for the last commit of group %s: %w", s.Group(), err)
	}
	cursor, end, err := s.read(ctx, session.client.Client)
	if err != nil {
		return fmt.Errorf("reading cursor %s: %w", s.Key, err)
	}
	// A broker that is no longer the leader, and does not know it, would give an old cursor.
	if last := offsets[record.Partition{Topic: s.Topic}]; last.TopicID == meta.Topics[s.Topic].ID && last.Offset > end {
		return fmt.Errorf("cursor %s was committed at offset %d of %s, which a broker says ends at %d", s.Key, last.Offset-1, s.Topic, end)
	}
	if s.standingBy {
		s.group.log.Infof("Taking the cursor %s over: this replica polls now.", s.Key)
	}
	s.standingBy, session.positions = false, record.Positions{{}: {Cursor: cursor}}
	return nil
}

type cursorSession struct {
	*memberSession
	cursor  Cursor
	topicID [16]byte
}

// Commit writes the cursor, and only then the offset that follows it. The offset is the fence: the broker checks the
// member's generation for it, and a successor that finds it pending waits for the transaction to end.
func (s *cursorSession) Commit(ctx context.Context, positions record.Positions) error {
	if err := s.connect(ctx, s.output); err != nil {
		return err
	}
	stored := []txn.Result{{Entry: record.Entry{Topic: s.cursor.Topic, Key: []byte(s.cursor.Key), Value: positions[record.Partition{}].Cursor}}}
	if err := s.producer.produce(ctx, stored, func() {}); err != nil {
		return err
	}
	return s.producer.commit(ctx, func(ctx context.Context) error {
		fence := record.Position{Offset: stored[0].Entry.Offset + 1, LeaderEpoch: -1, TopicID: s.topicID}
		return s.producer.addOffsets(ctx, s.member, record.Positions{{Topic: s.cursor.Topic}: fence})
	})
}
