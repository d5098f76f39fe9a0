package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// DefaultCursorTopic holds cursors, unless their config names another topic.
const DefaultCursorTopic = "sluice.cursors"

// Cursor is a position that is kept in a compacted topic, where it commits with the results of what it has passed.
type Cursor struct {
	Topic, Key string
	InstanceID string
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
	peeker := peekerOn(client)
	logs, err := peeker.settledLogs(ctx, c.Topic)
	if err != nil {
		return nil, 0, err
	}
	log := logs[0]
	for from := log.start; from < log.end; {
		var records []*kgo.Record
		if records, from, err = peeker.readSome(ctx, log, from, log.end); err != nil {
			return nil, 0, err
		}
		for _, r := range records {
			if string(r.Key) == c.Key {
				cursor = r.Value
			}
		}
	}
	return cursor, log.end, nil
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

func (c Cursor) ensureTopic(ctx context.Context, client *kgo.Client) (meta Metadata, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = retryOn(ctx, kerr.UnknownTopicOrPartition, func() error {
		if meta, err = ReadMetadata(ctx, client, []string{c.Topic}); err != nil {
			return err
		}
		if topic := meta.Topics[c.Topic]; !topic.Missing() {
			return cmp.Or(topic.Err, meta.ReadSettings(ctx, client))
		}
		// Its segments are small, since only closed ones are compacted and each start reads the whole topic.
		settings := map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("4194304")}
		if _, err := kadm.NewClient(client).CreateTopic(ctx, 1, -1, settings, c.Topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		return kerr.UnknownTopicOrPartition
	})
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
	c.InstanceID = "" // Under a replica's own name, it would push that replica out.
	sink := c.Sink(output, ReadsNothing, output.Log, nil).(*cursorSink)
	if err := sink.awaitEmptyGroup(ctx); err != nil {
		return nil, err
	}
	defer txn.CloseInTime(sink.Close)
	var was *record.Position
	var lastErr error
	_, err = backoff.Retry(ctx, func() (struct{}, error) { // A new topic or group takes a moment to be known.
		err := sink.move(ctx, cursor, func(stored record.Position) { was = cmp.Or(was, &stored) })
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
		err = fmt.Errorf("the commit was not confirmed, so see where the cursor is with `sluice cursor show`: %w", err)
	}
	return nil, err
}

// move commits a cursor in a session of its own. It first calls held with what is stored.
func (s *cursorSink) move(ctx context.Context, cursor []byte, held func(record.Position)) error {
	session, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer txn.CloseInTime(session.Close)
	stored, owned := session.Positions()[record.Partition{}]
	if !owned {
		return errInUse
	}
	held(stored)
	return session.Commit(ctx, record.Positions{{}: {Cursor: cursor}})
}

var errInUse = errors.New("the cursor is in use, and was not moved: stop every replica of the job first")

func (s *cursorSink) awaitEmptyGroup(ctx context.Context) error {
	client, err := s.writer.output.dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for inUse := false; ; inUse = true {
		switch group, err := s.group.describe(ctx, client.Client); {
		case inUse && ctx.Err() != nil:
			return errInUse
		case err != nil:
			return fmt.Errorf("consumer group %s: %w", s.Group(), err)
		case len(group.Members) == 0:
			return nil
		case !inUse:
			s.group.log.Warnf("A poller holds the cursor. Waiting, since one that has just stopped may keep it for 10 s.")
		}
		time.Sleep(250 * time.Millisecond)
	}
}
