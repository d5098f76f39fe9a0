package rulescmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type result struct{ Topic, Key, Value *string }

func TestEachJobGivesExactlyItsExpectedBytes(t *testing.T) {
	paths, err := filepath.Glob("../../rules/testdata/jobs/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var job struct {
				Rules   json.RawMessage
				Tables  map[string]struct{ Key, Rows json.RawMessage }
				Records []map[string]json.RawMessage
				Expect  []result
				Failed  []int
			}
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &job))

			var tables []string
			for name, table := range job.Tables {
				tables = append(tables, fmt.Sprintf("%s: { key: %s, inline: %s }", name, table.Key, table.Rows))
			}
			var stdin strings.Builder
			for _, record := range job.Records {
				require.NoError(t, json.NewEncoder(&stdin).Encode(record))
			}
			fields := fromFile(file(t, "rules.json", string(job.Rules))) + ", tables: {" + strings.Join(tables, ",") + "}"
			out := strings.Split(strings.TrimSuffix(mustRun(t, stdin.String(), "try", "--json", config(t, fields)), "\n"), "\n")
			require.Len(t, out, len(job.Records))

			results, failed := []result{}, []int{}
			for i, line := range out {
				var got struct {
					Results []result
					Error   *string
				}
				require.NoError(t, json.Unmarshal([]byte(line), &got))
				results = append(results, got.Results...)
				if got.Error != nil {
					failed = append(failed, i)
				}
			}
			require.Equal(t, job.Expect, results)
			require.ElementsMatch(t, job.Failed, failed)
		})
	}
}

func TestTryAsJSON(t *testing.T) {
	path := inline(t, `[{"id": 1, "source_topic": "a", "filter": "key != 'drop' && (key != 'bad' || fail('not ' + key))"}]`)
	require.Equal(t, lines(
		`{"results":[{"rule":"1","topic":null,"key":null,"value":null}],"error":null}`,
		`{"results":[{"rule":"1","topic":null,"key":"","value":""}],"error":null}`,
		`{"results":[{"rule":"1","topic":null,"key":"7","value":"{\"n\": 1.50}","headers":{"h":"é\n","null":null}}],"error":null}`,
		`{"results":[],"error":null}`,
		`{"results":[],"error":"rule \"1\", filter at 1:35: not bad","error_rule":"1"}`,
		`{"results":[],"error":"no rule names the topic \"b\"; add one with that source_topic; a disabled one drops its records"}`,
	), mustRun(t, lines(
		`{"topic": "a", "key": null, "value": null, "headers": null}`,
		`{"topic": "a", "key": "", "value": ""}`,
		`{"topic": "a", "key": 7, "value": {"n": 1.50}, "headers": {"h": "\u00e9\n", "null": null}}`,
		`{"topic": "a", "key": "drop", "value": "x"}`,
		`{"topic": "a", "key": "bad", "value": "x"}`,
		`{"topic": "b", "value": "x"}`,
	), "try", "--json", path))
	require.Contains(t, mustRun(t, "x\xff", "try", "--json", "--as", "a", path), `"value_base64":"eP8="`)
}

func TestRecordsAsPeopleSaveThem(t *testing.T) {
	path := inline(t, eventRules)
	clean := fmt.Sprintf("{\"topic\":\"events-web\",\"value\":%q}\n{\"topic\":\"events-app\",\"value\":%q}\n", click, purchase)
	want := mustRun(t, clean, "try", "--json", path)
	require.Equal(t, 3, strings.Count(want, `"rule"`))
	for name, text := range map[string]string{
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"blank lines":   "\n" + strings.ReplaceAll(clean, "\n", "\n \t\r\n\n"),
		"stray spaces":  " " + strings.NewReplacer("\n", " \n\t", `"events-web"`, `" events-web "`).Replace(clean),
		"letter case":   strings.NewReplacer("topic", "Topic", "value", "VALUE").Replace(clean),
		"no last break": strings.TrimSpace(clean),
	} {
		require.Equal(t, want, mustRun(t, text, "try", "--json", path), name)
		require.Equal(t, want, mustRun(t, "", "try", "--json", "--records", file(t, "records", text), path), name)
	}
	require.Equal(t, want, mustRun(t, "\ufeff"+click+"\r\n\r\n"+purchase+"\r\n", "try", "--json", "--as", "events-web", path))
}

func TestALineThatIsNoRecordIsNamedAndTheRestAreTried(t *testing.T) {
	out, code := run(t, lines(click, "", `{"value": `, `[]`, `{"value": "", "offset": "x"}`, `{"value": ""}`), "try", "--json", inline(t, `[{id: r}]`))
	require.Equal(t, 1, code)
	require.Regexp(t, `^.*line 1 is not a record: it has no \\"value\\".*--as TOPIC.*\n.*line 3 .*\n.*line 4 .*\n.*line 5 .*offset.*\n.*"error":null}\n4 lines could not be read$`, out)
}

func TestTrySaysWhyARecordVanished(t *testing.T) {
	out := mustRun(t, lines(heartbeat, purchase), "try", "--as", "events-web", inline(t, eventRules))
	require.Equal(t, `line 1, events-web, no key
  {"type":"heartbeat"}
  rule big: the filter is false
      filter  this.amount = nil
  rule clean: the filter is false
      filter  this.type = "heartbeat"
  => DROPPED: no rule matched

line 2, events-web, no key
  {"event_id":3,"type":"buy","user":{"id":8},"amount":950}
  rule big: matched
      filter  this.amount = 950
  rule clean: matched
      filter        this.type = "buy"
      transform     this.event_id = 3
      transform     this.user.id = 8
      target_topic  this.type = "buy"
      target_key    this.user.id = 8
  => alerts, no key, by rule big
     {"event_id":3,"type":"buy","user":{"id":8},"amount":950}
  => clean.buy, key "8", by rule clean
     {"id":3,"uid":8}

2 records: 2 results, 1 dropped, 0 failed (rules version V)
`, version.ReplaceAllString(out, "V"))
}

func TestTryShowsNoSecretAndNoTerminalCode(t *testing.T) {
	path := config(t, `inline: [{id: r, target_key: 'hmacSHA256(raw, secret("pepper"))'}], secrets: { pepper: hush }`)
	out := mustRun(t, `{"topic": "a\u001b[2J", "value": "\u001b[2J\u009b"}`, "try", path)
	require.Contains(t, out, `\x1b[2J\u009b`)
	require.NotContains(t, out, "\x1b")
	require.NotContains(t, out, "hush")
}

func BenchmarkTryJSON(b *testing.B) {
	const records = 100_000
	path, stdin := inline(b, eventRules), strings.Repeat(fmt.Sprintf(`{"topic":"events-web","key":"k","value":%q}`+"\n", purchase), records)
	for b.Loop() {
		mustRun(b, stdin, "try", "--json", path)
	}
	b.ReportMetric(float64(b.N*records)/b.Elapsed().Seconds(), "records/s")
}

func TestAMergedRowHasItsColumnsInTheOrderThatTheProcessorGives(t *testing.T) {
	path := config(t, `inline: [{id: r, transform: 'join(keys(lookup("t", 2)), " ")'}], tables: {t: {key: id, inline: [&base {id: 1, z: 1}, {<<: *base, id: 2, a: 1}]}}`)
	require.Contains(t, mustRun(t, "{}", "try", "--json", "--as", "a", path), `"value":"z id a"`)
}
