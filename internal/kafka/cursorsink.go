package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// CursorSink keeps the position of the zero partition as a Cursor. The replica to which the group gives the cursor topic
// owns that partition. The sessions of the others own nothing: they stand by.
type CursorSink struct {
	Cursor
	// BeforeCommit, if set, may veto a commit. By then every result has its place in its topic.
	BeforeCommit func(context.Context) error

	group      *group
	writer     *writer
	memory     *memory
	standingBy bool
	moving     bool // It serves Move, which is how a lost cursor is replaced.
}

// Sink gives the sink that commits the cursor with the results for output, for a job that reads those topics.
func (c Cursor) Sink(output *Output, reads func(topic string) bool, log telemetry.Logger, meter *telemetry.Meter) *CursorSink {
	return &CursorSink{
		Cursor: c, group: newGroup(output.Connection, c.Group(), c.InstanceID, log, kgo.ConsumeTopics(c.Topic)),
		writer: newWriter(output, func(topic string) bool { return topic == c.Topic || reads(topic) }, meter), memory: c.newMemory(output, log),
	}
}

// PollSink is Sink for a poll, which reads no topic.
func (c Cursor) PollSink(output *Output, log telemetry.Logger, meter *telemetry.Meter) *CursorSink {
	return c.Sink(output, ReadsNothing, log, meter)
}

// Close implements txn.Sink.
func (s *CursorSink) Close(ctx context.Context) {
	s.group.close(ctx)
	s.memory.close()
}

// StandAside implements txn.Sharing.
func (s *CursorSink) StandAside(ctx context.Context) error {
	s.group.close(ctx)
	return nil
}

// FirstPositions implements txn.Sharing. A cursor's first position is found by the poll.
func (s *CursorSink) FirstPositions() record.Positions { return nil }

// StepAside hands the cursor to another replica, if there is one. This replica gets it back only once each of the others
// has stepped aside too, or has left. It is called while the source of a session is open.
func (s *CursorSink) StepAside(ctx context.Context) {
	described, err := s.group.describe(ctx, s.group.client)
	if err != nil || len(described.Members) < 2 {
		return // The caller asks again after its next failure.
	}
	s.group.log.Warnf("Handing the cursor %s to another replica, since this one cannot poll.", s.Key)
	s.group.update(func() { s.group.badge.FailedAt = time.Now().UnixNano() })
	s.group.client.ForceRebalance()
}

// Open implements txn.Sink.
func (s *CursorSink) Open(ctx context.Context) (session txn.Session, err error) {
	client, err := s.writer.output.dial(ctx)
	if err != nil {
		return nil, err
	}
	meta, err := s.ensureTopic(ctx, client.Client)
	if err == nil {
		session, err = s.group.openSession(ctx, client, s.writer, func(ctx context.Context, session *memberSession) (txn.Session, error) {
			session.member.cluster = meta.Cluster
			return &cursorSession{session, s, meta.Topics[s.Topic].ID}, s.load(ctx, session, meta)
		})
	}
	if err != nil {
		client.Close()
	}
	return session, err
}

func (s *CursorSink) load(ctx context.Context, session *memberSession, meta Metadata) error {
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
	if last := offsets[record.Partition{Topic: s.Topic}]; sameTopic(last.TopicID, meta.Topics[s.Topic].ID) && last.Offset > end {
		return fmt.Errorf("cursor %s was committed at offset %d of %s, which a broker says ends at %d", s.Key, last.Offset-1, s.Topic, end)
	}
	switch {
	case cursor != nil:
		s.remember(ctx)
	case !s.moving:
		if err := s.checkNew(ctx, s.memory, s.writer.output); err != nil {
			return err
		}
		s.group.log.Infof("This is the first start of the cursor %s: none is stored in topic %s.", s.Key, s.Topic)
	}
	if s.standingBy {
		s.group.log.Infof("Taking the cursor %s over: this replica polls now.", s.Key)
	}
	s.standingBy, session.positions = false, record.Positions{{}: {Cursor: cursor}}
	return nil
}

func (s *CursorSink) remember(ctx context.Context) {
	s.memory.remember(ctx, map[string]started{s.Topic: {Version: startedVersion, TransactionalID: s.writer.output.TransactionalID}})
}

type cursorSession struct {
	*memberSession
	sink    *CursorSink
	topicID [16]byte
}

// Commit writes the cursor, and only then the offset that follows it. The offset is the fence: the broker checks the
// member's generation for it, and a successor that finds it pending waits for the transaction to end.
func (s *cursorSession) Commit(ctx context.Context, positions record.Positions) error {
	if err := s.connect(ctx, s.output); err != nil {
		return err
	}
	stored := []txn.Result{{Entry: record.Entry{Topic: s.sink.Topic, Key: []byte(s.sink.Key), Value: positions[record.Partition{}].Cursor}}}
	if err := s.producer.produce(ctx, stored, func() {}); err != nil {
		return err
	}
	err := s.producer.commit(ctx, func(ctx context.Context) error {
		if s.sink.BeforeCommit != nil {
			if err := s.sink.BeforeCommit(ctx); err != nil {
				return err
			}
		}
		fence := record.Position{Offset: stored[0].Entry.Offset + 1, LeaderEpoch: -1, TopicID: s.topicID}
		return s.producer.addOffsets(ctx, s.member, record.Positions{{Topic: s.sink.Topic}: fence})
	})
	if err == nil {
		s.sink.remember(ctx)
	}
	return err
}
