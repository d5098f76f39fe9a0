package replaycmd

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// Every later release must read these.
const (
	format1 = `{"version":1,"next":{"etl.dead:2:00ff":40},"taken":30,"skipped":1}`
	format2 = `{"version":2,"next":{"etl.dead:2:00ff":40},"replays":[` +
		`{"added":["a","b"],"letters":{"etl.dead:00ff":{"2":[[5,30]]}},"times":[100,200]},` +
		`{"rule":"c","again":true,"since":7,"added":["c"],"removed":["a"],"letters":{"etl.dead:00ff":{"2":[[30,40]]}},"times":[150,300]}],` +
		`"again":{"rule":"c","since":7,"letters":{"etl.dead:00ff":{"2":[[5,50]]}},"done":{}},"rewound":{"etl.dead:00ff":{"2":[[5,50]]}},` +
		`"backfills":{"c":{"from":"earliest","to":"latest","range":{"in:00aa":{"0":[[0,9]]}},"done":{"in:00aa":{"0":[[0,4]]}},"times":{"in:00aa":[100,104]}}}}`
)

var (
	deadExtent   = kafka.Extent{Topic: "etl.dead", TopicID: "00ff", Partition: 2, Start: 5, End: 50}
	sourceExtent = kafka.Extent{Topic: "in", TopicID: "00aa", End: 9}
)

func TestAPositionOfFormat1Opens(t *testing.T) {
	at, err := parsePosition([]byte(format1))
	require.NoError(t, err)
	require.EqualValues(t, 40, at.next(deadExtent))
	recreated := deadExtent
	recreated.TopicID = "00ee"
	require.EqualValues(t, 5, at.next(recreated))
}

func TestAPositionOfFormat2OpensWhole(t *testing.T) {
	at := newPosition()
	at.moveTo(deadExtent.Between(5, 40))
	at.Replays.open(manner{}, []string{"a", "b"})
	at.Replays.note(deadExtent.Between(5, 30), span{100, 200})
	at.Replays.open(manner{Rule: "c", Again: true, Since: 7}, []string{"b", "c"})
	at.Replays.note(deadExtent.Between(30, 40), span{150, 300})
	at.Again, at.Rewound = &retake{selection: selection{"c", 7}, Letters: offsets{}.add(deadExtent), Done: offsets{}}, offsets{}.add(deadExtent)
	c := at.Backfills.of("c")
	c.flags, c.Range = flags{"earliest", "latest"}, offsets{}.add(sourceExtent)
	c.note(sourceExtent.Between(0, 4), span{100, 104})
	require.Equal(t, format2, string(at.bytes()))

	read, err := parsePosition([]byte(format2))
	require.NoError(t, err)
	require.Equal(t, format2, string(read.bytes()))
	require.Equal(t, []string{"b", "c"}, read.Replays[1].rules)
}

func TestAPositionThatCannotBeReadIsRefused(t *testing.T) {
	for stored, why := range map[string]string{
		`{"version":3,"next":[]}`: "format 3", `{"version":2,"next":null}`: "damaged", `{"next":{}}`: "damaged", `{`: "damaged",
		`{"version":2,"backfills":{"c":null}}`: "damaged",
	} {
		_, err := parsePosition([]byte(stored))
		require.ErrorContains(t, err, why, stored)
	}
}

func TestThePositionStaysSmall(t *testing.T) {
	at, rules := newPosition(), make([]string, 1000)
	for i := range rules {
		rules[i] = fmt.Sprintf("rule-%04d", i)
	}
	for i := range int64(100) {
		at.Replays.open(manner{}, rules[i:])
		at.Replays.note(deadExtent.Between(5+i, 6+i), span{i, i + 1})
	}
	require.Less(t, len(at.bytes()), 24_000)
	all := []kafka.Extent{deadExtent.Between(0, 1000)}
	require.Equal(t, []span{{0, 69}}, at.Replays.unknown(rules[0], all), "what it has forgotten is not taken for nothing")
	require.Empty(t, at.Replays.unknown("new", all))
}

func TestABackfillDoesNotCoverALetterOfARecreatedTopic(t *testing.T) {
	all := backfills{}
	all.of("c").note(sourceExtent, span{100, 109})
	require.Equal(t, []string{"c"}, all.covering(&record.Entry{Topic: "in", Offset: 3, Timestamp: time.UnixMilli(103)}))
	require.Empty(t, all.covering(&record.Entry{Topic: "in", Offset: 3, Timestamp: time.UnixMilli(500)}))
}
