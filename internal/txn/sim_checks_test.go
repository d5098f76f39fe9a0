package txn

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/record"
)

// checkCommitted holds the broker's log against the promise, at every commit.
func (s *simulation) checkCommitted() {
	for _, partition := range s.partitions {
		position, got := s.broker.positions[partition], s.firstAppearances(partition)
		passed := position
		if s.atLeastOnce && len(got) > 0 { // Results may be ahead of the position, but only by whole records.
			passed = max(passed, got[len(got)-1].index+1)
		}
		if want := s.due(partition, passed); !slices.Equal(want, got) {
			s.failf("%s is committed up to %d\nwant %v\ngot  %v", partition, position, want, got)
		}
		if s.stock && s.hasRecord(partition, s.delivered[partition], position) {
			s.failf("%s is committed up to %d, but the stock output has it only up to %d", partition, position, s.delivered[partition])
		}
	}
}

// firstAppearances gives what is committed of a partition, and fails on a copy that the variant does not allow.
// At least once, a fault must explain each copy: only one may come from a session that nothing has disturbed.
func (s *simulation) firstAppearances(partition record.Partition) (got []outcome) {
	unexplained := map[outcome]int{}
	for _, write := range s.broker.log {
		if !write.committed || write.from != partition {
			continue
		}
		copies, seen := unexplained[write.outcome]
		if !seen {
			got = append(got, write.outcome)
		}
		if !s.atLeastOnce || !write.by.disturbed {
			copies++
		}
		if copies > 1 {
			s.failf("%s has doubled %s of %s", write.by.name, write.outcome, partition)
		}
		unexplained[write.outcome] = copies
	}
	return got
}

// hasRecord says whether there is more than gaps from one index up to another.
func (s *simulation) hasRecord(partition record.Partition, from, to int) bool {
	return from < to && slices.ContainsFunc(s.records[partition][from:to], func(r simRecord) bool { return r.fate != gap })
}

func (s *simSession) checkWritable(r Result) {
	switch {
	case r.Err != nil || r.Entry.Topic == missingTopic:
		s.failf("%s writes %s, which has failed", s.name, outcomeOf(r))
	case r.DeadLetter && r.Output.CheckDeadLetters() != nil:
		s.failf("%s writes %s for an output that has no place for it", s.name, outcomeOf(r))
	case indexOf(r.Original) >= s.acked[record.PartitionOf(r.Original)]:
		s.failf("%s writes %s, which was not acked in this attempt", s.name, outcomeOf(r))
	}
}

// checkStockOrder fails if a batch reaches the stock output before an earlier record of its partition is acked.
func (s *simSession) checkStockOrder(b *Batch) {
	if acked := s.acked[b.Partition]; s.hasRecord(b.Partition, acked, indexOf(b.Entries[0])) {
		s.failf("%s: %s has reached the stock output, which has acked only up to %d", s.name, describe(b), acked)
	}
}

// checkRoom fails if a read begins while the window is full, or asks for too much.
func (s *simSession) checkRoom(limit int) {
	limits := s.replica.conf.Limits
	if buffered := s.buffered(); buffered >= limits.MaxBufferedBytes || limit > limits.MaxBatchRecords {
		s.failf("%s reads %d records while it holds %d bytes, with %+v", s.name, limit, buffered, limits)
	}
}

// buffered gives the bytes of the records that are in the pipeline or in the sink. The coordinator holds at least those.
func (s *simSession) buffered() int {
	bytes := entriesCost(slices.Collect(maps.Keys(s.held)))
	for _, b := range s.replica.pipeline {
		b.attempt.mu.Lock()
		if sessionOf(b) == s && b.state != discarded {
			bytes += entriesCost(b.Entries)
		}
		b.attempt.mu.Unlock()
	}
	return bytes
}
