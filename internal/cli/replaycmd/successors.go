package replaycmd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// successors is the work of reading on after the letters' records, to learn which of their results a later record
// replaces. Its memory grows with the letters, and not with what follows them.
type successors struct {
	partitions map[record.Partition]*sequel
	targets    map[string]bool

	rulesNameTargets bool            // Nothing after the rules can change a result's target.
	elsewhere        map[string]bool // the rules that write to none of the targets
}

// sequel is what follows the letters of one source partition.
type sequel struct {
	read     kafka.Extent          // from the first letter's record, or what is left after it, to the job's offset
	wanted   map[wanted]bool       // the letters' results
	last     map[slotID]giver      // of each slot that is wanted
	present  map[int64]recordID    // what the partition holds at the offset of each letter
	waiting  map[int64]record.Owed // by the letters that no replay has taken, under their records' offsets
	failedAt map[int64]int64       // the times of those letters
	unknown  giver                 // the last record that passed in the job and fails now
}

// slotID is a hash, since a key may be large.
type slotID [16]byte

func slotIDOf(slot txn.Slot) slotID {
	sum := sha256.Sum256([]byte(slot.Target + "\x00" + slot.Key))
	return slotID(sum[:])
}

type wanted struct {
	from   recordID
	slot   slotID
	rule   string
	ownKey bool // It has the key of its record.
}

func wantedOf(r *txn.Result, slot txn.Slot) wanted {
	return wanted{idOf(r.Original), slotIDOf(slot), r.Rule, bytes.Equal(r.Entry.Key, r.Original.Key)}
}

// giver is a rule's work on the record at an offset.
type giver struct {
	offset int64
	rule   string
}

var nobody = giver{offset: -1}

// supersedes is true of a later rule on the same record too. The results of one rule on one record keep their order.
func (g giver) supersedes(offset int64, rule string) bool {
	return g.offset > offset || g.offset == offset && g.rule != rule
}

func newSuccessors() *successors {
	return &successors{partitions: map[record.Partition]*sequel{}, targets: map[string]bool{}}
}

// want notes a result of a letter.
func (s *successors) want(r *txn.Result, slot txn.Slot) (superseded bool, _ error) {
	w := wantedOf(r, slot)
	q := s.partitions[w.from.partition]
	if q == nil {
		q = &sequel{wanted: map[wanted]bool{}, last: map[slotID]giver{}, present: map[int64]recordID{}, waiting: map[int64]record.Owed{}, failedAt: map[int64]int64{}, unknown: nobody}
		s.partitions[w.from.partition] = q
	}
	q.wanted[w], q.last[w.slot], q.present[w.from.offset], s.targets[slot.Target] = true, nobody, recordID{}, true
	return false, nil
}

func (s *successors) noteWaiting(l letter) {
	if q := s.partitions[record.PartitionOf(l.Original)]; q != nil {
		if earlier, found := q.waiting[l.Original.Offset]; found {
			l.Owed = union(earlier, l.Owed)
		}
		q.waiting[l.Original.Offset] = l.Owed
		q.failedAt[l.Original.Offset] = max(q.failedAt[l.Original.Offset], l.entry.Timestamp.UnixMilli())
	}
}

// limitTo takes what the job has passed in each source partition.
func (s *successors) limitTo(passed []kafka.Extent) {
	for _, e := range passed {
		if q := s.partitions[e.Of()]; q != nil {
			first := e.End
			for offset := range q.present {
				first = min(first, offset)
			}
			q.read = e.Between(max(e.Start, first), e.End)
		}
	}
}

func (s *successors) begin(_ context.Context, _ *position, rules inForce) (todo []kafka.Extent, _ error) {
	s.elsewhere = map[string]bool{}
	for _, rule := range rules.rules {
		s.elsewhere[rule.ID] = s.rulesNameTargets && !strings.Contains(rule.TargetTopic, "{{") && !s.targets[rule.TargetTopic]
	}
	for _, q := range s.partitions {
		if length(q.read) > 0 {
			todo = append(todo, q.read)
		}
	}
	return todo, nil
}

func (s *successors) take(e *record.Entry, in kafka.Extent) item {
	q := s.partitions[in.Of()]
	if _, hasLetter := q.present[e.Offset]; hasLetter {
		q.present[e.Offset] = idOf(e)
	}
	return item{original: e}
}

func (*successors) advance(kafka.Extent, span) {}
func (*successors) finish()                    {}

