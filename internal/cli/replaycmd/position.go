package replaycmd

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/kafka"
)

const formatVersion = 1

// position is how far a job's dead letters have been replayed. It is a stored format. It lives in the cursor topic
// because a group's offsets expire after a week without members, and the letters would then be replayed again.
type position struct {
	Version int              `json:"version"`
	Next    map[string]int64 `json:"next"`    // by "topic:partition:topic id", so a recreated topic starts afresh
	Taken   int64            `json:"taken"`   // letters, over all replays
	Skipped int64            `json:"skipped"` // records that were not this job's dead letters
}

func parsePosition(stored []byte) (position, error) {
	p := position{Version: formatVersion, Next: map[string]int64{}}
	if stored == nil {
		return p, nil
	}
	if err := json.Unmarshal(stored, &p); err != nil {
		return p, fmt.Errorf("the stored position of the replay is damaged: %w", err)
	}
	if p.Version != formatVersion {
		return p, fmt.Errorf("the position of the replay is stored in format %d, by a later release of Sluice", p.Version)
	}
	return p, nil
}

func (p position) bytes() []byte {
	stored, _ := json.Marshal(p)
	return stored
}

func keyOf(e kafka.Extent) string { return fmt.Sprintf("%s:%d:%s", e.Topic, e.Partition, e.TopicID) }

// topicIDIn gives the topic id in a key, and false if the key is of another partition than e.
func topicIDIn(key string, e kafka.Extent) (string, bool) {
	return strings.CutPrefix(key, fmt.Sprintf("%s:%d:", e.Topic, e.Partition))
}

func (p position) next(e kafka.Extent) int64 {
	// A broker that is too old to know topic ids gives zeros, which do not tell one topic from another.
	next, unknown := max(p.Next[keyOf(e)], e.Start), strings.Repeat("0", len(e.TopicID))
	for key, offset := range p.Next {
		if id, ok := topicIDIn(key, e); ok && (id == unknown || e.TopicID == unknown) && offset <= e.End {
			next = max(next, offset)
		}
	}
	return next
}

func (p position) movedTo(e kafka.Extent, next int64, taken, skipped int) position {
	p.Next = maps.Clone(p.Next)
	maps.DeleteFunc(p.Next, func(key string, _ int64) bool {
		_, superseded := topicIDIn(key, e)
		return superseded
	})
	p.Next[keyOf(e)] = next
	p.Taken += int64(taken)
	p.Skipped += int64(skipped)
	return p
}

// left counts offsets, some of which are transaction markers.
func (p position) left(extents []kafka.Extent) (offsets int64) {
	for _, e := range extents {
		offsets += max(0, e.End-p.next(e))
	}
	return offsets
}
