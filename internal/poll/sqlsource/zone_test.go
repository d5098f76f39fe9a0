package sqlsource

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// polledZone is a zone with a simulated clock.
type polledZone struct {
	zone
	now time.Time
}

// poll lets some time pass, and then shows the zone new rows whose stamps are so far ahead of UTC. It gives the offset.
func (z *polledZone) poll(after time.Duration, ahead ...time.Duration) time.Duration {
	from := z.now
	z.now = z.now.Add(after)
	var stamps []time.Time
	for _, d := range ahead {
		stamps = append(stamps, z.now.Add(d))
	}
	z.learn(stamps, from, z.now)
	return z.offset
}

func shownZone(offset time.Duration) *polledZone {
	return &polledZone{zone{offset: offset, shown: true}, time.Date(2026, 3, 8, 7, 0, 0, 0, time.UTC)}
}

func TestAWritersSummerTimeIsFollowedOnceNoRowContradictsIt(t *testing.T) {
	const winter, summer = -5 * time.Hour, -4 * time.Hour
	z := shownZone(winter)
	for range 10 {
		assert.Equal(t, winter, z.poll(4*time.Minute, summer))
		assert.Equal(t, winter, z.poll(4*time.Minute, summer))
		assert.Equal(t, winter, z.poll(4*time.Minute, winter, summer))
	}
	for range 3 {
		assert.Equal(t, winter, z.poll(4*time.Minute, summer))
	}
	assert.Equal(t, summer, z.poll(4*time.Minute, summer))
}

func TestTheDatabasesSummerTimeIsFollowedOnlyByAColumnInItsZone(t *testing.T) {
	for offset, want := range map[time.Duration]time.Duration{time.Hour: 2 * time.Hour, 0: 0} {
		z := zone{offset: offset, shown: true, presumed: time.Hour}
		z.presume(2 * time.Hour)
		assert.Equal(t, want, z.offset)
	}
}

func TestABackdatedRowDelaysNoRowInTheUsualZone(t *testing.T) {
	z := shownZone(0)
	assert.Equal(t, -3*time.Hour, z.poll(time.Second, -3*time.Hour))
	assert.Zero(t, z.poll(time.Second, 0))
}

func TestRarePollsLearnTheZoneFromTheirNewestRows(t *testing.T) {
	const east = -7 * time.Hour
	z := shownZone(0)
	assert.Equal(t, east, z.poll(time.Hour, east-55*time.Minute, east-30*time.Minute, east-2*time.Minute, east+2*time.Hour))
}
