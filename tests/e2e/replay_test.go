//go:build real

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

func (j *job) replay(flags ...string) string {
	j.t.Helper()
	output, code := j.command(append([]string{"replay"}, flags...)...)
	require.Zero(j.t, code, output)
	return output
}

func TestReplayTakesEachDeadLetterOnceAsFromItsOrigin(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		j.inline(rule{ID: "r", Transform: `fail("not yet")`, TargetTopic: j.out})
		trace := []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}
		source := &kgo.Record{Topic: j.in, Partition: 1, Key: []byte("k"), Value: []byte(`{"n":7}`), Headers: trace}
		j.Send(source)
		j.feed(`broken`)
		j.run() // it stays up, as it would in production
		require.Len(t, j.drained(j.dead), 2)

		j.inline(rule{ID: "r", SourceTopic: j.in, Transform: `[this.n, topic, partition, offset]`, TargetTopic: j.out})
		j.replay("--dry-run")
		require.Empty(t, j.drained(j.out))
		require.Len(t, j.drained(j.dead), 2)

		j.replay()
		results := j.Records(j.out)
		require.Equal(t, []string{`[7,"` + j.in + `",1,0]`}, harness.Values(results))
		assert.Equal(t, source.Key, results[0].Key)
		assert.Equal(t, trace, results[0].Headers)
		assert.Equal(t, source.Timestamp.UnixMilli(), results[0].Timestamp.UnixMilli())
		assert.Equal(t, []string{"broken"}, j.drained(j.dead)[2:], "the one that fails again goes back")

		j.replay()
		assert.Len(t, j.drained(j.out), 1)
	})
}

func TestALetterReplayedTwentyTimesKeepsOneSetOfHeaders(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "r", Transform: `fail("never")`, TargetTopic: j.out})
	j.feed("{}")
	j.run()
	first, _ := j.onlyLetter(0)
	for range 20 {
		j.replay()
	}
	letters := j.Records(j.dead)
	require.Len(t, letters, 21)
	assert.Equal(t, first.Headers, letters[20].Headers)
}

func TestReplayWithNoDeadLettersEnds(t *testing.T) {
	j := newJob(t)
	j.replay()
	assert.Empty(t, j.Records(j.out))
}

func TestAMissingTargetIsWarnedOfHoldsNothingUpAndIsUsedOnceItExists(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		late := j.Name + ".late"
		j.inline(rule{ID: "copy", Filter: "this.n % 10 != 0", TargetTopic: j.out}, rule{ID: "tenth", Filter: "this.n % 10 == 0", TargetTopic: late})
		output, _ := j.command("rules", "check")
		assert.Contains(t, strings.ToLower(output), "warn")
		assert.Contains(t, output, late)

		j.feed(numbers(0, 50_000)...)
		j.run()
		require.Equal(t, 45_000, len(j.drained(j.out)))
		require.Equal(t, 5_000, len(j.drained(j.dead)))

		j.Topic("late", 1)
		probes := 0
		harness.Eventually(t, "the new topic to be used", func() bool {
			probes++
			j.feed(`{"n":0}`)
			return len(j.drained(late)) > 0
		})
		j.replay()
		assert.Equal(t, 5_000+probes, len(j.drained(late)))
	})
}
