package record

import (
	"fmt"
	"strings"
)

// Partition is a sequence of entries whose order is kept. The zero value stands for the rows of a poll.
type Partition struct {
	Topic string
	Index int32
}

// PartitionOf gives the partition that an entry was read from.
func PartitionOf(e *Entry) Partition { return Partition{e.Topic, e.Partition} }

func (p Partition) String() string {
	if p.Topic == "" {
		return "the poll"
	}
	return fmt.Sprintf("%s:%d", p.Topic, p.Index)
}

// Position is where reading a partition goes on. A topic's partition has an offset, and a poll has a cursor.
type Position struct {
	Offset      int64    // of the next entry to read
	LeaderEpoch int32    // of the last entry read, by which a broker notices a truncated log
	TopicID     [16]byte // tells the topic from a later one of the same name
	Cursor      []byte   // of the last row read, as it is stored
}

// Positions holds the position of each of some partitions.
type Positions map[Partition]Position

// Place says where an entry was read, for the log.
func Place(e *Entry) string {
	if e.Topic == "" {
		return "a record"
	}
	return fmt.Sprintf("%s:%d:%d", e.Topic, e.Partition, e.Offset)
}

// MaxTopicLength is that of the longest name that Kafka allows.
const MaxTopicLength = 249

// IsTopicCharacter says whether Kafka allows a character in a topic's name.
func IsTopicCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
}

// LegalTopic says whether Kafka allows a topic of this name.
func LegalTopic(name string) bool {
	return len(name) <= MaxTopicLength && name != "" && name != "." && name != ".." &&
		!strings.ContainsFunc(name, func(r rune) bool { return !IsTopicCharacter(r) })
}
