package sqlsource

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestATimeOnceSeenAheadOfEveryZoneIsHeldUntilItHasCome(t *testing.T) {
	hour := func(n time.Duration) time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(n * time.Hour) }
	var f future
	f.hold(hour(9000), hour(0))
	f.hold(hour(20), hour(0))
	assert.Equal(t, hour(16), f.latestDue(hour(1)))
	f.hold(hour(24), hour(6))
	assert.Equal(t, hour(20).Add(-time.Second), f.latestDue(hour(6)), "the first could now be a local time")
	assert.Equal(t, hour(21), f.latestDue(hour(21)), "the first has come, and the second has not")
	assert.Equal(t, hour(40), f.latestDue(hour(25)), "both have come")
}
