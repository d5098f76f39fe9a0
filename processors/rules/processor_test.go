package rules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
)

const (
	events = `
inline:
  - id: clean
    source_topic: events-*
    filter: this.type != "heartbeat"
    transform: '{id: this.event_id, uid: this.user.id}'
    target_topic: clean.{{ this.type }}
    target_key: this.user.id
  - id: big
    source_topic: events-*
    filter: this.amount > 900
    target_topic: alerts
    target_headers: '{why: "big", trace: nil}'
`
	neverLoads = `source: { generate: { mapping: root = deleted(), interval: 1h } }`
)

func build(t testing.TB, config string) (service.BatchProcessor, error) {
	conf, err := plugin.DeclaredRules().Spec.ParseYAML(config, nil)
	require.NoError(t, err)
	live, err := plugin.StartRules(conf, conf.Resources())
	if err != nil {
		return nil, err
	}
	t.Cleanup(live.Close)
	return newProcessor(live, conf.Resources()), nil
}

func mustBuild(t testing.TB, config string) service.BatchProcessor {
	p, err := build(t, config)
	require.NoError(t, err)
	return p
}

func sources(topic string, values ...string) (all []*record.Entry) {
	for i, value := range values {
		all = append(all, &record.Entry{
			Topic: topic, Offset: int64(i), Timestamp: time.UnixMilli(1700000000000),
			Key: []byte("k"), Value: []byte(value), Headers: []record.Header{{Key: "trace", Value: []byte("t")}},
		})
	}
	return all
}

func process(t testing.TB, p service.BatchProcessor, messages service.MessageBatch) service.MessageBatch {
	batches, err := p.ProcessBatch(t.Context(), messages)
	require.NoError(t, err)
	if len(batches) == 0 {
		return nil
	}
	require.Len(t, batches, 1)
	return batches[0]
}

// describe gives a line for each record as the output would see it.
func describe(messages service.MessageBatch) (lines []string) {
	for _, msg := range messages {
		records := []record.Record{plugin.Read(msg)}
		if pack := plugin.PackOf(msg); pack != nil {
			records = pack.Records
		}
		for _, r := range records {
			line := fmt.Sprintf("%d %s %s %s %s %s", r.Original.Offset, r.Rule, r.Target, r.Key, r.Value, r.Headers)
			if r.Value == nil {
				line += " tombstone"
			}
			if r.Err != nil {
				line += " failed"
			}
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return lines
}

func bothWays(t *testing.T, test func(t *testing.T, packed bool)) {
	t.Run("packed", func(t *testing.T) { test(t, true) })
	t.Run("single", func(t *testing.T) { test(t, false) })
}

func TestRecordsAreCleanedRoutedDroppedOrFailed(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		in := plugin.Emit(t.Context(), sources("events-web",
			`{"event_id":1,"type":"click","user":{"id":7}}`,
			`{"type":"heartbeat"}`,
			`{"event_id":3,"type":"buy","amount":950}`,
			`{"type":"buy","amount":"950"}`,
		), packed)
		require.Equal(t, []string{
			`0 clean clean.click 7 {"id":1,"uid":7} [{trace t}]`,
			`2 big alerts k {"event_id":3,"type":"buy","amount":950} [{why big}]`,
			`2 clean clean.buy {"id":3,"uid":null} [{trace t}]`,
			`3 big k {"type":"buy","amount":"950"} [{trace t}] failed`,
		}, describe(process(t, mustBuild(t, events), in)))
	})
}

func TestATombstoneAnEmptyValueAndNullStayDistinct(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		in := sources("a", "", "", "null")
		in[0].Value = nil
		p := mustBuild(t, `inline: [{id: copy}, {id: delete, filter: raw == "null", transform: tombstone()}]`)
		require.Equal(t, []string{
			"0 copy k [{trace t}] tombstone", "1 copy k [{trace t}]", "2 copy k null [{trace t}]", "2 delete k [{trace t}] tombstone",
		}, describe(process(t, p, plugin.Emit(t.Context(), in, packed))))
	})
}

func TestRulesSeeTheSameRecordBothWays(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		p := mustBuild(t, `inline: [{id: r, transform: '[topic, key, offset, toUnix(timestamp, "ms"), headers.trace, meta.kafka_topic, meta.trace]'}]`)
		require.Equal(t, []string{`0 r k ["a","k",0,1700000000000,"t","a","t"] [{trace t}]`},
			describe(process(t, p, plugin.Emit(t.Context(), sources("a", "{}"), packed))))
	})
}

