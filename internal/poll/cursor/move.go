package cursor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/txn"
)

// Move stores a cursor in Kafka once no poller runs. It commits as a poller does, as the member of the group that
// holds the cursor, so one that starts meanwhile cannot write over it. It tries until ctx ends, and gives what was
// stored before.
func Move(ctx context.Context, place kafka.Cursor, output *txn.Output, stored []byte) (before []byte, err error) {
	if err := awaitNoPoller(ctx, place); err != nil {
		return nil, err
	}
	var opened sync.Once
	var committed atomic.Bool
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	feed := place.Feed(func(_ context.Context, current []byte) (kafka.Rows, error) {
		opened.Do(func() { before = current })
		return &move{stored: stored, committed: func() { committed.Store(true); finish() }}, nil
	}, func() kafka.Rows { return kafka.NoRows{} })
	coordinator := txn.Start(txn.Config{Feed: feed, Output: output, MaxBatchRecords: 1, Log: place.Log})
	for batch, err := coordinator.Next(ctx); err == nil; batch, err = coordinator.Next(ctx) {
		batch.Ack(nil)
	}
	<-coordinator.Stop()
	if !committed.Load() {
		return nil, errors.New("the commit was not confirmed: see where the cursor is with `sluice cursor show`")
	}
	return before, nil
}

func awaitNoPoller(ctx context.Context, place kafka.Cursor) error {
	client, err := kgo.NewClient(place.Options()...)
	if err != nil {
		return err
	}
	defer client.Close()
	for inUse := false; ; inUse = true {
		groups, err := kadm.NewClient(client).DescribeGroups(ctx, place.Group())
		group := groups[place.Group()]
		switch {
		case inUse && ctx.Err() != nil:
			return errors.New("the cursor is in use, and was not moved: stop every replica of the job first")
		case err != nil, group.Err != nil && !errors.Is(group.Err, kerr.GroupIDNotFound):
			return fmt.Errorf("consumer group %s: %w", place.Group(), errors.Join(err, group.Err))
		case len(group.Members) == 0:
			return nil
		case !inUse:
			place.Log.Warnf("A poller holds the cursor. Waiting, since one that has just stopped may keep it for 10 s.")
		}
		_ = poll.Sleep(ctx, 250*time.Millisecond) // the next round tells why it ended
	}
}

// move is rows that consist of one new cursor.
type move struct {
	kafka.NoRows
	stored    []byte
	read      bool
	committed func()
}

func (m *move) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	if m.read {
		return m.NoRows.Read(ctx, limit)
	}
	m.read = true
	return moveTo(m.stored), nil
}

func (m *move) Committed([]byte) { m.committed() }