// observe takes the results of the later records, in order. One that the sink rejects now counts too: it took it from
// the job, or else the result is owed by a letter that will come after these.
func (s *successors) observe(ctx context.Context, results []txn.Result, session txn.Session, slots txn.Overwriter) error {
	var given []txn.Result
	for i := range results {
		if r := &results[i]; r.Err != nil {
			s.noteFailure(r)
			r.Err = nil
		} else if s.targets[r.Entry.Topic] {
			given = append(given, *r)
		}
	}
	if err := session.Check(ctx, given); err != nil {
		return err
	}
	for i := range given {
		r := &given[i]
		slot, overwrites, err := slots.SlotOf(r)
		if err != nil {
			return err
		}
		q, id := s.partitions[record.PartitionOf(r.Original)], slotIDOf(slot)
		if last, isWanted := q.last[id]; overwrites && isWanted && r.Original.Offset >= last.offset {
			q.last[id] = giver{r.Original.Offset, r.Rule}
		}
	}
	return nil
}

// noteFailure takes a later record that fails now. If a letter still owes its results, they will come after these
// letters'. Otherwise they have been written, and nothing says under which keys.
func (s *successors) noteFailure(r *txn.Result) {
	q := s.partitions[record.PartitionOf(r.Original)]
	owed, hasLetter := q.waiting[r.Original.Offset]
	written := func(rule string) bool { return !s.elsewhere[rule] && (!hasLetter || !owed.Includes(rule)) }
	unknown := !hasLetter || owed.IsList() && !owed.Includes(r.Rule)
	if r.Owner != nil {
		unknown = slices.ContainsFunc(slices.Collect(r.Owner.Withheld()), written)
	}
	if unknown && r.Original.Offset > q.unknown.offset {
		q.unknown = giver{r.Original.Offset, r.Rule}
	}
}

// checkKnown fails unless each result is superseded, or is sure to be the last for its slot. LastRemoved gives the last
// offset in an extent that compaction has emptied, or -1.
func (s *successors) checkKnown(lastRemoved func(kafka.Extent) (int64, error)) error {
	doubted, newest, why := map[recordID]bool{}, int64(-1), ""
	for _, q := range s.partitions {
		removed := sync.OnceValues(func() (int64, error) { return lastRemoved(q.read) })
		for w := range q.wanted {
			doubt, err := q.doubt(w, removed)
			if err != nil {
				return err
			}
			if doubt == "" {
				continue
			}
			doubted[w.from] = true
			if failedAt := q.failedAt[w.from.offset]; failedAt > newest {
				newest, why = failedAt, fmt.Sprintf("%s:%d, %s", w.from.partition, w.from.offset, doubt)
			}
		}
	}
	if len(doubted) == 0 {
		return nil
	}
	since := "--since " + timeText(newest+1)
	if newest == 0 { // An earlier replay has taken them, so their times are not at hand.
		since = "--since"
	}
	return fmt.Errorf("for %s it cannot tell whether a later record has the same key. For %s. "+
		"Pass over them with %s or with --rule, or discard all letters with `sluice cursor set --replay CONFIG latest`",
		cmdutil.Count(len(doubted), "letter"), why, since)
}

// doubt says why a later record that could not be seen may have given a result's slot, or gives "".
func (q *sequel) doubt(w wanted, lastRemoved func() (int64, error)) (string, error) {
	switch offset := w.from.offset; {
	case q.last[w.slot].offset > offset:
		return "", nil
	case q.read.Topic != "" && offset >= q.read.End:
		return "the job's offset lies before it, so the topic was recreated or the job was moved back", nil
	case q.present[offset] != w.from:
		return "the topic no longer holds that record, so later ones may be gone too, by retention, by compaction or with the topic", nil
	case q.last[w.slot].supersedes(offset, w.rule):
		return "", nil
	case q.unknown.offset > offset:
		return fmt.Sprintf("the record at offset %d fails now on rule %q and has no letter, so the keys that it gave are not known", q.unknown.offset, q.unknown.rule), nil
	case w.ownKey: // Compaction takes the older records of a key first, so all later ones with this key are there.
		return "", nil
	}
	removed, err := lastRemoved()
	if err != nil || removed < w.from.offset {
		return "", err
	}
	return fmt.Sprintf("compaction has removed later records, up to offset %d, and the result has another key than its record", removed), nil
}

// supersede says whether a later record gives the slot of a letter's result.
func (s *successors) supersede(r *txn.Result, slot txn.Slot) (bool, error) {
	w := wantedOf(r, slot)
	if q := s.partitions[w.from.partition]; q != nil && q.wanted[w] {
		return q.last[w.slot].supersedes(w.from.offset, w.rule), nil
	}
	return false, errors.New("a letter gives another key than it did a moment ago, so the rules or tables have changed: replay again")
}
