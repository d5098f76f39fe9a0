package replaycmd

import (
	"slices"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// replayedRecords finds the records that have had a rule's results from a replay, and that a backfill must skip.
//
// A replay that takes a letter while an owed rule runs either writes that rule's results, or leaves another letter that
// owes them. So the last of a record's letters that owes the rule decides: the results were written if that letter has
// been taken, and the rule ran then.
type replayedRecords struct {
	at      *position
	rule    string
	among   map[record.Partition]spans
	offsets map[record.Partition]map[int64]bool // Most records have no letter, and so need no hash.
	last    map[recordID]taking
}

type taking struct {
	index int // among the replays; past their end for a letter that waits
	ran   bool
}

func newReplayedRecords(at *position, rule string, among []kafka.Extent) *replayedRecords {
	r := &replayedRecords{at: at, rule: rule, among: map[record.Partition]spans{}, offsets: map[record.Partition]map[int64]bool{}, last: map[recordID]taking{}}
	for _, e := range among {
		r.among[e.Of()], r.offsets[e.Of()] = r.among[e.Of()].with(span{e.Start, e.End}), map[int64]bool{}
	}
	return r
}

func (r *replayedRecords) mayHaveAny() bool {
	return len(r.among) > 0 && slices.ContainsFunc(r.at.Replays, func(one replayed) bool { return one.ran(r.rule) })
}

// see takes the job's letters in any order.
func (r *replayedRecords) see(l letter) {
	from := record.PartitionOf(l.Original)
	if !l.Owed.Includes(r.rule) || !r.among[from].has(l.Original.Offset) {
		return
	}
	this := taking{index: len(r.at.Replays)}
	if l.entry.Offset < r.at.next(l.in) {
		this.index, this.ran = r.at.Replays.lastToTake(l, r.rule)
	}
	id := idOf(l.Original)
	if last, found := r.last[id]; !found || this.index > last.index {
		r.last[id], r.offsets[from][id.offset] = this, true
	}
}

func (r *replayedRecords) has(e *record.Entry) bool {
	return r.offsets[record.PartitionOf(e)][e.Offset] && r.last[idOf(e)].ran
}
