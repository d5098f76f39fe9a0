package txn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

var errNotTaken = errors.New("not taken")

// runPipeline gives each batch a goroutine of its own, so that batches overtake each other.
func (r *simReplica) runPipeline() {
	for {
		var b *Batch
		var err error
		r.unlocked(func() { b, err = r.coordinator.Next(r.t.Context()) })
		if err != nil {
			return
		}
		r.pipeline = append(r.pipeline, b)
		if sessionOf(b).buffered() >= r.conf.MaxBufferedBytes {
			r.counts[fullWindow]++
		}
		r.after(r.latency(), func() { r.process(b) })
		if r.rng.IntN(4) == 0 { // All threads are busy.
			r.sleep(r.latency())
		}
	}
}

// process takes a batch to the stock output, if there is one, and to two outputs that stage side by side.
func (r *simReplica) process(b *Batch) {
	_ = r.wait(context.Background(), 0)
	r.overflow(b)
	if r.stock && !r.deliver(b) {
		r.answer(b, errNotTaken)
		return
	}
	staged := r.resultsByOutput(b)
	r.stage(b, staged[0])
	r.sleep(r.latency())
	if r.fault(nack, 0.02) {
		r.after(r.latency(), func() { r.stage(b, staged[1]) }) // The other output knows nothing of the nack.
		r.answer(b, errNotTaken)
		return
	}
	r.stage(b, staged[1])
	r.answer(b, nil)
}

// overflow now and then plays a processor whose results fill the batch's room at some record.
func (r *simReplica) overflow(b *Batch) {
	if !r.fault(postponing, 0.1) {
		return
	}
	at := r.rng.IntN(len(b.Entries))
	r.unlocked(func() {
		if b.MayExceedRoom() {
			at++
		}
		if at < len(b.Entries) {
			b.Postpone(b.Entries[at])
		}
	})
}

func (r *simReplica) resultsByOutput(b *Batch) (staged [2][]Result) {
	if len(r.outputs) == 0 {
		return staged
	}
	staged = [2][]Result{NewResults(len(b.Entries)), NewResults(2 * len(b.Entries))}
	for _, entry := range b.Entries {
		for i, result := range r.resultsOf(entry) {
			staged[min(i, 1)] = append(staged[min(i, 1)], result)
		}
	}
	return staged
}

// stage leaves out an output that has no result, unless the batch is packed: then every output sees it.
func (r *simReplica) stage(b *Batch, results []Result) {
	if len(results) > 0 || r.conf.Packed {
		r.unlocked(func() { b.Stage(results) })
	}
}

// deliver says whether the stock output has taken a batch.
func (r *simReplica) deliver(b *Batch) bool {
	session := sessionOf(b)
	r.notef("%s: the stock output gets %s", session.name, describe(b))
	session.checkStockOrder(b)
	r.sleep(r.about(5 * time.Millisecond))
	if r.killed || r.fault(stockNack, 0.05) {
		return false
	}
	r.delivered[b.Partition] = max(r.delivered[b.Partition], endOf(b))
	return true
}

func (r *simReplica) answer(b *Batch, err error) {
	session, at := sessionOf(b), slices.Index(r.pipeline, b)
	if slices.ContainsFunc(r.pipeline[:at], func(sent *Batch) bool { return sessionOf(sent) == session && sent.Partition == b.Partition }) {
		r.counts[overtaking]++
	}
	r.pipeline = slices.Delete(r.pipeline, at, at+1)
	if err == nil {
		session.acked[b.Partition] = max(session.acked[b.Partition], endOf(b))
	}
	r.notef("%s: %s is acked with the error %v", session.name, describe(b), err)
	r.unlocked(func() { b.Ack(err) })
}

func sessionOf(b *Batch) *simSession { return b.attempt.session.(*simSession) }

// endOf gives the index that follows a batch's last record that is not postponed.
func endOf(b *Batch) int { return indexOf(b.Entries[len(b.Entries)-1]) + 1 - b.postponed }

func describe(b *Batch) string {
	return fmt.Sprintf("%d to %d of %s", indexOf(b.Entries[0]), endOf(b)-1, b.Partition)
}
