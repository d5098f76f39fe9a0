package replaycmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/kafka"
)

// formatVersion 1 had Next, and two counts that nothing needs any more.
const formatVersion = 2

// position is all that a job's replays and backfills have done. It is a stored format. They share it so that they
// exclude each other, and each sees all that the other has committed. It lives in the cursor topic because a group's
// offsets expire after a week without members, and the letters would then be replayed again.
type position struct {
	Version int `json:"version"`
	// Next is the first letter that no replay has taken. It goes by "topic:partition:topic id", so a recreated topic starts afresh.
	Next    map[string]int64 `json:"next"`
	Replays replays          `json:"replays,omitempty"`
	Again   *retake          `json:"again,omitempty"` // the latest replay with --again
	// Rewound holds the letters that were there at `cursor set --replay earliest`, until a replay has taken them all.
	Rewound   offsets   `json:"rewound,omitempty"`
	Backfills backfills `json:"backfills,omitempty"`
}

func newPosition() *position {
	return &position{Version: formatVersion, Next: map[string]int64{}, Backfills: backfills{}}
}

func parsePosition(stored []byte) (*position, error) {
	p := newPosition()
	if stored == nil {
		return p, nil
	}
	p.Version = 0
	err := json.Unmarshal(stored, p) // A later format may give other types to the fields, and the version is still read.
	switch {
	case p.Version > formatVersion:
		return nil, fmt.Errorf("the position of the replay is stored in format %d, by a later release of Sluice", p.Version)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	case p.Version < 1 || p.Next == nil || !p.Backfills.isWhole():
		return nil, errDamaged
	}
	p.Version = formatVersion
	p.Replays.restoreRules()
	return p, nil
}

var errDamaged = errors.New("the stored position of the replay is damaged")

func (p *position) bytes() []byte {
	stored, _ := json.Marshal(p)
	return stored
}

func partitionKey(e kafka.Extent) string { return fmt.Sprintf("%s:%d:", e.Topic, e.Partition) }

// next gives the first offset in an extent of dead letters that no replay has taken.
func (p *position) next(e kafka.Extent) int64 {
	next, prefix := e.Start, partitionKey(e)
	for key, offset := range p.Next {
		// Without topic ids, an offset past the end is all that shows a recreated topic.
		if id, ok := strings.CutPrefix(key, prefix); ok && e.MayBeOf(id) && (id == e.TopicID || offset <= e.End) {
			next = max(next, offset)
		}
	}
	return next
}

// moveTo says that all letters before the end of an extent are taken.
func (p *position) moveTo(e kafka.Extent) {
	prefix := partitionKey(e)
	maps.DeleteFunc(p.Next, func(key string, _ int64) bool { return strings.HasPrefix(key, prefix) })
	p.Next[prefix+e.TopicID] = e.End
}

// split gives the parts of the dead-letter topics that replays have taken, and those that wait for one.
func (p *position) split(letters []kafka.Extent) (taken, waiting []kafka.Extent) {
	for _, e := range letters {
		next := min(p.next(e), e.End)
		if e.Start < next {
			taken = append(taken, e.Between(e.Start, next))
		}
		if next < e.End {
			waiting = append(waiting, e.Between(next, e.End))
		}
	}
	return taken, waiting
}
