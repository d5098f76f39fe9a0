package replaycmd

import (
	"encoding/json"
	"fmt"
	"maps"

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

func (p position) next(e kafka.Extent) int64 { return max(p.Next[keyOf(e)], e.Start) }

func (p position) movedTo(e kafka.Extent, next int64, taken, skipped int) position {
	p.Next = maps.Clone(p.Next)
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