func TestASecondProcessorSeesTheSameMetaPackedOrNot(t *testing.T) {
	first := mustBuild(t, `inline: [{id: first, target_topic: out, target_key: '"new"', target_headers: '{why: "big"}'}]`)
	second := mustBuild(t, `inline: [{id: second, transform: meta}]`)
	version := first.(*processor).live.Begin().Version()
	require.Len(t, version, 12)
	bothWays(t, func(t *testing.T, packed bool) {
		out := process(t, second, process(t, first, plugin.Emit(t.Context(), sources("a", "{}"), packed)))
		require.Equal(t, []string{`0 second out new {"kafka_key":"new","kafka_offset":0,"kafka_partition":0,"kafka_timestamp_ms":1700000000000,` +
			`"kafka_tombstone_message":false,"kafka_topic":"a","rule_id":"first","rules_version":"` + version +
			`","target_topic":"out","trace":"t","why":"big"} [{trace t} {why big}]`}, describe(out))
	})
}

func TestAFailedRecordPassesUntouched(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		in := plugin.Emit(t.Context(), sources("unnamed", `{"type":"click"}`, `{"type":"heartbeat"}`), packed)
		for _, msg := range in {
			msg.SetError(errors.New("earlier"))
		}
		for _, config := range []string{events, neverLoads} {
			require.Equal(t, []string{`0 k {"type":"click"} [{trace t}] failed`, `1 k {"type":"heartbeat"} [{trace t}] failed`},
				describe(process(t, mustBuild(t, config), in)))
		}
	})
}

func TestAPackIsLeftUnchangedAndAnEmptyOneGoesOn(t *testing.T) {
	in := plugin.Emit(t.Context(), sources("events-web", `{"type":"heartbeat"}`), true)
	before := describe(in)
	out := process(t, mustBuild(t, events), in)
	require.Len(t, out, 1)
	require.Empty(t, plugin.PackOf(out[0]).Records)
	require.Len(t, plugin.PackOf(out[0]).RulesVersion, 12)
	require.Equal(t, before, describe(in))
}

func TestAMessageFromAnotherInputKeepsItsMetadata(t *testing.T) {
	msg := service.NewMessage([]byte(`{"type":"click"}`))
	msg.MetaSet("kafka_topic", "events-web")
	msg.MetaSet("path", "a.json")
	p := mustBuild(t, events)
	out := process(t, p, service.MessageBatch{msg, service.NewMessage([]byte(`{}`))})

	path, _ := out[0].MetaGet("path")
	version, _ := out[0].MetaGet(record.MetaRulesVersion)
	require.Equal(t, "a.json", path)
	require.Len(t, version, 12)
	require.ErrorContains(t, out[1].GetError(), "the record has no topic")
}

func TestPastTheTimeoutRecordsFail(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		out := process(t, mustBuild(t, neverLoads+"\ntimeout: 1ms"), plugin.Emit(t.Context(), sources("a", "{}"), packed))
		require.Equal(t, []string{"0 k {} [{trace t}] failed"}, describe(out))
	})
}

func TestRecordsThatTheInputGivesUpLeaveTheGateAndGoNowhere(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		out := process(t, mustBuild(t, neverLoads), plugin.Emit(ctx, sources("a", "{}", "{}"), packed))
		require.Empty(t, describe(out))
		require.Equal(t, packed, len(out) == 1)
	})
}

func TestAForcedStopAtTheGateFailsNoRecord(t *testing.T) {
	bothWays(t, func(t *testing.T, packed bool) {
		stopped, stop := context.WithCancel(t.Context())
		stop()
		p := mustBuild(t, neverLoads)
		_, err := p.ProcessBatch(stopped, plugin.Emit(t.Context(), sources("a", "{}"), packed))
		require.ErrorIs(t, err, context.Canceled)
		require.Empty(t, p.(*processor).live.View().Failures)
	})
}

func TestRecordsBatchedWithOnesThatAreGivenUpStillWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		givenUp, cancel := context.WithCancel(t.Context())
		cancel()
		in := append(plugin.Emit(givenUp, sources("a", "1"), false), plugin.Emit(t.Context(), sources("a", "2"), false)...)
		p := mustBuild(t, `source: { generate: { count: 1, mapping: 'root = [{"id": "r"}]' }, processors: [sleep: { duration: 1m }] }`)
		require.Equal(t, []string{"0 r k 2 [{trace t}]"}, describe(process(t, p, in)))
	})
}

