package history

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// starts holds, by the number of each version with which a rule began, where each partition first ran under it.
type starts map[int64]record.Positions

// storedStart is the value of a start's entry. It is a stored format.
type storedStart struct {
	Format  int            `json:"version"`
	Number  int64          `json:"number"`
	Offsets []storedOffset `json:"offsets"`
}

type storedOffset struct {
	Topic     string `json:"topic"`
	TopicID   string `json:"topic_id"` // in hexadecimal
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// StartEntry says that partitions run under the version with that number from these positions on, and that no earlier
// record of theirs has. The id must be new.
func StartEntry(number int64, id string, at record.Positions) Entry {
	stored := storedStart{Format: storedFormat, Number: number}
	for partition, position := range at {
		stored.Offsets = append(stored.Offsets, storedOffset{partition.Topic, hex.EncodeToString(position.TopicID[:]), partition.Index, position.Offset})
	}
	return Entry{Key: fmt.Sprintf("%s%d/%s", startKind, number, id), Value: marshal(stored)}
}

// add keeps what was logged first of each partition, and gives the number of the version.
func (s starts) add(value []byte) (int64, error) {
	var stored storedStart
	if err := unmarshal(value, &stored, &stored.Format); err != nil {
		return 0, err
	}
	at := record.Positions{}
	for _, o := range stored.Offsets {
		id, err := hex.DecodeString(o.TopicID)
		if err != nil || len(id) != len(record.Position{}.TopicID) || o.Offset < 0 {
			return 0, errors.New("it has been edited")
		}
		at[record.Partition{Topic: o.Topic, Index: o.Partition}] = record.Position{Offset: o.Offset, LeaderEpoch: -1, TopicID: [16]byte(id)}
	}
	maps.Copy(at, s[stored.Number])
	s[stored.Number] = at
	return stored.Number, nil
}

func (s starts) forgetBefore(number int64) {
	maps.DeleteFunc(s, func(n int64, _ record.Positions) bool { return n < number })
}

// LacksFirstStart says whether only the rules of the first version have run, and the log does not say from where.
func (l *Log) LacksFirstStart() bool { return l.Head().LastStart == 1 && l.starts[1] == nil }

// Unstarted gives those of a replica's positions that must be logged before it reads on under the version in force.
// The rules of the first version may have run before there was a history, so only a new job logs where they start.
func (l *Log) Unstarted(at record.Positions) record.Positions {
	number := l.Head().LastStart
	logged := l.starts[number]
	if number == 0 || l.LacksFirstStart() {
		return nil
	}
	unstarted := maps.Clone(at)
	maps.DeleteFunc(unstarted, func(partition record.Partition, at record.Position) bool {
		_, started := logged[partition]
		return started || at.Offset < 0
	})
	return unstarted
}

// FirstRun gives the positions in a topic's partitions at which the job first ran a rule. It leaves out each partition
// of which that is not on record, and gives false if that is so for all of them.
func (l *Log) FirstRun(ruleID, topic string) (record.Positions, bool) {
	index := slices.IndexFunc(l.Versions, func(v Version) bool {
		return slices.ContainsFunc(v.Rules, func(rule rules.Rule) bool {
			return rule.ID == ruleID && rule.Enabled && rules.MatchesTopic(rule.SourceTopic, topic)
		})
	})
	if index < 0 || !l.isBeginning(index) {
		return nil, false
	}
	first := record.Positions{}
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(l.starts))) {
		for partition, at := range l.starts[number] {
			if partition.Topic == topic && number >= l.Versions[index].Number {
				first[partition] = at
			}
		}
	}
	return first, len(first) > 0
}

// isBeginning says whether a rule that first appears in the version at that index cannot have run before its starts.
func (l *Log) isBeginning(index int) bool {
	number := l.Versions[index].Number
	if slices.ContainsFunc(l.Versions[index:], func(v Version) bool { return v.UnloggedFrom > 0 && v.UnloggedFrom <= number }) {
		return false
	}
	if number == 1 {
		return l.starts[1] != nil
	}
	return index > 0 && l.Versions[index-1].Number == number-1
}
