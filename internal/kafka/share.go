package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/txn"
)

// tenure is what the shares of all feeds have in common: a lease, and the client that one epoch reads with.
type tenure struct {
	group  *group
	lease  *lease
	client *kgo.Client
	member txn.Member
}

// openShare waits for a lease, and has open make a share of it with client. If the lease is revoked meanwhile,
// it starts over. Without an error, the share owns the client.
func (g *group) openShare(ctx context.Context, client *kgo.Client, open func(context.Context, *tenure) (txn.Share, error)) (txn.Share, error) {
	for {
		l, err := g.acquire(ctx)
		if err != nil {
			return nil, err
		}
		opening, cancel := context.WithTimeout(l.ctx, 2*requestTimeout)
		stop := context.AfterFunc(ctx, cancel)
		share, err := open(opening, &tenure{group: g, lease: l, client: client, member: l.member})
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
	if t.lease.ctx.Err() == nil { // no producer epoch fences this request, which may yet arrive and take an offset back
		t.group.rebalance()
	}
	return fmt.Errorf("offsets of group %s: %w", t.member.Group, err)
}

func (t *tenure) Close() {
	t.client.Close()
	t.lease.users.Done()
}
