package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
)

const (
	// Together these stay under the 2 s in which SIGTERM ends the process.
	drainTime = 1300 * time.Millisecond // for batches to finish
	closeTime = 400 * time.Millisecond  // after a forced stop, for components to abort what is open

	stockShutdownTimeout = 20 * time.Second
)

// stopper cuts short the 15 s that Benthos waits for a blocked batch, where that loses nothing, and stops the
// process when a component fails for good.
type stopper struct {
	runtime      *plugin.Runtime
	log          *service.Logger
	delay        time.Duration // shutdown_delay
	stockTimeout bool          // the config asks for no wait of its own
	forced       atomic.Bool
}

func newStopper(conf *service.ParsedConfig, runtime *plugin.Runtime) *stopper {
	// Benthos takes "" for none, and reports any other text that is no duration itself.
	delay, _ := conf.FieldDuration("shutdown_delay")
	timeout, _ := conf.FieldDuration("shutdown_timeout")
	return &stopper{runtime: runtime, log: conf.Resources().Logger(), delay: delay, stockTimeout: timeout == stockShutdownTimeout}
}

// watch calls force if the process is told to stop and should wait no longer. Benthos hears the same signals.
// Running lists the ids of the streams that have not yet ended.
func (s *stopper) watch(ctx context.Context, running func() []string, force func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-ctx.Done():
			return
		case <-signals:
		case <-s.runtime.Failed():
			askToStop()
		}
		for wait := s.delay + drainTime; poll.Sleep(ctx, wait) == nil; wait = 100 * time.Millisecond {
			if ids := running(); len(ids) > 0 && !slices.ContainsFunc(ids, s.needsTime) {
				s.log.Info("Stopping without the batches that still wait; they are not acknowledged")
				s.forced.Store(true)
				force()
			} else if s.runtime.Failure() != nil {
				askToStop() // Benthos begins to listen only after the stream has started, and may have missed it.
			}
		}
	}()
}

// askToStop sends the process a signal, since there is no other way to ask Benthos for an orderly stop.
func askToStop() { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) }

// needsTime says whether a stream keeps its whole shutdown_timeout. A stock one does, since it may be emptying a buffer.
// One that is blocked would gain nothing by it.
func (s *stopper) needsTime(id string) bool {
	replayable, blocked := s.runtime.AtStop(id)
	return !blocked && (!replayable || !s.stockTimeout)
}

// outcome gives the failure that stopped the process, if one did.
func (s *stopper) outcome() error {
	if s.forced.Load() {
		time.Sleep(closeTime) // Benthos has told the components to close, and not waited for them.
	}
	if cause := s.runtime.Failure(); cause != nil {
		return fmt.Errorf("stopped: %w", cause)
	}
	return nil
}
