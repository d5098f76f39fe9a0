package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// drainTimeout cuts off an ending epoch whose broker does not answer. With the abort after it, a stop takes under 2 s.
const drainTimeout = 1100 * time.Millisecond

// epoch runs a machine: one goroutine reads the share, one writes, and acks arrive on others.
type epoch struct {
	*Coordinator
	share Share
	ctx   context.Context
	kill  context.CancelCauseFunc

	mu         sync.Mutex
	machine    *machine
	interrupt  context.CancelFunc // ends the read in progress
	wakeReader chan struct{}
	wakeWriter chan struct{}
}

func (c *Coordinator) newEpoch(share Share) *epoch {
	_, pausable := share.(Pauser)
	e := &epoch{
		Coordinator: c, share: share, machine: newMachine(c.pace, cmp.Or(c.conf.MaxBufferedBytes, defaultWindow()), pausable),
		interrupt: func() {}, wakeReader: make(chan struct{}, 1), wakeWriter: make(chan struct{}, 1),
	}
	e.ctx, e.kill = context.WithCancelCause(context.Background())
	c.writer.member = share.Member()
	return e
}

// run returns nil if the share was revoked or stop has ended, and all finished work is committed.
func (e *epoch) run(stop context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(e.read)
	tasks.Go(func() { e.watch(stop) })
	return e.end(e.write())
}

func (e *epoch) end(err error) error {
	e.locked(func(m *machine) {
		m.aborted()
		if e.ctx.Err() != nil {
			err = context.Cause(e.ctx)
		}
		e.kill(nil) // under the lock, so that no late ack touches the pace of the next epoch
	})
	e.writer.reset()
	return err
}

func (e *epoch) locked(change func(m *machine)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(e.machine)
	if len(e.machine.orders) > 0 || e.machine.draining() {
		e.interrupt()
	}
}

// event changes the machine, unless the epoch is over, and has both loops look at it again.
func (e *epoch) event(change func(m *machine)) {
	e.locked(func(m *machine) {
		if e.ctx.Err() == nil {
			change(m)
		}
	})
	wake(e.wakeReader)
	wake(e.wakeWriter)
}

func wake(loop chan struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

func (e *epoch) watch(stop context.Context) {
	select {
	case <-e.ctx.Done():
		return
	case <-stop.Done():
	case <-e.share.Revoked():
	}
	e.event(func(m *machine) { m.drain(time.Now(), nil) })
	select {
	case <-e.ctx.Done():
	case <-time.After(drainTimeout):
		e.kill(fmt.Errorf("the last commit did not finish in %s", drainTimeout))
	}
}

var errNacked = errors.New("the output did not take it")

func (e *epoch) ack(b *Batch, err error) {
	switch {
	case err != nil: // whose text the output has logged, if it saw fit: it may quote a record
		e.event(func(m *machine) { m.nack(b, errNacked) })
	case e.conf.Packed && !b.staged:
		e.kill(Fatalf("a packed batch of %s was acknowledged without reaching the kafka_txn output, so nothing of it commits", b.Lane))
	default:
		var timeout time.Duration
		if len(b.results) > 0 && !b.gated {
			timeout = b.results[0].Output.Timeout
		}
		cost := resultsCost(b.results)
		e.event(func(m *machine) {
			if m.ack(time.Now(), b, cost, timeout) {
				e.conf.Log.Warnf("The pipeline took %s for %s alone, longer than transaction_timeout. It commits all the same",
					time.Since(b.sentAt).Round(time.Millisecond), place(b.Sources[0]))
			}
		})
	}
}

func (e *epoch) write() error {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for e.ctx.Err() == nil {
		done, err := e.step()
		if done.end || err != nil {
			return err
		}
		if done.write != nil || done.commit != nil {
			continue
		}
		timer.Stop()
		if !done.wakeAt.IsZero() {
			timer.Reset(time.Until(done.wakeAt))
		}
		select {
		case <-e.wakeWriter:
		case <-timer.C:
		case <-e.ctx.Done():
		}
	}
	return e.ctx.Err()
}

// step takes the machine's next step, short of waiting.
func (e *epoch) step() (next step, err error) {
	e.locked(func(m *machine) {
		if next = m.next(time.Now()); next.end {
			err = m.cause
		}
	})
	wake(e.wakeReader)
	switch {
	case next.write != nil:
		err = e.writeBatch(next.write)
	case next.commit != nil:
		err = e.commit(next.commit)
	}
	return next, err
}

func (e *epoch) writeBatch(b *Batch) (err error) {
	p := plan{stop: b.nacked}
	if b.nacked == nil {
		if p, err = e.writer.plan(e.ctx, b.Sources, b.results); err != nil {
			return err
		}
	}
	release := func() {
		if b.nacked == nil { // or an output beside the one that failed may still be staging
			slabs.Give(b.results)
		}
		e.locked(func(m *machine) { m.release(b) })
		wake(e.wakeReader)
	}
	if err := e.writer.produce(e.ctx, p, release); err != nil {
		return err
	}
	e.report.wrote(b, p)
	e.locked(func(m *machine) { m.wrote(time.Now(), b, p.sources, p.stop) })
	return nil
}

func (e *epoch) commit(positions map[Lane]Position) (err error) {
	progress := e.share.Progress(positions)
	switch {
	case !e.writer.inTransaction && progress.State == nil: // a transaction with no records would never be ended
		err = e.share.Commit(e.ctx, progress)
	case e.conf.AtLeastOnce:
		if err = e.writer.commit(e.ctx, nil); err == nil {
			err = e.share.Commit(e.ctx, progress)
		}
	default:
		err = e.writer.commit(e.ctx, &progress)
	}
	if err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	e.share.Committed(progress)
	e.report.consumed()
	e.backOff.Reset()
	e.locked((*machine).committed)
	return nil
}
