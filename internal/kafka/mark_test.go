package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Were it to change, every group would take its offsets for those of an earlier topic, and read from the start.
func TestTheMarkBesideAnOffsetKeepsItsFormat(t *testing.T) {
	meta := metadata{cluster: "c1", topics: map[string]topicMetadata{"events": {id: [16]byte{0: 0xab, 15: 1}}}}
	require.Equal(t, "sluice c1 ab000000000000000000000000000001", mark(meta, "events"))
}
