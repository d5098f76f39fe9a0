package pollinput

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
)

// resendAfter is the pause before a batch that the pipeline refused goes again.
const resendAfter = time.Second

// input sends one batch at a time and repeats it until it is acked, so rows keep their order and none is lost.
// Meanwhile the poller reads the next.
type input struct {
	poller   *poll.Poller
	run      func(context.Context, poll.Deliver) error
	packed   bool
	received *bridge.TopUp

	ctx     context.Context
	stop    context.CancelFunc
	start   sync.Once
	done    chan struct{}
	batches chan []*record.Source

	// Only ReadBatch uses these.
	sent    []*record.Source // nil once acked
	verdict chan error       // of sent; nil while it is not in the pipeline
}

// New gives an input that polls source as conf says. It takes the source over.
func New(conf *service.ParsedConfig, source poll.Source) (service.BatchInput, error) {
	poller, err := ParsePoller(conf, source)
	if err != nil {
		source.Close()
		return nil, err
	}
	return newInput(conf.Resources(), poller, poller.Run), nil
}

func newInput(res *service.Resources, poller *poll.Poller, run func(context.Context, poll.Deliver) error) *input {
	in := &input{poller: poller, run: run, packed: bridge.ClaimPacking(res), done: make(chan struct{}), batches: make(chan []*record.Source)}
	if in.packed {
		in.received = bridge.NewTopUp(res, "input_received")
	}
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in
}

// Connect starts the poller, which waits for its store by itself.
func (in *input) Connect(context.Context) error {
	in.start.Do(func() {
		go func() {
			defer close(in.done)
			_ = in.run(in.ctx, in.deliver) // it logs its own failures
		}()
	})
	return nil
}

func (in *input) deliver(ctx context.Context, rows []*record.Source) error {
	select {
	case in.batches <- rows:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if err := in.awaitVerdict(ctx); err != nil {
		return nil, nil, err
	}
	if in.sent == nil {
		select {
		case in.sent = <-in.batches:
		case <-in.done:
			return nil, nil, service.ErrEndOfInput
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	if in.packed {
		in.received.Count(len(in.sent))
	}
	verdict := make(chan error, 1)
	in.verdict = verdict
	return bridge.Emit(context.Background(), in.sent, in.packed), func(_ context.Context, err error) error {
		verdict <- err
		return nil
	}, nil
}

func (in *input) awaitVerdict(ctx context.Context) error {
	if in.verdict == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-in.verdict:
		in.verdict = nil
		if err == nil {
			in.sent = nil
			return nil
		}
		in.poller.Log.Warnf("A batch of %d rows was refused, and is sent again: %v", len(in.sent), err)
		return poll.Sleep(ctx, resendAfter)
	}
}

func (in *input) Close(ctx context.Context) error {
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
