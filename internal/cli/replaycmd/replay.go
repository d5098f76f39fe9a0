package replaycmd

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// selection is what the flags of a replay ask for. The zero value is everything.
type selection struct {
	Rule  string `json:"rule,omitempty"`
	Since int64  `json:"since,omitempty"` // in milliseconds
}

// retake is how far a replay with --again has come, so that the same command goes on and doubles nothing twice.
type retake struct {
	selection
	Letters offsets `json:"letters,omitempty"` // that had been taken at its first run
	Done    offsets `json:"done"`
	// FinishedBy names the command that finished it, which may not learn that its last commit went through.
	FinishedBy string `json:"finished_by,omitempty"`
}

// letterScan shows visit the job's letters in some extents.
type letterScan func(ctx context.Context, extents []kafka.Extent, visit func(letter)) error

// replay is the work of taking a job's dead letters, each as the record that it was made of.
type replay struct {
	owner
	selection
	again   bool
	run     string         // tells this command from all others
	letters []kafka.Extent // as they were when the command began, so that a letter which goes back waits for the next
	scan    letterScan

	// These belong to one attempt.
	at               *position
	enabled          []string
	retaken, rewound retaking
	noting           *manner // of the entry in at.Replays that this attempt has opened
}

// retaking is some letters that had been taken before.
type retaking struct {
	letters offsets
	*generations
}

func (r retaking) has(in kafka.Extent, offset int64) bool { return r.letters.of(in).has(offset) }

func (r *replay) begin(ctx context.Context, at *position, rules inForce) (todo []kafka.Extent, err error) {
	if r.Rule != "" {
		if _, err := rules.find(r.Rule); err != nil {
			return nil, refusal{err}
		}
	}
	r.at, r.enabled, r.noting = at, rules.enabled(), nil
	taken, waiting := at.split(r.letters)
	if r.rewound, err = r.index(ctx, at.Rewound, 0); err != nil || !r.again {
		return waiting, err
	}
	if was := at.Again; was == nil || was.selection != r.selection || was.FinishedBy != "" && was.FinishedBy != r.run {
		at.Again = &retake{selection: r.selection, Letters: offsets{}.add(taken...), Done: offsets{}}
	}
	taken, _ = at.Again.Letters.split(taken...)
	_, todo = at.Again.Done.split(taken...)
	r.retaken, err = r.index(ctx, at.Again.Letters, r.Since)
	return slices.Concat(todo, waiting), err
}

// index sorts out the generations among some letters that had been taken before.
func (r *replay) index(ctx context.Context, letters offsets, since int64) (retaking, error) {
	if len(letters) == 0 {
		return retaking{}, nil
	}
	index := retaking{letters, newGenerations()}
	return index, r.scan(ctx, r.letters, func(l letter) {
		switch {
		case !index.has(l.in, l.entry.Offset):
			index.addWaiting(l)
		case l.isSince(since):
			index.addTaken(l)
		}
	})
}

func (r *replay) take(e *record.Entry, in kafka.Extent) item {
	l, err := r.read(e, in)
	switch {
	case r.retaken.has(in, e.Offset):
		if err != nil {
			return item{}
		}
		return r.takeAgain(l)
	case errors.Is(err, errForeign):
		return item{fate: foreign}
	case err != nil:
		return item{fate: kept, cause: err.Error(), stays: e}
	}
	if r.rewound.has(in, e.Offset) {
		var isFirst bool
		if l.Owed, isFirst = r.rewound.owedBy(l); !isFirst {
			return item{}
		}
	}
	owed, some := r.notBackfilled(l, l.Owed)
	if !some {
		return item{fate: backfilledBefore}
	}
	asked, some := only(owed, r.Rule)
	if !some || !l.isSince(r.Since) {
		return item{fate: passedOver, stays: l.owing(owed)}
	}
	taken := item{original: l.Original, owed: asked}
	if r.Rule == "" {
		return taken
	}
	if rest, some := without(owed, r.Rule); some {
		taken.stays = l.owing(rest)
	}
	if rest, some := without(owed, r.withReplaced(owed, r.Rule)...); some {
		taken.staysIfDelivered = l.owing(rest)
	}
	return taken
}

// withReplaced gives some rules that have run on a record, and those whose place they have taken in a swap. If the swap
// is rolled back, the record must not get the results of both.
func (r *replay) withReplaced(owed record.Owed, ran ...string) []string {
	if !slices.ContainsFunc(ran, func(rule string) bool { return slices.Contains(owed.Swap, rule) }) {
		return ran
	}
	return slices.Concat(ran, sortedMinus(owed.Swap, r.enabled))
}

// takeAgain writes nothing back: what it passes over has been taken before.
func (r *replay) takeAgain(l letter) item {
	owed, some := r.retaken.owedBy(l)
	if some {
		owed, some = r.notBackfilled(l, owed)
	}
	if some {
		owed, some = only(owed, r.Rule)
	}
	if !some {
		return item{}
	}
	return item{original: l.Original, owed: owed, again: true}
}

func (r *replay) notBackfilled(l letter, owed record.Owed) (_ record.Owed, some bool) {
	if owed.Backfill {
		return owed, true
	}
	return without(owed, r.withReplaced(owed, r.at.Backfills.covering(l.Original)...)...)
}

// owing gives the letter to write back. It keeps its time, by which --since and retention go.
func (l letter) owing(owed record.Owed) *record.Entry {
	l.Owed = owed
	return new(l.Entry(l.entry.Timestamp))
}

func (r *replay) advance(read kafka.Extent, times span) {
	how := manner{Rule: r.Rule}
	if r.retaken.has(read, read.End-1) {
		how.Again, how.Since = true, r.Since
		r.at.Again.Done.add(read)
	} else {
		r.at.moveTo(read)
	}
	if r.noting == nil || *r.noting != how {
		r.at.Replays.open(how, r.enabled)
		r.noting = &how
	}
	r.at.Replays.note(read, times)
}

func (r *replay) finish() {
	if r.again {
		r.at.Again = &retake{selection: r.selection, FinishedBy: r.run}
	}
	r.at.Rewound = nil
}
