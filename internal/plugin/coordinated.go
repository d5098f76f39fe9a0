package plugin

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// coordinatedInput hands Benthos the batches of a coordinator.
type coordinatedInput struct {
	*Host
	findOutput func(context.Context) (*kafka.Output, error)
	configure  func(*kafka.Output) txn.Config
	received   *TopUp
	unlist     func()

	output      *kafka.Output                   // set by Connect, and nil if it is not known
	coordinator atomic.Pointer[txn.Coordinator] // nil until Connect
	watched     chan struct{}                   // closed once the coordinator has stopped, and any failure is noted
	stopHook    sync.Once
}

// Coordinate gives an input that commits with the output that has this label, or else with its stream's first. Configure
// is called with that output, or with nil if it is not known, and need not set what follows from the stream.
func (h *Host) Coordinate(label string, configure func(*kafka.Output) txn.Config) service.BatchInput {
	in := &coordinatedInput{Host: h, findOutput: h.bindOutput(label), configure: configure, received: NewTopUp(h.res, "input_received"), watched: make(chan struct{})}
	in.unlist = h.list(nil, func() string {
		if coordinator := in.coordinator.Load(); coordinator != nil {
			return coordinator.Awaited()
		}
		return ""
	})
	return in
}

// Connect starts the coordinator, which waits for its source and its sink by itself.
func (in *coordinatedInput) Connect(ctx context.Context) error {
	if err := in.failed(); err != nil {
		return err
	}
	output, err := in.findOutput(ctx)
	if err != nil {
		return err
	}
	in.output = output
	conf := in.configure(output)
	conf.AllStaged, conf.Packed, conf.Rules = in.stream.AllStaged, in.packs(), in.rulesAhead
	coordinator := txn.Start(conf)
	in.coordinator.Store(coordinator)
	go func() {
		defer close(in.watched)
		if err := coordinator.Wait(); err != nil {
			conf.Log.Errorf("Stopping: %v", err)
			in.fail(err)
		}
	}()
	return nil
}

func (in *coordinatedInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	// Benthos ends this context when it begins to stop. It calls Close only once every batch is acked, and those at a
	// shut gate wait for the coordinator to give them up.
	coordinator := in.coordinator.Load()
	in.stopHook.Do(func() { context.AfterFunc(ctx, coordinator.Stop) })
	batch, err := coordinator.Next(ctx)
	if errors.Is(err, txn.ErrStopped) {
		<-in.watched
		if in.failed() != nil {
			return nil, nil, service.ErrNotConnected
		}
		return nil, nil, service.ErrEndOfInput
	}
	if err != nil {
		return nil, nil, err
	}
	packed := in.packs()
	if packed {
		in.received.Count(len(batch.Entries))
	}
	messages := emit(envelope{Context: batch.Context(), batch: batch, output: in.output}, batch.Entries, packed)
	pack := PackOf(messages[0])
	return messages, func(_ context.Context, err error) error {
		if err == nil { // A nack may come from a stop, while a processor is still at work on the pack.
			pack.recycle()
		}
		batch.Ack(err)
		return nil
	}, nil
}

// Close waits for the last commit, even past its context: that takes bounded time, and leaves no transaction open.
func (in *coordinatedInput) Close(context.Context) error {
	defer in.unlist()
	if coordinator := in.coordinator.Load(); coordinator != nil {
		coordinator.Stop()
		<-in.watched
	}
	return nil
}
