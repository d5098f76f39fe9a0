package replaycmd

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/kafka"
)

// stored is format 1. Every later release must read it.
const stored = `{"version":1,"next":{"etl.dead:2:00ff":40},"taken":30,"skipped":1}`

func TestAStoredPositionOpensWhole(t *testing.T) {
	extent := kafka.Extent{Topic: "etl.dead", TopicID: "00ff", Partition: 2, Start: 5, End: 50}
	first, err := parsePosition(nil)
	require.NoError(t, err)
	require.Equal(t, stored, string(first.movedTo(extent, 40, 30, 1).bytes()))

	at, err := parsePosition([]byte(stored))
	require.NoError(t, err)
	require.EqualValues(t, 10, at.left([]kafka.Extent{extent}))
	extent.TopicID = "recreated"
	require.EqualValues(t, 45, at.left([]kafka.Extent{extent}))
}

func TestALaterFormatIsRefused(t *testing.T) {
	_, err := parsePosition([]byte(`{"version":2}`))
	require.ErrorContains(t, err, "format 2")
}
