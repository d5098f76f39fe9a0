package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Were it to change, every group would take its offsets for those of an earlier topic, and read from the start.
func TestTheMarkBesideAnOffsetKeepsItsFormat(t *testing.T) {
	const stored = "sluice c1 ab000000000000000000000000000001"
	id := [16]byte{0: 0xab, 15: 1}
	require.Equal(t, stored, mark("c1", id))
	read, ok := markedTopic(stored, "c1")
	require.True(t, ok)
	require.Equal(t, id, read)
	for _, foreign := range []string{"", "checkpoint 7", "sluice c2 ab000000000000000000000000000001"} {
		_, ok := markedTopic(foreign, "c1")
		require.False(t, ok, foreign)
	}
}
