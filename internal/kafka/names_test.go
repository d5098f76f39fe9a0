package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A new release fences the replicas of the one before only under these same names.
func TestTheNamesThatFenceNeverChange(t *testing.T) {
	assert.Equal(t, "/sluice/etl%2Feu/pod-0", IDSuffix("etl/eu", "pod-0"))
	assert.Equal(t, "sluice.cursors.orders", Cursor{Topic: DefaultCursorTopic, Key: "orders"}.Group())
}
