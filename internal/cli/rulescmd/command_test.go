package rulescmd_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	_ "github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/cli/rulescmd"
)

const (
	cleanRule = `{"id": "clean", "source_topic": "events-*", "filter": "this.type != \"heartbeat\"",
  "transform": "{id: this.event_id, uid: this.user.id}", "target_topic": "clean.{{ this.type }}", "target_key": "this.user.id"}`
	bigRule    = `{"id": "big", "source_topic": "events-*", "filter": "this.amount > 900", "target_topic": "alerts"}`
	eventRules = "[" + cleanRule + "," + bigRule + "]"

	click     = `{"event_id":1,"type":"click","user":{"id":7}}`
	heartbeat = `{"type":"heartbeat"}`
	purchase  = `{"event_id":3,"type":"buy","user":{"id":8},"amount":950}`
	mistyped  = `{"event_id":4,"type":"buy","amount":"950"}`
)

var version = regexp.MustCompile(`\b[0-9a-f]{12}\b`)

// run gives the output of `sluice rules` followed by its error, and its exit code. Flags go before arguments.
func run(t testing.TB, stdin string, args ...string) (string, int) {
	var out strings.Builder
	app := &cli.App{Commands: []*cli.Command{rulescmd.Command()}, Reader: strings.NewReader(stdin), Writer: &out, ErrWriter: &out, ExitErrHandler: func(*cli.Context, error) {}}
	app.HideHelp = true // All commands would share one help flag, and parallel tests would race to set it.
	for _, command := range append([]*cli.Command{app.Commands[0]}, app.Commands[0].Subcommands...) {
		command.HideHelp = true
	}
	err := app.RunContext(t.Context(), append([]string{"sluice", "rules"}, args...))
	if exit, ok := errors.AsType[cli.ExitCoder](err); ok {
		return out.String(), exit.ExitCode()
	} else if err != nil {
		return out.String() + err.Error(), 1
	}
	return out.String(), 0
}

func mustRun(t testing.TB, stdin string, args ...string) string {
	out, code := run(t, stdin, args...)
	require.Zero(t, code, out)
	return out
}

func file(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func lines(all ...string) string { return strings.Join(all, "\n") + "\n" }

// config has those fields in its rules processor, and unset variables everywhere else.
func config(t testing.TB, fields string) string {
	return file(t, "config.yaml", fmt.Sprintf(`
input: { kafka_txn: { seed_brokers: [ "${UNSET_A}" ], topics: [ "${UNSET_B}" ], consumer_group: "${UNSET_C}" } }
pipeline: { processors: [ { rules: { %s } } ] }
output: { stdout: { codec: "${UNSET_D}" } }
cache_resources: [ { label: saved, redis: { url: "${UNSET_E}", prefix: etl } } ]
`, fields))
}

func inline(t testing.TB, rules string) string { return config(t, "inline: "+rules) }

func fromFile(path string) string {
	return fmt.Sprintf("source: { file: { paths: [ %q ], delete_on_finish: true, scanner: { to_the_end: {} } } }", path)
}

func TestCheckLoadsRulesAndTablesAndTouchesNothing(t *testing.T) {
	rules, users := file(t, "rules.json", eventRules), file(t, "users.json", `[{"id": 1}, {"id": 2}]`)
	out := mustRun(t, "", "check", config(t, fromFile(rules)+", cache: saved, tables: { users: { key: id, "+fromFile(users)+" } }"))
	require.Contains(t, version.ReplaceAllString(out, "V"), lines(": ok", "  2 rules, 0 disabled, version V", "  table users: 2 rows"))
	require.FileExists(t, rules)
	require.FileExists(t, users)
}

func TestEveryCommandShowsACaretForEachBadRule(t *testing.T) {
	bad := inline(t, `[{"id": "a", "filter": "this.n > > 1"}, {"id": "b", "transform": "uper(this.name)"}]`)
	badFile := file(t, "new.json", `[{"id": "a", "filter": "this.n > > 1"}, {"id": "b", "transform": "uper(this.name)"}]`)
	good := inline(t, eventRules)
	for _, args := range [][]string{
		{"check", bad}, {"check", "--file", badFile, good}, {"try", "--json", bad}, {"diff", bad, good}, {"diff", good, badFile},
	} {
		out, code := run(t, "", args...)
		require.Equal(t, 1, code, args)
		require.Contains(t, out, lines("    this.n > > 1", "             ^"), args)
		require.Contains(t, out, lines("    uper(this.name)", "    ^"), args)
	}
}

func TestCheckOfAFileNeedsNoDatabaseAndNoSecret(t *testing.T) {
	poll := `source: { sql_poll: { driver: mysql, dsn: "${UNSET_DSN}", query: q } }`
	path := config(t, poll+`, secrets: { pepper: "${UNSET_PEPPER}" }, tables: { users: { key: id, `+poll+` } }`)
	mustRun(t, "", "check", "--file", file(t, "new.YML", "\ufeff- ID: a\r\n  transform: hmacSHA256(lookup('users', key).name, secret('pepper'))\r\n"), path)

	out, code := run(t, "", "check", "--file", file(t, "new.json", `[{"id": "a", "transform": "lookup('usres', key)"}]`), path)
	require.Equal(t, 1, code)
	require.Contains(t, out, "usres")
}

func TestWhatCannotLoadIsNamed(t *testing.T) {
	const good = `inline: [{id: r}], `
	for fields, cause := range map[string]string{
		`source: { sql_poll: { driver: mysql, dsn: "${UNSET_DSN}", query: q } }`:              "set the environment variable UNSET_DSN",
		`source: { sql_poll: { driver: sqlite, dsn: missing.db, query: q, snapshot: true } }`: "cannot load the rules: its source logged",
		`source: { generate: { mapping: root = deleted(), interval: 1h } }`:                   "cannot load the rules: no answer in 300ms",
		fromFile("missing.json"): "missing.json",
		fmt.Sprintf(`source: { file: { paths: [%q] } }`, file(t, "lines.json", eventRules)): "to_the_end",
		good + `tables: { users: { key: id, inline: [{id: 1}, {id: 1}] } }`:                 "the table users is refused",
	} {
		out, code := run(t, "", "check", "--timeout", "300ms", config(t, fields))
		require.Equal(t, 1, code, fields)
		require.Contains(t, out, cause)
	}
}

func TestOneOfSeveralProcessorsIsChosenByName(t *testing.T) {
	path := file(t, "two.yaml", `
pipeline:
  processors:
    - rules: { inline: [ { id: first } ] }
    - try: [ { label: late, rules: { inline: [ { id: second } ] } } ]
`)
	require.Equal(t, 2, strings.Count(mustRun(t, "", "check", path), ": ok"))
	require.Contains(t, mustRun(t, `{"value": "x"}`, "try", "--json", "--processor", "late", path), `"rule":"second"`)
	out, code := run(t, "", "try", path)
	require.Equal(t, 1, code)
	require.Contains(t, out, "choose with --processor among pipeline.processors.0, late")
}
