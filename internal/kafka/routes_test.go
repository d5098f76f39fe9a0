package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

var start = time.Unix(1_700_000_000, 0)

func isTemporary(err error) bool { return err.(*txn.Rejection).Temporary } //nolint:errorlint // it is never wrapped

func TestATopicIsRefusedByItsName(t *testing.T) {
	output := &Output{DeadLetterTopic: "clean.dead", AllowedTopics: []string{"clean.*", "in", "_*"}}
	for topic, kind := range map[string]string{
		"clean.web": "", "": "no_topic", "a b": "illegal_topic", "..": "illegal_topic", "clean.web\n": "illegal_topic",
		strings.Repeat("a", 250): "illegal_topic", "__consumer_offsets": "internal_topic", "sluice.cursors": "internal_topic",
		"in": "source_topic", "clean.dead": "topic_not_allowed", "cleanXweb": "topic_not_allowed",
	} {
		refused := output.CheckTopic(topic, false, func(topic string) bool { return topic == "in" })
		if kind == "" {
			require.Nil(t, refused, topic)
		} else {
			require.Equal(t, kind, refused.Kind, topic)
		}
	}
}

func TestATopicRefusesWhatItsBrokerWould(t *testing.T) {
	topic := limits{maxBytes: 1000, compacted: true, maxAge: time.Hour, maxLead: time.Minute}
	key := []byte{}
	require.Nil(t, topic.check(&record.Entry{Key: key, Value: make([]byte, 900), Timestamp: start}, start))
	require.Equal(t, "too_large", topic.check(&record.Entry{Key: key, Value: make([]byte, 901)}, start).Kind)
	require.Equal(t, "timestamp", (&limits{maxBytes: 1000}).check(&record.Entry{Timestamp: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, start).Kind)
	require.Equal(t, "no_key", topic.check(&record.Entry{}, start).Kind)
	require.Equal(t, "timestamp", topic.check(&record.Entry{Key: key, Timestamp: start.Add(2 * time.Minute)}, start).Kind)
	require.Equal(t, "timestamp", topic.check(&record.Entry{Key: key, Timestamp: start.Add(-2 * time.Hour)}, start).Kind)
}

func checkOne(rs routes, now time.Time) (known bool, err error) {
	results := []txn.Result{{Entry: record.Entry{Topic: "out"}, Output: (*Output)(nil)}}
	unknown := rs.check(results, now)
	return len(unknown) == 0, results[0].Err
}

func TestAMissingTopicIsLookedUpAgainAfterASecond(t *testing.T) {
	rs := routes{}
	rs.learn(route{topic: "out"}, limits{missing: true}, start)
	_, err := checkOne(rs, start)
	require.EqualError(t, err, "topic out does not exist")
	require.False(t, isTemporary(err))
	known, _ := checkOne(rs, start.Add(rejectFor))
	require.False(t, known)
}

func TestRecordsWaitAWhileForATopicThatHasVanished(t *testing.T) {
	rs, out := routes{}, route{topic: "out"}
	rs.learn(out, limits{maxBytes: 1000}, start)
	for waited, waits := range []bool{true, true, false} {
		now := start.Add(time.Duration(waited) * recreateGrace / 2)
		rs.learn(out, limits{missing: true}, now)
		_, err := checkOne(rs, now)
		require.Equal(t, waits, isTemporary(err))
	}
}

func TestADeniedTopicFailsNoRecord(t *testing.T) {
	rs := routes{}
	rs.learn(route{topic: "out"}, limits{denied: true}, start)
	_, err := checkOne(rs, start)
	require.True(t, isTemporary(err))
}

func TestTopicNamesFromDataTakeBoundedMemory(t *testing.T) {
	rs := routes{}
	for i := range 5 * maxRoutes {
		rs.trim()
		rs.learn(route{topic: fmt.Sprint(i)}, limits{missing: true}, start)
	}
	require.LessOrEqual(t, len(rs), maxRoutes+1)
	unknown := rs.check([]txn.Result{{Entry: record.Entry{Topic: strings.Repeat("a", 1<<20)}, Output: &Output{}}}, start)
	require.Less(t, len(slices.Collect(maps.Keys(unknown))[0].topic), record.MaxTopicLength)
}
