package plugin

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
)

// resendAfter is the pause before a batch that the pipeline refused goes again.
const resendAfter = time.Second

// pollingInput runs a poll that has no coordinator. It sends one batch at a time and repeats it until it is acked, so
// rows keep their order and none is lost.
type pollingInput struct {
	*Host
	poller   *poll.Poller
	run      func(context.Context, poll.Deliver) error
	received *TopUp
	unlist   func()

	ctx     context.Context
	stop    context.CancelFunc
	start   sync.Once
	done    chan struct{}
	batches chan sending
}

type sending struct {
	*polledBatch
	ack chan error
}

func newPollingInput(h *Host, poller *poll.Poller, run func(context.Context, poll.Deliver) error) *pollingInput {
	in := &pollingInput{
		Host: h, poller: poller, run: run, received: NewTopUp(h.res, "input_received"), unlist: h.list(poller, func() string { return "" }),
		done: make(chan struct{}), batches: make(chan sending),
	}
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in
}

// Connect starts the poller, which waits for its store by itself.
func (in *pollingInput) Connect(context.Context) error {
	in.start.Do(func() {
		go func() {
			defer close(in.done)
			if err := in.run(in.ctx, in.deliver); in.ctx.Err() == nil {
				in.poller.Log.Errorf("Refusing to poll, since %v", err)
				in.fail(err)
			}
		}()
	})
	return in.failed()
}

func (in *pollingInput) deliver(ctx context.Context, rows []*record.Entry) error {
	return sendInParts(rows, func(b *polledBatch) error { return in.sendUntilAcked(ctx, b) })
}

func (in *pollingInput) sendUntilAcked(ctx context.Context, b *polledBatch) error {
	for {
		nack := in.send(ctx, b)
		if nack == nil || ctx.Err() != nil {
			return nack
		}
		in.poller.Log.Warnf("A batch of %d rows was refused, and is sent again: %v", len(b.rows), nack)
		if err := poll.Sleep(ctx, resendAfter); err != nil {
			return err
		}
	}
}

func (in *pollingInput) send(ctx context.Context, b *polledBatch) error {
	ack := make(chan error, 1)
	select {
	case in.batches <- sending{b, ack}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-ack:
		return err
	case <-ctx.Done():
		if len(ack) > 0 { // the last ack before a stop still counts
			return <-ack
		}
		return ctx.Err()
	}
}

func (in *pollingInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case <-in.done:
		return nil, nil, service.ErrNotConnected
	case next := <-in.batches:
		if in.packs() {
			in.received.Count(len(next.rows))
		}
		return Emit(next.context(), next.rows, in.packs()), func(_ context.Context, err error) error {
			next.ack <- err
			return nil
		}, nil
	}
}

func (in *pollingInput) Close(ctx context.Context) error {
	defer in.unlist()
	in.stop()
	in.start.Do(func() { close(in.done) })
	select {
	case <-in.done:
		in.poller.Source.Close()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
