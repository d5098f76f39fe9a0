package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/txn"
)

// tenure is what the shares of all feeds have in common: a lease, and the client that one epoch reads with.
type tenure struct {
	group  *group
	lease  *lease
	client *kgo.Client
	member txn.Member

	closeClient func()
}

// openShare waits for a lease, and has open make a share of it with client. If the lease is revoked meanwhile,
// it starts over. Without an error, the share owns the client.
func (g *group) openShare(ctx context.Context, client *dialed, open func(context.Context, *tenure) (txn.Share, error)) (txn.Share, error) {
	if g.client == nil {
		if err := g.join(client.seed); err != nil {
			return nil, err
		}
	}
	for {
		l, err := g.acquire(ctx)
		if err != nil {
			return nil, err
		}
		opening, cancel := context.WithTimeout(l.ctx, 2*requestTimeout)
		stop := context.AfterFunc(ctx, cancel)
		share, err := open(opening, &tenure{group: g, lease: l, client: client.Client, closeClient: client.Close, member: l.member})
		stop()
		cancel()
		if err == nil {
			return share, nil
		}
		l.users.Done()
		if l.ctx.Err() == nil {
			return nil, err
		}
	}
}

func (t *tenure) Member() txn.Member       { return t.member }
func (t *tenure) Revoked() <-chan struct{} { return t.lease.ctx.Done() }

func (t *tenure) Commit(ctx context.Context, progress txn.Progress) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := commitOffsets(ctx, t.client, progress)
	if err == nil {
		return nil
	}
	// No producer epoch fences an unanswered request, which may yet arrive and take an offset back.
	if _, answered := errors.AsType[*kerr.Error](err); !answered && t.lease.ctx.Err() == nil {
		t.group.rebalance()
	}
	return fmt.Errorf("offsets of group %s: %w", t.member.Group, err)
}

func (t *tenure) Close() {
	t.closeClient()
	t.lease.users.Done()
}
