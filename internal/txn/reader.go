package txn

import (
	"context"
	"time"
)

// read is the epoch's reading loop: it follows the machine's orders, and reads while the window has room.
func (e *epoch) read() {
	var reading context.Context
	for e.ctx.Err() == nil {
		var o order
		var ordered bool
		var room int
		e.locked(func(m *machine) {
			if reading == nil || reading.Err() != nil {
				reading, e.interrupt = context.WithCancel(e.ctx)
			}
			o, ordered = m.nextOrder()
			room = m.room()
		})
		switch {
		case o.send != nil:
			e.send(o.send)
		case o.resume != nil:
			e.share.(Pauser).Resume(o.lane, *o.resume)
		case ordered:
			e.share.(Pauser).Pause(o.lane)
		case room > 0:
			e.readChunk(reading, room)
		default:
			e.awaitChange()
		}
	}
}

func (e *epoch) awaitChange() {
	select {
	case <-e.wakeReader:
	case <-e.ctx.Done():
	}
}

func (e *epoch) readChunk(reading context.Context, limit int) {
	chunk, err := e.share.Read(reading, limit)
	if err != nil {
		if reading.Err() == nil {
			e.event(func(m *machine) { m.drain(time.Now(), err) })
		}
		return
	}
	var batches []*Batch
	e.locked(func(m *machine) { batches = m.pace.cut(chunk) })
	for _, b := range batches {
		var admitted bool
		e.event(func(m *machine) { admitted = m.admit(b) })
		if admitted {
			e.send(b)
		}
	}
}

// send hands a batch to the pipeline when its turn has come, or withdraws it if the epoch is ending by then.
func (e *epoch) send(b *Batch) {
	b.epoch = e
	for e.ctx.Err() == nil {
		var pipeline chan *Batch
		var dropped bool
		e.locked(func(m *machine) {
			if m.draining() {
				m.discard(b)
			}
			dropped = b.state == void
			if m.maySend(b) {
				pipeline = e.batches
			}
		})
		if dropped {
			wake(e.wakeWriter)
			return
		}
		select {
		case pipeline <- b:
			return
		case <-e.wakeReader:
		case <-e.ctx.Done():
		}
	}
}
