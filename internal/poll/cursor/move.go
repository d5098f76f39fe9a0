package cursor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// Move stores a cursor in Kafka as a poller would: only while it holds the cursor, and so never under one that runs.
// It tries until ctx ends, and gives what was stored before.
func Move(ctx context.Context, place kafka.Cursor, output *txn.Output, stored []byte) (before []byte, err error) {
	var opened sync.Once
	var standingBy atomic.Bool
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	var committed atomic.Bool
	feed := place.Feed(func(_ context.Context, current []byte) (kafka.Rows, error) {
		opened.Do(func() { before = current })
		standingBy.Store(false)
		return &move{stored: stored, committed: func() { committed.Store(true); finish() }}, nil
	}, func() {
		if !standingBy.Swap(true) {
			place.Log.Warnf("A poller holds the cursor %s. Waiting, since one that has just stopped keeps it for some seconds.", place.Key)
		}
	})
	coordinator := txn.Start(txn.Config{Feed: feed, Output: output, MaxBatchRecords: 1, MaxBufferedBytes: txn.DefaultMaxBufferedBytes, Log: place.Log})
	for batch, err := coordinator.Next(ctx); err == nil; batch, err = coordinator.Next(ctx) {
		batch.Ack(nil)
	}
	<-coordinator.Stop()
	switch {
	case committed.Load():
		return before, nil
	case standingBy.Load():
		return nil, fmt.Errorf("the cursor %s is in use, and was not moved: stop every replica of the job first", place.Key)
	default:
		return nil, errors.New("the commit was not confirmed: see where the cursor is with `sluice cursor show`")
	}
}

// move is rows that consist of one new cursor.
type move struct {
	stored    []byte
	read      bool
	committed func()
}

func (m *move) Read(ctx context.Context, _ int) (txn.Chunk, error) {
	if m.read {
		<-ctx.Done()
		return txn.Chunk{}, ctx.Err()
	}
	m.read = true
	return moveTo(m.stored), nil
}

func (m *move) Committed([]byte) { m.committed() }
func (m *move) Close()           {}
