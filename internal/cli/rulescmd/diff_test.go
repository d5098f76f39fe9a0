package rulescmd_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var samples = lines(click, heartbeat, purchase, mistyped, `{"event_id":5,"type":"view","user":{"id":"x"}}`)

const editedRules = `
- id: clean
  filter: this.type != "heartbeat" && this.user.id >= 0
  transform: '{id: string(this.event_id), user: {id: this.user.id}}'
  target_topic: clean.{{ this.type }}
- id: pulse
  filter: this.type == "heartbeat"
  target_topic: pulses
`

func TestDiffShowsEachEffectFieldByField(t *testing.T) {
	out, code := run(t, samples, "diff", "--as", "events-web", "--examples", "1", inline(t, eventRules), file(t, "new.yaml", editedRules))
	require.Equal(t, 2, code)
	require.Equal(t, `Rules V -> V on 5 records: 5 differ

rule        change  appear  vanish  fail  recover
big         0       0       1       0     1
clean       2       0       0       1     0
pulse       0       1       0       0     0
(any rule)  2       1       1       1     1

big: vanish, line 3
  - result: alerts, no key, {"event_id":3,"type":"buy","user":{"id":8},"amount":950}

big: recover, line 4
  - error: rule "big", filter at 1:13: cannot compare text with a number (this.amount is text); convert one side with int(), decimal() or string()

clean: change, line 1
  - key: "7"
  ~ value.id: 1 -> "1"
  - value.uid: 7
  + value.user: {"id":7}

clean: fail, line 5
  + error: rule "clean", filter at 1:42: cannot compare text with a number (this.user.id is text); convert one side with int(), decimal() or string()

pulse: appear, line 2
  + result: pulses, no key, {"type":"heartbeat"}
`, version.ReplaceAllString(out, "V"))
}

func TestDiffsExitCodeSuitsCI(t *testing.T) {
	old := inline(t, eventRules)
	renamed := file(t, "renamed.json", strings.Replace(eventRules, `"big"`, `"alert"`, 1))
	noAlerts := inline(t, "["+cleanRule+"]") // a config serves as NEW too
	for _, c := range []struct {
		stdin string
		args  []string
		code  int
	}{
		{samples, []string{old, renamed}, 0},
		{samples, []string{old, noAlerts}, 2},
		{samples, []string{"--fail-on", "fail,change", old, noAlerts}, 0},
		{samples, []string{"--fail-on", "vanish", old, noAlerts}, 2},
		{samples, []string{"--fail-on", "none", old, noAlerts}, 0},
		{samples, []string{"--fail-on", "vanished", old, noAlerts}, 1},
		{"", []string{old, renamed}, 1},
		{samples, []string{old}, 1},
	} {
		out, code := run(t, c.stdin, append([]string{"diff", "--as", "events-web"}, c.args...)...)
		require.Equal(t, c.code, code, "%v: %s", c.args, out)
	}
}

func TestDiffSeesWhatOnlyBytesShow(t *testing.T) {
	old := inline(t, `[{id: r, transform: '{a: 1, b: [2, 3]}'}]`)
	for columns, want := range map[string]string{
		`transform: '{b: [2, 3], a: 1}'`:                           `[{"field":"value","before":"{\"a\":1,\"b\":[2,3]}","after":"{\"b\":[2,3],\"a\":1}"}]`,
		`transform: '{a: decimal(1, 1), b: [2]}'`:                  `[{"field":"value.a","before":"1","after":"1.0"},{"field":"value.b[1]","before":"3"}]`,
		`transform: 'tombstone()'`:                                 `[{"field":"value","before":"{\"a\":1,\"b\":[2,3]}","after":"(tombstone)"}]`,
		`transform: '{a: 1, b: [2, 3]}', target_headers: '{h: 1}'`: `[{"field":"headers","after":"h=\"1\""}]`,
	} {
		out, code := run(t, "{}", "diff", "--json", "--as", "a", old, file(t, "new.yaml", "[{id: r, "+columns+"}]"))
		require.Equal(t, 2, code, out)
		var report struct {
			Rules map[string]struct {
				Examples []struct{ Differences json.RawMessage }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(out), &report))
		require.Equal(t, want, string(report.Rules["r"].Examples[0].Differences))
	}
}
