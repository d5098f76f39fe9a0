package replaycmd_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
)

func TestABackfillRunsOneRuleOverEachRecordOnce(t *testing.T) {
	j := newJob(t)
	added := j.Topic("added", 1)
	j.rules = []rule{{"id": "first", "target_topic": j.out, "filter": "this == 1", "stop": true}}
	j.feed("k=0", "k=1", "k=2", "k=3", "k=4", "k=5")
	j.run()
	j.feed("k=6")
	second := rule{"id": "second", "target_topic": added, "transform": "10 * this / (this == 3 ? 0 : 1)"}
	j.rules = append(j.rules, second)
	backfill := func(flags ...string) string {
		return j.succeed(append([]string{"backfill", "--rule", "second"}, flags...)...)
	}

	require.Contains(t, j.fail("backfill", "--rule", "second", "--from", "earliest"), "say where to end, with --to")
	require.Contains(t, backfill("--from", minute(1), "--to", minute(5), "--dry-run"), "over 4 records: 2 delivered, 1 with no result, 1 failed.")
	require.Empty(t, j.Records(added, j.dead))
	backfill("--from", minute(1), "--to", minute(5))
	require.Equal(t, []string{"20", "40"}, j.values(added))

	j.expire(j.in, 1)
	summary := backfill("--from", minute(-5), "--to", minute(99))
	require.Contains(t, summary, "retention has deleted all older ones in in:0 (before offset 1)")
	require.Contains(t, summary, "The job has not come as far as")
	require.Contains(t, summary, "Skipping 4 offsets")
	require.Equal(t, []string{"20", "40", "50"}, j.values(added))

	j.run()
	require.Contains(t, backfill("--from", minute(-5), "--to", minute(99)), "No records are left", "the end is that of its first run")
	second["transform"] = "10 * this"
	j.succeed("replay")
	require.Equal(t, []string{"20", "40", "50", "60", "30"}, j.values(added))
	require.Equal(t, []string{"1"}, j.values(j.out))
}

// newJobWithLetter has a letter that owes every rule, for the second of three records. Then it gains the rule "new".
func newJobWithLetter(t *testing.T) (j *job, added string) {
	j = newJob(t)
	j.rules = []rule{{"id": "old", "target_topic": j.out, "filter": `this != 1 || fail("no")`}}
	j.feed("k=0", "k=1", "k=2")
	j.run()
	added = j.Topic("added", 1)
	j.rules = []rule{j.copyTo("old", j.out), j.copyTo("new", added)}
	return j, added
}

var backfillAll = []string{"backfill", "--rule", "new", "--from", "earliest", "--to", "latest"}

func TestAReplayLeavesOutWhatWasBackfilled(t *testing.T) {
	j, added := newJobWithLetter(t)
	j.succeed(backfillAll...)
	output, code := harness.Command(t, []string{"cursor", "set", "--replay", harness.File(t, "etl.yaml", j.config()), "earliest"})
	require.Zero(t, code, output)
	j.succeed("replay")
	require.Equal(t, []string{"0", "1", "2"}, j.values(added))
	require.Equal(t, []string{"0", "2", "1"}, j.values(j.out))
}

func TestABackfillLeavesOutWhatWasReplayed(t *testing.T) {
	j, added := newJobWithLetter(t)
	j.succeed("replay")
	require.Contains(t, j.succeed(backfillAll...), "1 records were skipped")
	require.Equal(t, []string{"1", "0", "2"}, j.values(added))
}

func TestABackfillRefusesWhereTheReplayedLettersAreGone(t *testing.T) {
	j, added := newJobWithLetter(t)
	j.succeed("replay")
	j.expire(j.dead, 1)
	require.Contains(t, j.fail(backfillAll...), "the letters that would say which are gone")
	j.succeed("backfill", "--rule", "new", "--from", minute(2), "--to", "latest")
	require.Equal(t, []string{"1", "2"}, j.values(added))
	j.succeed(append(backfillAll, "--force")...)
	require.Equal(t, []string{"1", "2", "0", "1"}, j.values(added))
}

func TestABackfillSaysWhyItCannotRun(t *testing.T) {
	j := newJob(t)
	users := j.Topic("users", 1, "cleanup.policy=compact")
	j.rules = []rule{j.copyTo("a", j.out)}
	j.feed("k=0")
	j.run()
	j.rules = append(j.rules, j.copyTo("users", users), rule{"id": "off", "enabled": false}, rule{"id": "far", "source_topic": "other", "target_topic": j.out})
	for why, flags := range map[string][]string{
		"users keeps only the last value": {"--rule", "users"},
		`rule "off" is disabled`:          {"--rule", "off"},
		`no rule "typo"`:                  {"--rule", "typo"},
		"which the job does not read":     {"--rule", "far"},
		"--rule ID --from TIME":           {},
		`--from: "monday" is not`:         {"--rule", "a", "--from", "monday"},
		"is not before --to":              {"--rule", "a", "--from", minute(2), "--to", minute(1)},
	} {
		refusal := j.fail(append([]string{"backfill", "--from", "earliest", "--to", "latest"}, flags...)...)
		require.Contains(t, refusal, why)
		require.NotContains(t, refusal, "level=ERROR", "it is said once")
	}
	require.Empty(t, j.Records(users))
}

func TestABackfillRefusesRulesThatRecordsCanGoAround(t *testing.T) {
	j := newJob(t)
	j.rules = []rule{{"id": "first", "target_topic": j.out}}
	j.around = func(rules fields) fields {
		return fields{"switch": []any{
			fields{"check": "this == 1", "processors": []any{rules}},
			fields{"processors": []any{fields{"mutation": `meta target_topic = "` + j.out + `"`}}},
		}}
	}
	j.feed("k=0", "k=1")
	j.run()
	require.Contains(t, j.fail("backfill", "--rule", "first", "--from", "earliest", "--to", "latest"), "records can go around")
	require.Equal(t, []string{"0", "1"}, j.values(j.out))

	j.around = func(rules fields) fields { return fields{"try": []any{rules}} }
	j.succeed("backfill", "--rule", "first", "--from", "earliest", "--to", "latest", "--dry-run")
}
