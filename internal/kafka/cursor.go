package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// Rows is a sequence of records, read for one epoch, whose positions are cursors.
type Rows interface {
	// Read waits for a chunk of at most limit records, in the zero lane. Its ctx ends only when the epoch does.
	Read(ctx context.Context, limit int) (txn.Chunk, error)
	// Committed is called, on another goroutine, with each cursor that has been committed.
	Committed(cursor []byte)
	Close()
}

// Cursor is a position kept in a compacted topic, where it commits with the results of what it has passed.
type Cursor struct {
	Connection
	Topic, Key string
	InstanceID string
	Log        telemetry.Logger
}

// Group names the consumer group that picks the one replica that may move the cursor, and fences the rest.
func (c Cursor) Group() string { return c.Topic + "." + c.Key }

// Load gives the committed cursor, or nil if there is none.
func (c Cursor) Load(ctx context.Context) ([]byte, error) {
	client, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	meta, err := readMetadata(ctx, client.Client, []string{c.Topic})
	if err != nil || meta.topics[c.Topic].missing() {
		return nil, err
	}
	cursor, _, err := c.load(ctx, client.Client)
	return cursor, err
}

func (c Cursor) load(ctx context.Context, client *kgo.Client) (cursor []byte, end int64, err error) {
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

// Feed gives a feed of the rows that open reads after a cursor, which is nil at the first start. The context of
// open lasts only for the call. While another replica holds the cursor, the feed stands by: it reads what standby gives,
// which has no records but may fail.
func (c Cursor) Feed(open func(ctx context.Context, cursor []byte) (Rows, error), standby func() Rows) txn.Feed {
	return &cursorFeed{Cursor: c, open: open, standby: standby, group: newGroup(c.Connection, c.Group(), c.InstanceID, c.Log, kgo.ConsumeTopics(c.Topic))}
}

type cursorFeed struct {
	Cursor
	open    func(ctx context.Context, cursor []byte) (Rows, error)
	standby func() Rows
	group   *group
}

func (f *cursorFeed) Job() string               { return f.Key }
func (f *cursorFeed) Reads(topic string) bool   { return topic == f.Topic }
func (f *cursorFeed) Close(ctx context.Context) { f.group.close(ctx) }

func (f *cursorFeed) Open(ctx context.Context) (txn.Share, error) {
	client, err := f.dial(ctx)
	if err != nil {
		return nil, err
	}
	var share txn.Share
	meta, err := f.ensureTopic(ctx, client.Client)
	if err == nil {
		share, err = f.group.openShare(ctx, client, func(ctx context.Context, t *tenure) (txn.Share, error) { return f.openShare(ctx, t, meta) })
	}
	if err != nil {
		client.Close()
	}
	return share, err
}

func (f *cursorFeed) ensureTopic(ctx context.Context, client *kgo.Client) (meta metadata, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	err = retryOn(ctx, kerr.UnknownTopicOrPartition, func() error {
		if meta, err = readMetadata(ctx, client, []string{f.Topic}); err != nil || !meta.topics[f.Topic].missing() {
			return cmp.Or(err, meta.topics[f.Topic].err)
		}
		// Small segments, since only closed ones are compacted and each start reads the whole topic.
		settings := map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("4194304")}
		if _, err := admin.CreateTopic(ctx, 1, -1, settings, f.Topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		return kerr.UnknownTopicOrPartition
	})
	if err != nil {
		return meta, fmt.Errorf("cursor topic %s: %w", f.Topic, err)
	}
	if n := meta.topics[f.Topic].partitions; n != 1 {
		return meta, txn.Fatalf("cursor topic %s has %d partitions, and must have one", f.Topic, n)
	}
	described, _ := admin.DescribeTopicConfigs(ctx, f.Topic) // its settings may be hidden from us
	for _, topic := range described {
		for _, setting := range topic.Configs {
			if setting.Key == "cleanup.policy" && setting.MaybeValue() != "compact" {
				return meta, txn.Fatalf("cursor topic %s has cleanup.policy=%s, under which a cursor expires and everything is read again: set it to compact", f.Topic, setting.MaybeValue())
			}
		}
	}
	return meta, nil
}

func (f *cursorFeed) openShare(ctx context.Context, t *tenure, meta metadata) (txn.Share, error) {
	t.member.Cluster = meta.cluster
	share := &cursorShare{tenure: t, feed: f}
	if len(t.lease.partitions[f.Topic]) == 0 {
		share.rows = f.standby()
		return share, nil
	}
	offsets, err := f.group.readBack(ctx, t.client, t.lease.partitions, meta)
	if err != nil {
		return nil, fmt.Errorf("waiting for the last commit of group %s: %w", f.Group(), err)
	}
	cursor, end, err := f.load(ctx, t.client)
	if err != nil {
		return nil, fmt.Errorf("reading cursor %s: %w", f.Key, err)
	}
	share.fence = offsetOf(meta, txn.Lane{Topic: f.Topic}, txn.Position{LeaderEpoch: -1})
	if last := offsets[share.fence.Lane]; last.Metadata == share.fence.Metadata && last.Offset > end { // as a deposed leader would say
		return nil, fmt.Errorf("cursor %s was committed at offset %d of %s, which a broker says ends at %d", f.Key, last.Offset-1, f.Topic, end)
	}
	share.rows, err = f.open(ctx, cursor)
	return share, err
}

type cursorShare struct {
	*tenure
	feed  *cursorFeed
	rows  Rows
	fence txn.Offset // committed with each cursor, so that the broker checks the generation
}

func (s *cursorShare) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	return s.rows.Read(ctx, limit)
}

func (s *cursorShare) Progress(positions map[txn.Lane]txn.Position) txn.Progress {
	state := &kgo.Record{Topic: s.feed.Topic, Key: []byte(s.feed.Key), Value: positions[txn.Lane{}].Cursor}
	return txn.Progress{Member: s.member, Offsets: []txn.Offset{s.fence}, State: state}
}

func (s *cursorShare) Committed(progress txn.Progress) { s.rows.Committed(progress.State.Value) }

func (s *cursorShare) Close() {
	s.rows.Close()
	s.tenure.Close()
}

// NoRows never has a record.
type NoRows struct{}

func (NoRows) Read(ctx context.Context, _ int) (txn.Chunk, error) {
	<-ctx.Done()
	return txn.Chunk{}, ctx.Err()
}

// Committed does nothing.
func (NoRows) Committed([]byte) {}

// Close does nothing.
func (NoRows) Close() {}