func TestOneThreadsCloseDoesNotStrandAnothersBatch(t *testing.T) {
	p := mustBuild(t, `source: { generate: { count: 1, mapping: 'root = [{"id": "r"}]' }, processors: [sleep: { duration: 200ms }] }`)
	go func() {
		for p.(*processor).live.View().Held == 0 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		_ = p.Close(context.Background())
	}()
	require.Equal(t, []string{"0 r k 1 [{trace t}]"}, describe(process(t, p, plugin.Emit(t.Context(), sources("a", "1"), true))))
}

func TestAStopRightAfterALoadDoesNotWaitForTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for range 200 {
			p := mustBuild(t, `source: { generate: { interval: "", mapping: 'root = [{"id": "r"}]' } }`)
			process(t, p, plugin.Emit(t.Context(), sources("a", "1"), true))
			require.NoError(t, p.Close(t.Context()))
		}
		require.Zero(t, time.Since(start))
	})
}

func TestARulesFileAsPeopleSaveIt(t *testing.T) {
	const clean = "[\n{\"id\": \"r\", \"source_topic\": \"a\", \"filter\": \"this.n > 1\", \"target_topic\": \"out\"}\n]"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"clean":        clean,
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n",
		"BOM":          "\ufeff" + clean,
		"UTF-16":       utf16,
		"blank lines":  "\n\n" + strings.ReplaceAll(clean, "\n", "\n \n") + "\n\n",
		"letter case":  strings.NewReplacer("id", "ID", "filter", "Filter", "source_topic", "SOURCE_TOPIC").Replace(clean),
		"stray spaces": strings.NewReplacer(`"a"`, `" a "`, `"out"`, `"out "`, `"r"`, `"r "`, `"filter"`, `" filter"`).Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "rules.json")
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			p := mustBuild(t, fmt.Sprintf("source: { file: { paths: [%q], scanner: { to_the_end: {} } } }\ntimeout: 5s", path))
			require.Equal(t, []string{`1 r out k {"n":2} [{trace t}]`},
				describe(process(t, p, plugin.Emit(t.Context(), sources("a", `{"n":1}`, `{"n":2}`), true))))
		})
	}
}

func TestInlineRowsKeepTheirDigitsAndOrder(t *testing.T) {
	p := mustBuild(t, `
inline: [{id: r, transform: 'lookup("t", 2)'}]
tables:
  t:
    key: id
    inline:
      - &base { id: 1, z: 19.90, big: 123456789012345678901234567890 }
      - { <<: *base, id: 2, day: 2024-01-01, a: [True, ~, "<007>"] }
`)
	require.Equal(t, []string{`0 r k {"z":19.90,"big":123456789012345678901234567890,"id":2,"day":"2024-01-01","a":[true,null,"<007>"]} [{trace t}]`},
		describe(process(t, p, plugin.Emit(t.Context(), sources("a", "{}"), true))))
}

func TestABadConfigIsRefusedWithItsCause(t *testing.T) {
	const good = "inline: [{id: r}]\n"
	for config, cause := range map[string]string{
		`timeout: 1s`:                                          "set either source or inline",
		good + neverLoads:                                      "set either source or inline",
		`inline: []`:                                           "no rule",
		`inline: {id: r}`:                                      "inline: line 1: expected a list of rows",
		`inline: [{id: r, filter: this.a >}]`:                  `rule "r", filter at 1:`,
		"inline:\n- id: r\n  filter: !matched":                 "line 3: YAML takes !matched for a tag",
		good + `timeout: 0s`:                                   "timeout must be above zero",
		good + `secrets: {pepper: ""}`:                         "secrets.pepper is empty",
		good + `tables: {t: {key: id}}`:                        "tables.t: set either source or inline",
		good + `tables: {t: {key: id, inline: [{id: 007}]}}`:   "007 is not a plain number",
		good + `tables: {t: {key: a, inline: [a: 1, a: "1"]}}`: "table t: ",
		neverLoads + "\ncache: missing":                        `no cache resource has the label "missing"`,
	} {
		_, err := build(t, config)
		require.ErrorContains(t, err, cause, config)
	}
}
