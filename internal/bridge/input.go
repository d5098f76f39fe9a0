package bridge

import (
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/txn"
)

// Input is a Benthos input that reads through a transaction coordinator.
type Input struct {
	res       *service.Resources
	configure func(ctx context.Context) (txn.Config, error)
	packed    bool
	received  *TopUp
	followed  sync.Once

	mu          sync.Mutex
	coordinator *txn.Coordinator
}

// NewInput must be called in the input's constructor. It calls configure when the input connects, and fills in
// Packed, Log and Meter.
func NewInput(res *service.Resources, configure func(ctx context.Context) (txn.Config, error)) *Input {
	return &Input{res: res, configure: configure, packed: ClaimPacking(res), received: NewTopUp(res, "input_received")}
}

// Connect starts the coordinator, which does its own waiting for the cluster.
func (in *Input) Connect(ctx context.Context) error {
	conf, err := in.configure(ctx)
	if err != nil {
		return err
	}
	conf.Packed, conf.Log, conf.Meter = in.packed, in.res.Logger(), NewMeter(in.res)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.coordinator = txn.Start(conf)
	return nil
}

// ReadBatch gives the coordinator's next batch.
func (in *Input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	// Benthos ends this context when it begins to stop, but calls Close only once every batch is acked, and those
	// at a shut gate wait for the coordinator to let them go.
	in.followed.Do(func() { context.AfterFunc(ctx, func() { in.coordinator.Stop() }) })
	batch, err := in.coordinator.Next(ctx)
	if errors.Is(err, txn.ErrStopped) {
		return nil, nil, service.ErrEndOfInput
	}
	if err != nil {
		return nil, nil, err
	}
	if in.packed {
		in.received.Count(len(batch.Sources))
	}
	messages := Emit(batch.Context(), batch.Sources, in.packed)
	pack := PackOf(messages[0])
	return messages, func(_ context.Context, err error) error {
		if err == nil { // a nack may come from a stop, while a processor is still at work
			pack.recycle()
		}
		batch.Ack(err)
		return nil
	}, nil
}

// Close waits for the last commit, even past its context: that takes bounded time, and leaves no transaction open.
func (in *Input) Close(context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.coordinator != nil {
		<-in.coordinator.Stop()
	}
	return nil
}
