package cursor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
)

// Store holds the stored form of one cursor.
type Store interface {
	// Load gives nil if there is none.
	Load(ctx context.Context) ([]byte, error)
	Save(ctx context.Context, value []byte) error
}

// saveWithin bounds one attempt to save. A stop lets it finish, or each restart would repeat a batch.
const saveWithin = 5 * time.Second

var errMoved = errors.New("something else has moved the cursor in the cache, so the next poll begins from there")

// Cached is a source whose cursor is saved after each batch is delivered: at least once. Each poll begins from what
// the store holds, so `sluice cursor set` takes effect without a restart.
type Cached struct {
	Reader
	Store Store
	Start Start

	known []byte // what the store held when last seen
}

// Poll implements poll.Source.
func (c *Cached) Poll(ctx context.Context, out *poll.Rows) error {
	after, err := c.load(ctx)
	if err != nil {
		return err
	}
	c.Seek(after)
	return c.Reader.Poll(ctx, out)
}

func (c *Cached) identity() Identity { return Identity{Columns: c.Columns()} }

func (c *Cached) load(ctx context.Context) (Position, error) {
	value, err := c.Store.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cursor from the cache: %w", err)
	}
	if value == nil { // it is new, or the cache has lost it
		if value = c.known; value == nil {
			after, err := c.Resolve(ctx, c.Start)
			if err != nil {
				return nil, err
			}
			value = c.identity().Encode(after)
		}
		c.known = value // `latest` must not move on while the cache refuses
		if err := c.Store.Save(ctx, value); err != nil {
			return nil, fmt.Errorf("cannot save the cursor in the cache: %w", err)
		}
	}
	c.known = value
	return c.identity().Decode(value)
}

// Run runs a poller whose source is c.
func (c *Cached) Run(ctx context.Context, poller *poll.Poller, deliver poll.Deliver) error {
	return poller.Run(ctx, func(ctx context.Context, rows []*record.Entry) error {
		after, err := c.Columns().After(rows[len(rows)-1].Value)
		if err != nil {
			return err
		}
		if err := deliver(ctx, rows); err != nil {
			return err
		}
		moved := false
		err = poller.Retry(ctx, "saving the cursor in the cache", func() (err error) {
			moved, err = c.save(ctx, c.identity().Encode(after))
			return err
		})
		if moved {
			return errMoved
		}
		return err
	})
}

func (c *Cached) save(ctx context.Context, value []byte) (moved bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
	defer cancel()
	held, err := c.Store.Load(ctx)
	if err != nil {
		return false, err
	}
	if held != nil && !bytes.Equal(held, c.known) && !bytes.Equal(held, value) {
		return true, nil
	}
	if err = c.Store.Save(ctx, value); err == nil {
		c.known = value
	}
	return false, err
}
