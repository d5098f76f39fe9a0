package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

func version(t *testing.T, number int64, id, table string) Version {
	return Version{Stamp{Number: number, ID: id, At: time.Unix(0, 0).UTC(), LastStart: number}, Set{}.Next(rowsOf(t, table))}
}

func TestTheStoredFormats(t *testing.T) {
	v := version(t, 2, "X", "a1")
	v.Set = v.Next(rowsOf(t, "b!"))
	stored := []Entry{
		{Key: "version/2/X", Value: []byte(`{"version":1,"number":2,"id":"X","at":"1970-01-01T00:00:00Z","last_start":2,"rules_version":"23d271acdbfe",` +
			`"set":{"rules":[{"id":"a","transform":"'a1'","priority":0,"stop":false,"enabled":true}],` +
			`"held":[{"rows":{"a":"","b":"3f86fb7b66574ea2"},"broken":["b"],"withdrawn":["a"],` +
			`"faults":[{"rule":"b","column":"transform","source":"'b!' +","position":7,"kind":"rule","cause":"the expression ends too soon"}]}]}}`)},
		{Key: "start/2/Y", Value: []byte(`{"version":1,"number":2,"offsets":[{"topic":"in","topic_id":"07000000000000000000000000000000","partition":3,"offset":40}]}`)},
	}
	at := record.Positions{{Topic: "in", Index: 3}: {Offset: 40, LeaderEpoch: -1, TopicID: [16]byte{7}}}
	for i, written := range []Entry{v.Entry(), StartEntry(2, "Y", at)} {
		require.Equal(t, stored[i].Key+" "+string(stored[i].Value), written.Key+" "+string(written.Value))
	}
	require.Equal(t, Entry{Key: "size/shops", Value: []byte(`{"version":1,"rows":7}`)}, SizeEntry("shops", 7))
	var log Log
	log.Add(stored...)
	require.Equal(t, []Version{v}, log.Versions)
	require.Equal(t, at, log.starts[2])
}

func TestTheFirstSuccessorThatIsLoggedWins(t *testing.T) {
	var log Log
	log.Add(version(t, 1, "A", "a1").Entry(), version(t, 2, "B", "a2").Entry(), version(t, 2, "C", "a3").Entry())
	require.Equal(t, "a2", running(log.Head().Set))
}

func TestEachKindOfDamageIsSkipped(t *testing.T) {
	good := string(version(t, 2, "B", "a2").Entry().Value)
	for _, value := range []string{
		"", "x", "{}", "null", good[:len(good)/2], strings.Replace(good, `"version":1`, `"version":2`, 1), strings.Replace(good, "a2", "a3", 1),
		strings.Replace(good, `"set":`, `"set_gzip":"AAAA","x":`, 1), strings.Replace(good, `"set":{`, `"set":{"held":[{"rows":{"a":""},"faults":[null]}],`, 1),
	} {
		var log Log
		log.Add(version(t, 1, "A", "a1").Entry(), Entry{Key: "version/2/B", Value: []byte(value)}, Entry{Key: "start/1/B", Value: []byte("[")})
		require.Equal(t, "a1", running(log.Head().Set), value)
		require.Len(t, log.Damaged, 2, value)
	}
}

func TestAHistoryIsBounded(t *testing.T) {
	large := version(t, 0, "", "a1")
	large.Rules = slices.Repeat([]rules.Rule{{ID: "a", Filter: strings.Repeat("x", 1000)}}, 1000)
	for want, v := range map[int]Version{maxVersions: version(t, 0, "", "a1"), 15: large} {
		var log Log
		stored := map[string]Entry{}
		for v.Number = 1; v.Number <= int64(want+20); v.Number++ {
			v.ID, v.LastStart = fmt.Sprint(v.Number), v.Number
			entries := append(log.Expired(), v.Entry(), StartEntry(v.Number, "", nil))
			log.Add(entries...)
			for _, e := range entries {
				require.Less(t, len(e.Value), 1<<20)
				if stored[e.Key] = e; e.Value == nil {
					delete(stored, e.Key)
				}
			}
		}
		require.Len(t, log.Versions, want)
		require.Len(t, stored, 2*(want+1))
	}
}

func TestAFirstRunThatIsNotOnRecordIsNotGuessed(t *testing.T) {
	at := func(offset int64) record.Positions { return record.Positions{{Topic: "in"}: {Offset: offset}} }
	var log Log
	log.Add(
		version(t, 7, "A", "a1").Entry(), StartEntry(7, "A", at(70)),
		version(t, 8, "B", "a1 b1").Entry(), // The partition had no owner then.
		version(t, 9, "C", "a1 b1 c1").Entry(), StartEntry(9, "C", at(90)), StartEntry(9, "D", at(95)),
		version(t, 10, "D", "a1 b1 c1 d1").Entry(),
	)
	for rule, want := range map[string]int64{"a": 0, "b": 90, "c": 90, "d": 0, "z": 0} {
		first, known := log.FirstRun(rule, "in")
		require.Equal(t, want > 0, known, rule)
		require.Equal(t, want, first[record.Partition{Topic: "in"}].Offset, rule)
	}
}
