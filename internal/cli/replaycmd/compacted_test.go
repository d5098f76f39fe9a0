package replaycmd_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

// newCompactedJob runs a rule that fails on each value over 100, and then mends it.
func newCompactedJob(t *testing.T, records ...string) *job {
	j := newJob(t)
	j.out = j.Topic("users", 1, "cleanup.policy=compact,delete")
	users := rule{"id": "users", "target_topic": j.Name + `.{{ key == "" ? "none" : "users" }}`}
	users["filter"] = `meta.kafka_tombstone_message || this <= 100 || fail("too large")`
	j.rules = []rule{users}
	j.feed(records...)
	j.run()
	delete(users, "filter")
	return j
}

func TestALaterRecordSupersedesALetter(t *testing.T) {
	j := newCompactedJob(t, "deleted=101", "changed=102", "twice=103", "last=1", "deleted=", "changed=2", "twice=104", "last=105")
	before := j.pairs(j.out)
	require.Contains(t, j.succeed("replay", "--dry-run"), "2 delivered, 0 dropped by a rule, 0 failed again, 0 kept, 3 superseded")
	require.Equal(t, before, j.pairs(j.out))

	require.Contains(t, j.succeed("replay"), "2 delivered, 0 dropped by a rule, 0 failed again, 0 kept, 3 superseded")
	require.Equal(t, append(before, "twice=104", "last=105"), j.pairs(j.out))
}

func TestALaterLetterThatStillFailsComesAfterAnEarlierOne(t *testing.T) {
	j := newCompactedJob(t, "k=101", "k=201")
	j.rules[0]["filter"] = `this < 200 || fail("too large")`
	require.Contains(t, j.succeed("replay"), "1 delivered, 0 dropped by a rule, 1 failed again")
	delete(j.rules[0], "filter")
	j.succeed("replay")
	require.Equal(t, []string{"k=101", "k=201"}, j.pairs(j.out))
}

func TestAnotherRulesResultSupersedesALetter(t *testing.T) {
	j := newJob(t)
	j.out = j.Topic("users", 1, "cleanup.policy=compact")
	j.rules = []rule{
		{"id": "a", "target_topic": j.out, "filter": "this > 0", "transform": "1 / (this - this)"},
		{"id": "b", "target_topic": j.out, "filter": "this < 0", "target_key": `"k" + string(-this)`, "transform": "tombstone()"},
	}
	j.feed("k1=1", "k2=2", "ban=-1")
	j.run()
	delete(j.rules[0], "transform")
	require.Contains(t, j.succeed("replay"), "1 superseded")
	require.Equal(t, []string{"k1=", "k2=2"}, j.pairs(j.out))
}

func TestAReplayRefusesWhereItCannotKnowTheLaterKeys(t *testing.T) {
	j := newCompactedJob(t, "gone=101", "gone=", "k=102", "k=7")
	before := j.pairs(j.out)

	j.after = []any{fields{"command": fields{"name": "cat"}}}
	require.Contains(t, j.fail("replay"), "(command) would act on them a second time")
	j.after = nil

	j.rules[0]["filter"] = `meta.kafka_tombstone_message || this != 7 || fail("no sevens")`
	require.Contains(t, j.fail("replay"), `the record at offset 3 fails now on rule "users"`)
	delete(j.rules[0], "filter")

	j.expire(j.in, 2)
	refusal := j.fail("replay")
	require.Contains(t, refusal, "For in:0:0, the topic no longer holds that record")
	require.Regexp(t, `--since 2\S+Z`, refusal)
	require.Equal(t, before, j.pairs(j.out))
	require.Len(t, j.Records(j.dead), 2)
}

func TestACompactedSourceIsTrustedOnlyForItsOwnKeys(t *testing.T) {
	j := newJob(t)
	j.in, j.out = j.Topic("changes", 1, "cleanup.policy=compact"), j.Topic("users", 1, "cleanup.policy=compact")
	users := rule{"id": "users", "target_topic": j.out, "filter": `this <= 100 || fail("too large")`}
	j.rules = []rule{users}
	j.feed("replaced=101", "k=102", "other=1", "replaced=2", "other=3", "end=4")
	j.run()
	j.cluster.Compact()
	require.Len(t, j.Records(j.in), 4)
	delete(users, "filter")

	users["target_key"] = `"user-" + key`
	require.Contains(t, j.fail("replay"), "compaction has removed later records, up to offset 2")
	delete(users, "target_key")
	require.Contains(t, j.succeed("replay"), "1 delivered, 0 dropped by a rule, 0 failed again, 0 kept, 1 superseded")
	require.Contains(t, j.pairs(j.out), "k=102")
}

func TestAReplayCommitsNothingOnceTheJobHasMovedOn(t *testing.T) {
	j := newCompactedJob(t, "k=101")
	j.feed("k=")
	var passes atomic.Int64
	lookup := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		const writing = 4 // It follows the pass that meets the compacted topic, the rehearsal, and the reading on.
		if passes.Add(1) == writing {
			assert.NoError(t, j.Admin.CommitAllOffsets(t.Context(), j.Name, kadm.Offsets{j.in: {0: {Topic: j.in, At: 2, LeaderEpoch: -1}}}))
		}
	}))
	defer lookup.Close()
	j.after = []any{fields{"branch": fields{"processors": []any{fields{"http": fields{"url": lookup.URL, "verb": "GET"}}}}}}
	require.Contains(t, j.fail("replay"), "the job has started meanwhile")
	require.Empty(t, j.Records(j.out))
	require.Contains(t, j.succeed("replay"), "1 superseded")
}
