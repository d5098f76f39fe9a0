package rulescmd_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

const neighbours = `{id: b, target_topic: out}, {id: c, filter: matched}`

func isolating(t *testing.T, filter string) string {
	return config(t, `isolation: rule, inline: [{id: a, filter: '`+filter+`'}, `+neighbours+`]`)
}

func TestTryFollowsTheProcessorsIsolation(t *testing.T) {
	conf, record := isolating(t, "1 / (this.n - 1) > 1"), lines(`{"value":{"n":1}}`)
	story := mustRun(t, record, "try", conf)
	for _, line := range []string{"rule a: failed", "rule c: withheld", `=> FAILED ALONE: rule "a"`, "by rule b", "1 record: 1 result, 0 dropped, 1 failed"} {
		require.Contains(t, story, line)
	}
	var got struct {
		Results  []struct{ Rule string }
		Error    string
		Failed   map[string]string
		Withheld []string
	}
	require.NoError(t, json.Unmarshal([]byte(mustRun(t, record, "try", "--json", conf)), &got))
	require.Equal(t, []struct{ Rule string }{{"b"}}, got.Results)
	require.NotEmpty(t, got.Error)
	require.Equal(t, map[string]string{"a": got.Error}, got.Failed)
	require.Equal(t, []string{"c"}, got.Withheld)
}

func TestDiffChargesAnIsolatedFailureToItsRule(t *testing.T) {
	healthy, broken := isolating(t, "this.n > 0"), isolating(t, "1 / (this.n - 1) > 1")
	diff := func(before, after string) (effects map[string]map[string]int, failBoth int) {
		var report struct {
			Rules    map[string]struct{ Effects map[string]int }
			FailBoth int `json:"fail_both"`
		}
		out := mustRun(t, lines(`{"value":{"n":1}}`), "diff", "--json", "--fail-on", "none", before, after)
		require.NoError(t, json.Unmarshal([]byte(out), &report))
		effects = map[string]map[string]int{}
		for id, rule := range report.Rules {
			effects[id] = rule.Effects
		}
		return effects, report.FailBoth
	}
	effects, _ := diff(healthy, broken)
	require.Equal(t, map[string]map[string]int{"a": {"fail": 1}, "c": {"vanish": 1}}, effects)
	effects, _ = diff(broken, healthy)
	require.Equal(t, map[string]map[string]int{"a": {"recover": 1}, "c": {"appear": 1}}, effects)
	effects, failBoth := diff(broken, broken)
	require.Empty(t, effects)
	require.Equal(t, 1, failBoth)
}
