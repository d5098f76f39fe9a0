package pollinput

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/record"
)

// resendAfter is the pause before a batch that the pipeline refused goes again.
const resendAfter = time.Second

// input sends one batch at a time and repeats it until it is acked, so rows keep their order and none is lost.
type input struct {
	poller   *poll.Poller
	run      func(context.Context, poll.Deliver) error
	packed   bool
	received *bridge.TopUp

	ctx     context.Context
	stop    context.CancelFunc
	start   sync.Once
	done    chan struct{}
	batches chan sending
}

type sending struct {
	rows    []*record.Entry
	verdict chan error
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

// NewCached gives an input whose cursor is kept in a cache. It takes the source over.
func NewCached(conf *service.ParsedConfig, source *cursor.Cached) (service.BatchInput, error) {
	poller, err := ParsePoller(conf, source)
	if err != nil {
		source.Close()
		return nil, err
	}
	poller.Eager = true
	return newInput(conf.Resources(), poller, func(ctx context.Context, deliver poll.Deliver) error {
		return source.Run(ctx, poller, deliver)
	}), nil
}

func newInput(res *service.Resources, poller *poll.Poller, run func(context.Context, poll.Deliver) error) *input {
	in := &input{poller: poller, run: run, packed: bridge.ClaimPacking(res), done: make(chan struct{}), batches: make(chan sending)}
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
			if err := in.run(in.ctx, in.deliver); in.ctx.Err() == nil {
				in.poller.Log.Errorf("Refusing to poll, since %v", err)
				host.Fail(err)
				<-in.ctx.Done() // an input that ended would look like one that had read everything
			}
		}()
	})
	return nil
}

func (in *input) deliver(ctx context.Context, rows []*record.Entry) error {
	for {
		refusal := in.send(ctx, rows)
		if refusal == nil || ctx.Err() != nil {
			return refusal
		}
		in.poller.Log.Warnf("A batch of %d rows was refused, and is sent again: %v", len(rows), refusal)
		if err := poll.Sleep(ctx, resendAfter); err != nil {
			return err
		}
	}
}

func (in *input) send(ctx context.Context, rows []*record.Entry) error {
	verdict := make(chan error, 1)
	select {
	case in.batches <- sending{rows, verdict}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
		if len(verdict) > 0 { // the last ack before a stop still counts
			return <-verdict
		}
		return ctx.Err()
	}
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case next := <-in.batches:
		if in.packed {
			in.received.Count(len(next.rows))
		}
		return bridge.Emit(context.Background(), next.rows, in.packed), func(_ context.Context, err error) error {
			next.verdict <- err
			return nil
		}, nil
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
