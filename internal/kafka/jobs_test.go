package kafka

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Were they to change, a job that has lost its position would take that for a first start.
func TestTheEntriesOfTheJobsTopicKeepTheirFormat(t *testing.T) {
	assert.Equal(t, "group/etl/started/events", startedKey(groupJob("etl", "c1", "c1"), "events"))
	assert.Equal(t, "group/a%2Fb%40c@c1/started/events", startedKey(groupJob("a/b@c", "c1", "c2"), "events"))
	assert.Equal(t, "cursor/orders/started/sluice.cursors", startedKey(cursorJob("orders"), DefaultCursorTopic))
	for stored, entry := range map[string]started{
		`{"version":1,"topic_id":"ab000000000000000000000000000001"}`: startedIn([16]byte{0: 0xab, 15: 1}),
		`{"version":1,"transactional_id":"etl"}`:                      {Version: startedVersion, TransactionalID: "etl"},
	} {
		written, err := json.Marshal(entry)
		require.NoError(t, err)
		assert.Equal(t, stored, string(written))
		assert.Equal(t, entry, parseStarted([]byte(stored)))
	}
}

func TestOnlyAnotherKnownIDProvesThatATopicWasRecreated(t *testing.T) {
	id, other, unknown := [16]byte{1}, [16]byte{2}, [16]byte{}
	assert.False(t, startedIn(id).mayBeOf(other))
	assert.True(t, startedIn(id).mayBeOf(id))
	assert.True(t, startedIn(id).mayBeOf(unknown))
	assert.True(t, startedIn(unknown).mayBeOf(id))
	for _, stored := range []string{`{"version":2,"topic_id":"02000000000000000000000000000000"}`, "damaged"} {
		assert.True(t, parseStarted([]byte(stored)).mayBeOf(id), stored)
	}
}

// Replicas of two releases share a group during an upgrade.
func TestABadgeKeepsItsFormat(t *testing.T) {
	worn, ok := parseBadge([]byte(`{"transactional_id":"etl","since":5,"failed_at":7}`))
	require.True(t, ok)
	assert.Equal(t, badge{TransactionalID: "etl", Since: 5, FailedAt: 7}, worn)
	_, ok = parseBadge(nil)
	assert.False(t, ok)
}
