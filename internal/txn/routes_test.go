package txn

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

func TestATopicIsRefusedByItsName(t *testing.T) {
	output := &Output{DeadLetterTopic: "clean.dead", AllowedTopics: []string{"clean.*", "in", "_*"}}
	for topic, kind := range map[string]string{
		"clean.web": "", "": "no_topic", "a b": "illegal_topic", "..": "illegal_topic", "clean.web\n": "illegal_topic",
		strings.Repeat("a", 250): "illegal_topic", "__consumer_offsets": "internal_topic", "sluice.cursors": "internal_topic",
		"in": "source_topic", "clean.dead": "topic_not_allowed", "cleanXweb": "topic_not_allowed",
	} {
		refused := route{output: output, topic: topic}.check(noFeed{}.Reads)
		if kind == "" {
			require.Nil(t, refused, topic)
		} else {
			require.Equal(t, kind, refused.kind, topic)
		}
	}
}

func TestATopicRefusesWhatItsBrokerWould(t *testing.T) {
	topic := Topic{MaxBytes: 1000, Compacted: true, MaxAge: time.Hour, MaxLead: time.Minute}
	key := []byte{}
	require.Nil(t, topic.check(&record.Entry{Key: key, Value: make([]byte, 900), Timestamp: start}, start))
	require.Equal(t, "too_large", topic.check(&record.Entry{Key: key, Value: make([]byte, 901)}, start).kind)
	require.Equal(t, "timestamp", (&Topic{MaxBytes: 1000}).check(&record.Entry{Timestamp: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, start).kind)
	require.Equal(t, "no_key", topic.check(&record.Entry{}, start).kind)
	require.Equal(t, "timestamp", topic.check(&record.Entry{Key: key, Timestamp: start.Add(2 * time.Minute)}, start).kind)
	require.Equal(t, "timestamp", topic.check(&record.Entry{Key: key, Timestamp: start.Add(-2 * time.Hour)}, start).kind)
}

func vetOne(rs routes, now time.Time) (known bool, err error) {
	results := []Result{{Record: record.Entry{Topic: "out"}}}
	unknown := rs.vet(results, now)
	return len(unknown) == 0, results[0].Err
}

func TestAMissingTopicIsLookedUpAgainAfterASecond(t *testing.T) {
	rs := routes{}
	rs.learn(route{topic: "out"}, Topic{Missing: true}, start)
	_, err := vetOne(rs, start)
	require.EqualError(t, err, "topic out does not exist")
	require.False(t, passes(err))
	known, _ := vetOne(rs, start.Add(refusalLife))
	require.False(t, known)
}

func TestRecordsWaitAWhileForATopicThatHasVanished(t *testing.T) {
	rs, out := routes{}, route{topic: "out"}
	rs.learn(out, Topic{MaxBytes: 1000}, start)
	for waited, waits := range []bool{true, true, false} {
		now := start.Add(time.Duration(waited) * recreateGrace / 2)
		rs.learn(out, Topic{Missing: true}, now)
		_, err := vetOne(rs, now)
		require.Equal(t, waits, passes(err))
	}
}

func TestADeniedTopicFailsNoRecord(t *testing.T) {
	rs := routes{}
	rs.learn(route{topic: "out"}, Topic{Denied: true}, start)
	_, err := vetOne(rs, start)
	require.True(t, passes(err))
}

func TestTopicNamesFromDataTakeBoundedMemory(t *testing.T) {
	rs := routes{}
	for i := range 5 * maxRoutes {
		rs.trim()
		rs.learn(route{topic: fmt.Sprint(i)}, Topic{Missing: true}, start)
	}
	require.LessOrEqual(t, len(rs), maxRoutes+1)
	require.Less(t, len(routeOf(&Result{Record: record.Entry{Topic: strings.Repeat("a", 1<<20)}}).topic), maxTopicLength)
}
