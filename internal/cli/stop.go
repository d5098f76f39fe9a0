package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/host"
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
	log        *service.Logger
	delay      time.Duration // shutdown_delay
	replayable bool          // whatever is in flight will be read again, and the config asks for no longer wait

	forced  atomic.Bool
	failure atomic.Pointer[error]
}

func (s *stopper) configure(conf *service.ParsedConfig, exactlyOnce bool) {
	s.log = conf.Resources().Logger()
	// Benthos takes "" for none, and reports any other text that is no duration itself.
	s.delay, _ = conf.FieldDuration("shutdown_delay")
	timeout, _ := conf.FieldDuration("shutdown_timeout")
	s.replayable = exactlyOnce && timeout == stockShutdownTimeout
}

// watch calls force if the process is told to stop and should wait no longer. Benthos hears the same signals.
func (s *stopper) watch(ctx context.Context, force func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-ctx.Done():
			return
		case <-signals:
		case cause := <-host.Failures():
			s.failure.Store(&cause)
			if self, err := os.FindProcess(os.Getpid()); err == nil {
				_ = self.Signal(syscall.SIGTERM) // the only way to ask Benthos for an orderly stop
			}
		}
		if s.awaitDrain(ctx) {
			s.log.Info("Stopping without the batches that still wait; they are not acknowledged")
			s.forced.Store(true)
			force()
		}
	}()
}

// awaitDrain gives true when it is time to force the stop. A stock pipeline that is not held keeps its whole
// shutdown_timeout, since it may be emptying a buffer.
func (s *stopper) awaitDrain(ctx context.Context) bool {
	for wait := s.delay + drainTime; ; wait = 100 * time.Millisecond {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
			if s.replayable || s.failure.Load() != nil || len(host.Holds()) > 0 {
				return true
			}
		}
	}
}

// outcome gives the failure that stopped the process, if one did.
func (s *stopper) outcome() error {
	if s.forced.Load() {
		time.Sleep(closeTime) // Benthos has told the components to close, and not waited for them
	}
	select {
	case cause := <-host.Failures(): // the stream ended before watch saw why
		s.failure.CompareAndSwap(nil, &cause)
	default:
	}
	if cause := s.failure.Load(); cause != nil {
		return fmt.Errorf("stopped: %w", *cause)
	}
	return nil
}
