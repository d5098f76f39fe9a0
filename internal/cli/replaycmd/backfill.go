package replaycmd

import (
	"context"
	"maps"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// backfill is the work of running one rule over records that the job has passed.
type backfill struct {
	rule   string
	survey func(context.Context, *position, inForce) (terrain, error)
	scan   letterScan

	// These belong to one attempt.
	owed     record.Owed
	stored   *backfilled
	replayed *replayedRecords
}

// terrain is what a backfill learns from Kafka before it begins.
type terrain struct {
	todo    []kafka.Extent // asked for, and not yet backfilled
	sources []kafka.Extent // all that the job has passed
	letters []kafka.Extent
}

func (b *backfill) begin(ctx context.Context, at *position, rules inForce) ([]kafka.Extent, error) {
	t, err := b.survey(ctx, at, rules)
	if err != nil {
		return nil, err
	}
	b.owed, b.stored, b.replayed = record.Owed{Rules: []string{b.rule}, Backfill: true}, at.Backfills.of(b.rule), newReplayedRecords(at, b.rule, t.todo)
	unneeded := at.Backfills.expired(t.sources)
	maps.DeleteFunc(unneeded, func(entry ruleTopic, _ bool) bool { return entry.rule == b.rule }) // Its record is in use.
	if len(unneeded) == 0 && !b.replayed.mayHaveAny() {
		return t.todo, nil
	}
	err = b.scan(ctx, t.letters, func(l letter) {
		b.replayed.see(l)
		for rule, done := range at.Backfills {
			delete(unneeded, ruleTopic{rule, done.keyCovering(l.Original)})
		}
	})
	at.Backfills.forget(unneeded)
	return t.todo, err
}

func (b *backfill) take(e *record.Entry, _ kafka.Extent) item {
	if b.replayed.has(e) {
		return item{fate: replayedBefore}
	}
	return item{original: e, owed: b.owed}
}

func (b *backfill) advance(read kafka.Extent, times span) { b.stored.note(read, times) }
func (b *backfill) finish()                               {}
