package txn

import (
	"context"
	"time"
)

// readLoop follows the machine's orders, and reads while the window has room.
func (a *attempt) readLoop() {
	var reading context.Context
	for a.ctx.Err() == nil {
		var o order
		var ordered bool
		var room int
		a.locked(func(m *machine) {
			if reading == nil || reading.Err() != nil {
				reading, a.interrupt = context.WithCancel(a.ctx)
			}
			if o.send = m.nextPostponed(); o.send == nil {
				o, ordered = m.nextOrder()
			}
			if len(m.overflow.postponed) == 0 {
				room = m.room()
			}
		})
		switch {
		case o.send != nil:
			a.send(o.send)
		case o.resume != nil:
			a.reader.(Pauser).Resume(o.partition, *o.resume)
		case ordered:
			a.reader.(Pauser).Pause(o.partition)
		case room > 0:
			a.readChunk(reading, room)
		default:
			select {
			case <-a.wakeReader:
			case <-a.ctx.Done():
			}
		}
	}
}

func (a *attempt) readChunk(reading context.Context, limit int) {
	chunk, err := a.reader.Read(reading, limit)
	if err != nil {
		if reading.Err() == nil {
			a.event(func(m *machine) { m.drain(time.Now(), err) })
		}
		return
	}
	var batches []*Batch
	a.locked(func(m *machine) { batches = m.pace.cut(chunk) })
	for _, b := range batches {
		var admitted bool
		a.event(func(m *machine) { admitted = m.admit(b) })
		if admitted {
			a.send(b)
		}
	}
}

// send hands a batch to the pipeline when its turn has come, unless it has been discarded by then.
func (a *attempt) send(b *Batch) {
	b.attempt = a
	for a.ctx.Err() == nil {
		var pipeline chan *Batch // While this is nil, the select below only waits for a change.
		var dropped bool
		var postponed *Batch // It may be the one that b waits for.
		a.locked(func(m *machine) {
			if m.draining() {
				m.discard(b)
			}
			dropped = b.state == discarded
			if !dropped && m.maySend(b) {
				pipeline = a.batches
			} else if !dropped {
				postponed = m.nextPostponed()
			}
		})
		if postponed != nil {
			a.send(postponed)
			continue
		}
		if dropped {
			wake(a.wakeWriter)
			return
		}
		select {
		case pipeline <- b:
			return
		case <-a.wakeReader:
		case <-a.ctx.Done():
		}
	}
}
