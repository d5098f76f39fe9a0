package txn

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/telemetry"
)

// DefaultMaxBatchRecords keeps a batch within the CPU's cache.
const DefaultMaxBatchRecords = 500

// defaultWindow is some 15 ms of work. More only gives the garbage collector more to scan.
func defaultWindow() int { return min(4+4*runtime.GOMAXPROCS(0), 64) << 20 }

// Config holds the settings of a Coordinator.
type Config struct {
	Feed             Feed
	Output           *Output // needed if the feed's progress has State; otherwise learned from the results
	MaxBatchRecords  int
	MaxBufferedBytes int  // of records and results, between reading and the broker's ack; 0 goes by the cores
	AtLeastOnce      bool // offsets commit after the transaction, not in it
	Packed           bool // no processor can drop a batch, so each must be staged
	Log              telemetry.Logger
	Meter            *telemetry.Meter
}

// ErrStopped is what Next gives once the coordinator has stopped.
var ErrStopped = errors.New("the coordinator has stopped")

// Coordinator reads a feed and commits what outputs make of it.
type Coordinator struct {
	conf    Config
	report  *report
	pace    *pace
	writer  *writer
	backOff *backoff.ExponentialBackOff
	batches chan *Batch
	stop    context.CancelFunc
	done    chan struct{}
}

func newCoordinator(conf Config) *Coordinator {
	c := &Coordinator{
		conf: conf, report: newReport(conf.Log, conf.Meter), pace: newPace(conf.MaxBatchRecords),
		backOff: &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: lastRetry},
		batches: make(chan *Batch), done: make(chan struct{}),
	}
	c.writer = newWriter(c.report, conf.Output)
	c.writer.job, c.writer.isSource, c.writer.bridging = conf.Feed.Job(), conf.Feed.Reads, conf.AtLeastOnce
	return c
}

// Start starts a coordinator, which takes the feed over.
func Start(conf Config) *Coordinator {
	c := newCoordinator(conf)
	var running context.Context
	running, c.stop = context.WithCancel(context.Background())
	go c.run(running)
	return c
}

// Next waits for the next batch, which must be acked.
func (c *Coordinator) Next(ctx context.Context) (*Batch, error) {
	select {
	case b := <-c.batches:
		b.sentAt, b.gated = time.Now(), len(host.Holds()) > 0
		return b, nil
	case <-c.done:
		return nil, ErrStopped
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Stop has the coordinator commit its finished work and abort the rest. It gives a channel that closes after that.
func (c *Coordinator) Stop() <-chan struct{} {
	c.stop()
	return c.done
}

func (c *Coordinator) run(running context.Context) {
	defer close(c.done)
	defer c.close()
	c.report.opened(errors.New("connecting to Kafka"))
	defer c.report.opened(nil)
	for running.Err() == nil {
		err := c.runShare(running)
		if _, fatal := errors.AsType[Fatal](err); fatal {
			c.conf.Log.Errorf("Stopping: %v", err)
			host.Fail(err)
			return
		}
		if _, waits := errors.AsType[waitError](err); !waits {
			c.report.epochEnded(err)
		}
		if err != nil {
			select {
			case <-time.After(c.backOff.NextBackOff()):
			case <-running.Done():
			}
		}
	}
}

func (c *Coordinator) runShare(running context.Context) error {
	share, err := c.conf.Feed.Open(running)
	c.report.opened(err)
	if err == nil {
		defer share.Close()
		return c.newEpoch(share).run(running)
	}
	if running.Err() != nil {
		return nil
	}
	return err
}

func (c *Coordinator) close() {
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	c.conf.Feed.Close(ctx)
}
