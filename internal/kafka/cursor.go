package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// DefaultCursorTopic holds cursors, unless their config names another topic.
const DefaultCursorTopic = "sluice.cursors"

// ReplayPrefix begins the key of a replay's position. No label of a poll has a dot.
const ReplayPrefix = "replay."

// Cursor is a position that is kept in a compacted topic, where it commits with the results of what it has passed.
type Cursor struct {
	Topic, Key  string
	InstanceID  string
	JobsWarning *JobsWarning // may be nil
}

// Group names the consumer group that picks the one replica that may move the cursor, and fences the rest.
func (c Cursor) Group() string { return c.Topic + "." + c.Key }

// Load gives the committed cursor, or nil if there is none.
func (c Cursor) Load(ctx context.Context, conn Connection) ([]byte, error) {
	client, err := conn.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	meta, err := ReadMetadata(ctx, client.Client, []string{c.Topic})
	if err != nil || meta.Topics[c.Topic].Missing() {
		return nil, err
	}
	cursor, _, err := c.read(ctx, client.Client)
	return cursor, err
}

// read gives the committed cursor, and the offset at which its topic ends.
func (c Cursor) read(ctx context.Context, client *kgo.Client) (cursor []byte, end int64, err error) {
	values, end, err := readCompacted(ctx, client, c.Topic, func(key string) bool { return key == c.Key })
	return values[c.Key], end, err
}

func (c Cursor) newMemory(output *Output, log telemetry.Logger) *memory {
	return newMemory(output.Connection, func(string) string { return cursorJob(c.Key) }, log, c.JobsWarning)
}

// CheckNew is for a cursor that is not stored. It fails with a LostPosition if it has been.
func (c Cursor) CheckNew(ctx context.Context, output *Output) error {
	return c.checkNew(ctx, c.newMemory(output, output.Log), output)
}

func (c Cursor) checkNew(ctx context.Context, memory *memory, output *Output) error {
	entries, err := memory.recall(ctx)
	if err != nil {
		return err
	}
	lost := &LostPosition{Remedy: "Say where the job goes on, with `sluice cursor set CONFIG earliest|latest|VALUE...`."}
	if strings.HasPrefix(c.Key, ReplayPrefix) {
		lost.Remedy = "Say which dead letters are left to replay, all or none, with `sluice cursor set --replay CONFIG earliest|latest`."
	}
	if _, stored := entries[c.Topic]; stored {
		lost.Cause = fmt.Sprintf("the cursor %s was stored in topic %s, and is gone: the topic was deleted or emptied", c.Key, c.Topic)
		return txn.Fatalf("%w", lost)
	}
	for topic, entry := range entries { // Another job may use the key in a topic of its own.
		if entry.TransactionalID == output.TransactionalID {
			lost.Cause = fmt.Sprintf("the cursor %s was stored in topic %s, and the job now looks for it in %s", c.Key, topic, c.Topic)
			return txn.Fatalf("%w", lost)
		}
	}
	return nil
}

// CheckCursorTopic says why an existing topic cannot hold cursors. Its settings may be hidden.
func CheckCursorTopic(topic Topic) (fault, remedy string) {
	switch policy := topic.Settings["cleanup.policy"]; {
	case len(topic.Partitions) != 1:
		return fmt.Sprintf("cursor topic %s has %d partitions, and must have one", topic.Name, len(topic.Partitions)), "Name another cursor.topic, which Sluice then creates."
	case policy != "" && policy != "compact":
		return fmt.Sprintf("cursor topic %s has cleanup.policy=%s, under which a cursor expires and everything is read again", topic.Name, policy),
			"Run " + AlterCommand(topic.Name, "cleanup.policy=compact")
	}
	return "", ""
}

// AlterCommand gives the command that changes a topic's setting.
func AlterCommand(topic, setting string) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s", topic, setting)
}

func (c Cursor) ensureTopic(ctx context.Context, client *kgo.Client) (Metadata, error) {
	meta, err := ensureCompacted(ctx, client, c.Topic)
	if err != nil {
		return meta, fmt.Errorf("cursor topic %s: %w", c.Topic, err)
	}
	if fault, remedy := CheckCursorTopic(meta.Topics[c.Topic]); fault != "" {
		return meta, txn.Fatalf("%s. %s", fault, remedy)
	}
	return meta, nil
}

// Move stores a cursor once no poller runs, and gives what was stored before. It commits as a poller does, as the member
// of the group that holds the cursor, so one that starts meanwhile cannot write over it.
func (c Cursor) Move(ctx context.Context, output *Output, cursor []byte) (before []byte, err error) {
	return c.Change(ctx, output, func([]byte) ([]byte, error) { return cursor, nil })
}

// Change is Move to a cursor that is made of the stored one, which is nil if there is none. It may call change again.
func (c Cursor) Change(ctx context.Context, output *Output, change func(stored []byte) ([]byte, error)) (before []byte, err error) {
	c.InstanceID = "" // Under a replica's own name, it would push that replica out.
	sink := c.PollSink(output, output.Log, nil)
	sink.moving = true
	if err := sink.awaitEmptyGroup(ctx); err != nil {
		return nil, err
	}
	defer txn.CloseInTime(sink.Close)
	var was *record.Position
	var lastErr error
	_, err = backoff.Retry(ctx, func() (struct{}, error) { // A new topic or group takes a moment to be known.
		err := sink.move(ctx, func(stored record.Position) ([]byte, error) {
			cursor, err := change(stored.Cursor)
			if err != nil {
				return nil, txn.Fatalf("%w", err)
			}
			was = cmp.Or(was, &stored)
			return cursor, nil
		})
		if _, fatal := errors.AsType[txn.Fatal](err); fatal || errors.Is(err, errInUse) {
			return struct{}{}, backoff.Permanent(err)
		}
		if ctx.Err() == nil {
			lastErr = err
		}
		return struct{}{}, err
	})
	switch {
	case err == nil:
		return was.Cursor, nil
	case ctx.Err() != nil && lastErr != nil:
		err = lastErr
	}
	if was != nil {
		err = unconfirmed(err)
	}
	return nil, err
}

// move commits a cursor in a session of its own. Change makes it of what is stored.
func (s *CursorSink) move(ctx context.Context, change func(stored record.Position) ([]byte, error)) error {
	session, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer txn.CloseInTime(session.Close)
	stored, owned := session.Positions()[record.Partition{}]
	if !owned {
		return errInUse
	}
	cursor, err := change(stored)
	if err != nil {
		return err
	}
	return session.Commit(ctx, record.Positions{{}: {Cursor: cursor}})
}

func (s *CursorSink) awaitEmptyGroup(ctx context.Context) error {
	client, err := s.writer.output.dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return s.group.awaitEmpty(ctx, client.Client)
}
