package txn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/telemetry"
)

// DefaultMaxBatchRecords keeps a batch within the CPU's cache.
const DefaultMaxBatchRecords = 500

// closeTimeout keeps a stop short. An abort that does not get through is left to the next session.
const closeTimeout = 300 * time.Millisecond

// Limits bound what a coordinator holds. A zero is the default.
type Limits struct {
	MaxBatchRecords  int
	MaxBufferedBytes int // of records and results, from reading until the sink has them
}

// Config holds the settings of a Coordinator.
type Config struct {
	Job    string // names whose records these are, in their dead letters
	Source Source
	Sink   Sink
	Rules  func(context.Context) []Rules // lists the processors that the batches pass; may be nil
	Limits
	// AllStaged says that no output writes by itself. Only then may a partition have several batches in the pipeline,
	// where they can overtake each other: the coordinator puts staged results back in order.
	AllStaged bool
	Packed    bool // no processor can drop a batch, so each must reach an output
	Log       telemetry.Logger
	Meter     *telemetry.Meter
	OnSetback func(cause error) // if set, is told why an attempt has failed
}

const awaitsPositions = "the committed positions"

// ErrStopped is what Next gives once the coordinator has stopped.
var ErrStopped = errors.New("the coordinator has stopped")

// Coordinator reads a source, and commits to a sink what the outputs make of it.
type Coordinator struct {
	conf    Config
	rules   followedRules
	writer  *writer
	pace    *pace
	backOff *backoff.ExponentialBackOff
	batches chan *Batch
	awaited atomic.Value // a string

	stop    context.CancelFunc
	done    chan struct{}
	failure error // set before done is closed
}

// Start starts a coordinator, which takes the sink over.
func Start(conf Config) *Coordinator {
	c := &Coordinator{
		conf: conf, rules: followedRules{list: conf.Rules}, writer: newWriter(conf.Job, conf.Log, conf.Meter), pace: newPace(conf.Limits),
		backOff: &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: longestPause},
		batches: make(chan *Batch), done: make(chan struct{}),
	}
	c.awaited.Store(awaitsPositions)
	var running context.Context
	running, c.stop = context.WithCancel(context.Background())
	go c.run(running)
	return c
}

// Next waits for the next batch, which must be acked.
func (c *Coordinator) Next(ctx context.Context) (*Batch, error) {
	select {
	case b := <-c.batches:
		b.sentAt = time.Now()
		return b, nil
	case <-c.done:
		return nil, ErrStopped
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Awaited says why the source or the sink is not open, and is empty while both are.
func (c *Coordinator) Awaited() string { return c.awaited.Load().(string) }

// Stop has the coordinator commit its finished work and abort the rest. It does not wait for that.
func (c *Coordinator) Stop() { c.stop() }

// Wait waits until the coordinator has stopped, and gives the Fatal that stopped it, if one did.
func (c *Coordinator) Wait() error {
	<-c.done
	return c.failure
}

func (c *Coordinator) run(running context.Context) {
	defer close(c.done)
	defer CloseInTime(c.conf.Sink.Close)
	for running.Err() == nil {
		err := c.runAttempt(running)
		if _, fatal := errors.AsType[Fatal](err); fatal {
			c.failure = err
			return
		}
		c.writer.report.attemptEnded(err)
		if err != nil && c.conf.OnSetback != nil {
			c.conf.OnSetback(err)
		}
		if err != nil {
			select {
			case <-time.After(c.backOff.NextBackOff()):
			case <-running.Done():
			}
		}
	}
}

// runAttempt gives nil if the attempt ended in order: for a stop, to hand its partitions over, or for new rules.
func (c *Coordinator) runAttempt(running context.Context) error {
	if err := c.awaitRules(running); err != nil {
		return c.notOpened(running, err)
	}
	session, err := c.conf.Sink.Open(running)
	if err != nil {
		return c.notOpened(running, err)
	}
	wanted, cancel := context.WithCancel(running)
	defer cancel()
	defer context.AfterFunc(session.Ownership(), cancel)()

	var reader Reader
	terms, err := c.beginTerms(wanted, session, cancel)
	if err == nil {
		reader, err = c.conf.Source.Open(wanted, session.Positions())
	}
	if err != nil {
		CloseInTime(session.Close)
		return c.notOpened(wanted, err)
	}
	defer reader.Close()
	c.awaited.Store("")
	return c.newAttempt(reader, session, terms).run(wanted)
}

func (c *Coordinator) notOpened(wanted context.Context, err error) error {
	if wanted.Err() != nil {
		return nil //nolint:nilerr // A stop or a handover has cut the opening short, which is no failure.
	}
	c.awaited.Store(err.Error())
	return err
}

// CloseInTime closes a sink or a session with a short time of its own, whatever context has ended.
func CloseInTime(closer func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	closer(ctx)
}
