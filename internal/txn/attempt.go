package txn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// drainTimeout cuts off an ending attempt whose sink does not answer. With the abort after it, a stop takes under 2 s.
const drainTimeout = 1100 * time.Millisecond

// attempt is one run from the committed positions until something ends it. It carries out what its machine decides:
// one goroutine reads, one writes, and acks arrive on others.
type attempt struct {
	*Coordinator
	reader  Reader
	session Session
	terms   terms
	ctx     context.Context
	kill    context.CancelCauseFunc

	mu         sync.Mutex
	machine    *machine
	interrupt  context.CancelFunc // ends the read in progress
	wakeReader chan struct{}
	wakeWriter chan struct{}
}

func (c *Coordinator) newAttempt(reader Reader, session Session, terms terms) *attempt {
	_, pausable := reader.(Pauser)
	if placer, ok := reader.(Placer); ok {
		c.writer.report.place = placer.Place
	}
	a := &attempt{
		Coordinator: c, reader: reader, session: session, terms: terms, machine: newMachine(c.pace, pausable, c.conf.AllStaged),
		interrupt: func() {}, wakeReader: make(chan struct{}, 1), wakeWriter: make(chan struct{}, 1),
	}
	a.ctx, a.kill = context.WithCancelCause(context.Background())
	return a
}

// run gives nil if wanted has ended and all finished work is committed.
func (a *attempt) run(wanted context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer CloseInTime(a.session.Close) // It does not wait for the reader: an open transaction holds up all who read the sink.
	tasks.Go(a.readLoop)
	tasks.Go(func() { a.drainAfter(wanted) })
	err := a.writeLoop()
	pacing := a.session.Pacing()
	a.locked(func(m *machine) {
		m.heed(time.Now(), pacing)
		m.ended()
		if a.ctx.Err() != nil {
			err = context.Cause(a.ctx)
		}
		a.kill(nil) // Under the lock, so that no late ack changes the pace of the next attempt.
	})
	return err
}

func (a *attempt) locked(change func(m *machine)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(a.machine)
	if len(a.machine.orders) > 0 || a.machine.draining() {
		a.interrupt()
	}
}

// event changes the machine, unless the attempt is over, and has both loops look at it again.
func (a *attempt) event(change func(m *machine)) {
	a.locked(func(m *machine) {
		if a.ctx.Err() == nil {
			change(m)
		}
	})
	wake(a.wakeReader)
	wake(a.wakeWriter)
}

func wake(loop chan struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

func (a *attempt) drainAfter(wanted context.Context) {
	select {
	case <-a.ctx.Done():
		return
	case <-wanted.Done():
	}
	a.event(func(m *machine) { m.drain(time.Now(), nil) })
	select {
	case <-a.ctx.Done():
	case <-time.After(drainTimeout):
		a.kill(fmt.Errorf("the last commit did not finish in %s", drainTimeout))
	}
}

func (a *attempt) ack(b *Batch, err error) {
	switch {
	case errors.Is(err, errSetAside):
		a.event(func(m *machine) { m.refuse(b, errSetAside) })
	case err != nil:
		a.event(func(m *machine) { m.nack(b) })
	case a.conf.Packed && !b.staged:
		a.kill(Fatalf("a packed batch of %s was acknowledged without reaching the output, so nothing of it commits", b.Partition))
	default:
		cost := resultsCost(b.results)
		a.event(func(m *machine) { m.ack(time.Now(), b, cost) })
	}
}

// writeLoop takes the machine's steps one after another.
func (a *attempt) writeLoop() (err error) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for err == nil && a.ctx.Err() == nil {
		var next step
		a.locked(func(m *machine) { next = m.next(time.Now()) })
		wake(a.wakeReader)
		switch {
		case next.end:
			return next.cause
		case next.write != nil:
			err = a.write(next.write)
		case next.commit != nil:
			err = a.commit(next.commit)
		default:
			a.idle(timer, next.wakeAt)
		}
	}
	return err
}

func (a *attempt) idle(timer *time.Timer, until time.Time) {
	timer.Stop()
	if !until.IsZero() {
		timer.Reset(time.Until(until))
	}
	select {
	case <-a.wakeWriter:
	case <-timer.C:
	case <-a.ctx.Done():
	}
}

// errNacked stands in for the output's own error, which may quote a record. The output has logged that, if it saw fit.
var errNacked = errors.New("the output did not take it")

func (a *attempt) write(b *Batch) (err error) {
	if !a.admits(b) {
		a.event(func(m *machine) { m.startOver(time.Now(), b) })
		return nil
	}
	p := plan{blocked: b.refusal}
	if b.refusal == nil {
		if p, err = a.writer.plan(a.ctx, a.session, b.Chunk, b.results); err != nil {
			return err
		}
	}
	release := func() {
		if b.refusal == nil { // After a nack, another output of the stream may still be staging into the slice.
			slabs.Give(b.results)
		}
		a.locked(func(m *machine) { m.release(b) })
		wake(a.wakeReader)
	}
	if err := a.writer.write(a.ctx, a.session, p, release); err != nil {
		a.locked(func(m *machine) { m.writeFailed(p.covered) })
		return err
	}
	a.writer.report.wrote(b, p)
	a.locked(func(m *machine) { m.wrote(time.Now(), b, p.covered, p.blocked) })
	return nil
}

func (a *attempt) commit(positions record.Positions) error {
	if err := a.writer.commit(a.ctx, a.session, positions); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	a.reader.Committed(positions)
	a.backOff.Reset()
	pacing := a.session.Pacing()
	a.locked(func(m *machine) {
		m.heed(time.Now(), pacing)
		m.committed()
	})
	return nil
}
