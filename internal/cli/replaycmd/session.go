package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// sink stands before the real sink of a pass, whose sessions must be txn.Overwriters.
type sink struct {
	txn.Sink
	pass *pass
}

func (s sink) Open(ctx context.Context) (txn.Session, error) {
	inner, err := s.Sink.Open(ctx)
	if err != nil {
		return nil, err
	}
	s.pass.ledger = newLedger()
	return &session{Session: inner, slots: inner.(txn.Overwriter), pass: s.pass, ledger: s.pass.ledger, results: map[string]int64{}}, nil
}

// session holds back superseded results, notes what becomes of each item, and turns the coordinator's count of items
// into the stored position. In a pass that only looks, it passes on only the checks, and keeps the position in memory.
type session struct {
	txn.Session
	slots   txn.Overwriter
	pass    *pass
	ledger  *ledger
	results map[string]int64 // by target, in the open transaction
}

func (s *session) Positions() record.Positions {
	if s.pass.onlyLooks {
		return record.Positions{{}: {Cursor: s.pass.stored}}
	}
	return s.Session.Positions()
}

func (s *session) Check(ctx context.Context, results []txn.Result) error {
	if s.pass.observe == nil {
		return s.Session.Check(ctx, results)
	}
	return s.pass.observe(ctx, results, s.Session, s.slots)
}

func (s *session) Write(ctx context.Context, results []txn.Result, done func()) error {
	if s.pass.observe != nil {
		done()
		return nil
	}
	written := results[:0]
	for i := range results {
		write, err := s.account(&results[i])
		if err != nil {
			return s.pass.refuse(err)
		}
		if write {
			written = append(written, results[i])
		}
	}
	return s.write(ctx, written, done)
}

func (s *session) write(ctx context.Context, results []txn.Result, done func()) error {
	if s.pass.onlyLooks || len(results) == 0 {
		done()
		return nil
	}
	return s.Session.Write(ctx, results, done)
}

// account notes a result in its item, and says whether it is to be written.
func (s *session) account(r *txn.Result) (write bool, _ error) {
	it := s.ledger.itemOf(r.Original)
	if r.DeadLetter {
		l, err := record.ReadDeadLetter(&r.Entry)
		if r.Kept {
			it.meet(kept, l.Cause)
		} else {
			it.meet(failed, l.Cause)
		}
		return true, err
	}
	slot, overwrites, err := s.slots.SlotOf(r)
	if errors.Is(err, txn.ErrTargetHidden) {
		if !s.pass.assumeUncompacted {
			return false, fmt.Errorf("%w. If no target is compacted, say so with --assume-uncompacted", err)
		}
	} else if err != nil {
		return false, err
	}
	if overwrites {
		if isOld, err := s.pass.overwrite(r, slot); isOld || err != nil {
			it.meet(superseded, "")
			return false, err
		}
	}
	it.meet(delivered, "")
	it.results++
	it.stays = it.staysIfDelivered
	s.results[r.Entry.Topic]++
	return true, nil
}

// errRulesChanged ends an attempt, since the position says under which rules each letter was taken.
var errRulesChanged = errors.New("a rule has been added, disabled or deleted")

// commit is what one transaction holds.
type commit struct {
	position []byte
	items    []*item
	results  map[string]int64 // by target
	isLast   bool
}

func (s *session) Commit(ctx context.Context, positions record.Positions) error {
	if !slices.Equal(s.pass.rulesInForce().enabled(), s.ledger.enabled) {
		return errRulesChanged
	}
	items, last := s.ledger.upTo(positions[record.Partition{}].Offset)
	if err := s.writeBack(ctx, items); err != nil {
		return err
	}
	advance(s.pass.work, items)
	if last {
		s.pass.work.finish()
	}
	c := &commit{s.ledger.at.bytes(), items, s.results, last}
	if !s.pass.onlyLooks {
		if err := s.Session.Commit(ctx, record.Positions{{}: {Cursor: c.position}}); err != nil {
			s.pass.unconfirmed = c
			return err
		}
	}
	s.pass.committed(c)
	s.ledger.drop(len(items))
	clear(s.results)
	return nil
}

// advance tells the work of the items, those of one fetch at a time.
func advance(w work, items []*item) {
	var read kafka.Extent
	var times span
	for i, it := range items {
		if i == 0 || it.opensFetch {
			read, times = it.read, span{}
		}
		read.End = it.read.End
		if it.original != nil {
			millis := it.original.Timestamp.UnixMilli()
			times = times.around(span{millis, millis + 1})
		}
		if endsFetch := i == len(items)-1 || items[i+1].opensFetch; endsFetch && read.Topic != "" {
			w.advance(read, times)
		}
	}
}

// writeBack adds the letters that stay to the transaction that passes them.
func (s *session) writeBack(ctx context.Context, items []*item) error {
	var letters []txn.Result
	for _, it := range items {
		if e := it.stays; e != nil {
			entry := record.Entry{Key: e.Key, Value: e.Value, Headers: e.Headers, Timestamp: e.Timestamp}
			letters = append(letters, txn.Result{Entry: entry, Output: s.pass.letterOutputs[it.read.Topic], DeadLetter: true})
		}
	}
	if err := s.Session.Check(ctx, letters); err != nil {
		return err
	}
	for i := range letters {
		if l := &letters[i]; l.Err != nil { // The topic may not take a time as old as the letter's.
			l.Entry.Timestamp, l.Err = time.Now(), nil
			if err := s.Session.Check(ctx, letters[i:i+1]); err != nil || l.Err != nil {
				return fmt.Errorf("a dead letter cannot be written back: %w", errors.Join(err, l.Err))
			}
		}
	}
	return s.write(ctx, letters, func() {})
}
