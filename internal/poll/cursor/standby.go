package cursor

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/txn"
)

// lookAgainAfter paces a standby while the holder has yet to store a new cursor.
const lookAgainAfter = 2 * time.Second

// standby has no rows. It fails if the holder of the cursor is another job, for which it would wait for ever.
type standby struct {
	kafka.NoRows
	place kafka.Cursor
	job   string
}

func (s standby) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	value, err := s.place.Load(ctx)
	for value == nil && err == nil {
		if err = poll.Sleep(ctx, lookAgainAfter); err == nil {
			value, err = s.place.Load(ctx)
		}
	}
	if err != nil {
		return txn.Chunk{}, fmt.Errorf("reading cursor %s: %w", s.place.Key, err)
	}
	// Other faults, such as a newer format during an upgrade, count only once this replica has to poll.
	if stored, err := Decode(value); err == nil {
		if err := stored.CheckJob(s.job); err != nil {
			return txn.Chunk{}, refusal(err)
		}
	}
	return s.NoRows.Read(ctx, limit)
}
