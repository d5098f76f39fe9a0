package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// letter is one of the job's dead letters, with its place.
type letter struct {
	record.DeadLetter
	entry *record.Entry
	in    kafka.Extent
}

func (l letter) isSince(millis int64) bool {
	return millis == 0 || l.entry.Timestamp.UnixMilli() >= millis
}

// recordID tells one record from all others. Polled rows have no offset, and a recreated topic repeats its offsets.
type recordID struct {
	partition    record.Partition
	offset, time int64
	key, value   uint64
}

var idSeed = maphash.MakeSeed()

func idOf(e *record.Entry) recordID {
	return recordID{record.PartitionOf(e), e.Offset, e.Timestamp.UnixMilli(), maphash.Bytes(idSeed, e.Key), maphash.Bytes(idSeed, e.Value)}
}

// owner is the job whose letters are meant.
type owner struct {
	name  string                  // as its dead letters give it
	reads func(topic string) bool // The topic is "" for a poll.
}

var errForeign = errors.New("it is no dead letter of this job")

// read gives errForeign for a record that is not the job's to take. Any other error says why its letter cannot be
// replayed now.
func (o owner) read(e *record.Entry, in kafka.Extent) (letter, error) {
	name := record.JobOfLetter(e)
	if name != "" && name != o.name { // Another job shares the topic.
		return letter{}, errForeign
	}
	read, err := record.ReadDeadLetter(e)
	switch {
	case name == "" && errors.Is(err, record.ErrNoDeadLetter):
		return letter{}, errForeign
	case err != nil:
		return letter{}, err
	case o.reads(read.Original.Topic):
		read.Owed = read.ToReplay()
		return letter{read, e, in}, nil
	case name == "":
		return letter{}, errForeign
	}
	return letter{}, fmt.Errorf("it is from topic %q, which the config does not read", read.Original.Topic)
}

// letterExtents gives what the dead-letter topics hold now.
func (s *setup) letterExtents(ctx context.Context) (all []kafka.Extent, _ error) {
	for _, topic := range s.letterTopics() {
		extents, err := s.peeker.Extents(ctx, topic)
		if err != nil {
			return nil, err
		}
		all = append(all, extents...)
	}
	return all, nil
}

// eachLetter shows visit the job's letters in some extents. What it keeps of one holds a whole fetch in memory.
func (s *setup) eachLetter(ctx context.Context, extents []kafka.Extent, visit func(letter)) error {
	for _, extent := range extents {
		for backlog := s.peeker.Backlog(extent); length(backlog.Left) > 0; {
			entries, _, err := backlog.Next(ctx)
			if err != nil {
				return err
			}
			for _, e := range entries {
				if l, err := s.read(e, extent); err == nil {
					visit(l)
				}
			}
			s.stall.moved()
		}
	}
	return nil
}
