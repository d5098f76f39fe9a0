package rulescmd_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

var moment = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)

// remember runs the job while it makes one version of each statement, and then stops it, so the history stays as it is.
func (m *team) remember(statements ...string) {
	job := harness.Run(m.t, contents(m.t, m.config))
	for i, statement := range append([]string{"SELECT 1"}, statements...) {
		m.Exec(statement)
		harness.Eventually(m.t, "the job to log a version", func() bool {
			out, _ := run(m.t, "", "history", m.config)
			return strings.Contains(out, fmt.Sprintf("version %d  ", i+1))
		})
	}
	job.Kill()
}

func (m *team) history(rule ...string) string {
	out := mustRun(m.t, "", append([]string{"history", m.config}, rule...)...)
	return moment.ReplaceAllString(version.ReplaceAllString(out, "V"), "T")
}

func (m *team) rollback(rule string, flags ...string) string {
	m.t.Helper()
	out, code := m.write("rollback", rule, flags...)
	require.Zero(m.t, code, out)
	return out
}

func TestHistoryShowsEachChangeAsText(t *testing.T) {
	m := newTeam(t)
	m.remember(
		"UPDATE rules SET filter = 'this.amount > 901 &&\nkey != \"\x1b[2J\"', stop = 1 WHERE id = 'big'",
		"UPDATE rules SET filter = 'this.type = = 1' WHERE id = 'clicks'",
		"DELETE FROM rules WHERE id = 'clicks'",
	)
	held := lines(
		"version 3  V  T  2 rules",
		"  held: the change to clicks",
		`    rule "clicks", filter at 1:11: unexpected "="`,
		"        this.type = = 1",
		"                  ^",
		"      hint: write == to compare; to set a field, merge(this, {name: value})",
	)
	deleted := lines(
		"version 4  V  T  1 rule, the latest",
		"  delete clicks",
		"    - source_topic: events",
		`    - filter: this.type == "click"`,
		"    - target_topic: alerts",
		"  no longer held: clicks",
	)
	require.Equal(t, lines(
		"version 1  V  T  2 rules",
		"  begins with big, clicks",
		"",
		"version 2  V  T  2 rules",
		"  change big",
		"    - filter: this.amount > 900",
		"    + filter: this.amount > 901 &&",
		`    +         key != "\x1b[2J"`,
		"    - stop: false",
		"    + stop: true",
		"",
		held,
	)+deleted, m.history())
	require.Equal(t, lines(
		"version 1  V  T  2 rules",
		"  add clicks",
		"    + source_topic: events",
		`    + filter: this.type == "click"`,
		"    + target_topic: alerts",
		"",
		held,
	)+deleted, m.history("clicks"))

	out, code := run(t, "", "history", m.config, "clcks")
	require.Equal(t, 1, code)
	require.Equal(t, `no rule "clcks" was in force in the history, which has versions 1 to 4`, out)
}

func TestARulesHistoryShowsAHeldChangeOnce(t *testing.T) {
	m := newTeam(t)
	m.remember(
		"UPDATE rules SET filter = 'this.type = = 1' WHERE id = 'clicks'",
		"UPDATE rules SET filter = 'this.amount > 901' WHERE id = 'big'",
	)
	require.Contains(t, m.history("clicks"), "held: the change to clicks")
	require.NotContains(t, m.history("clicks"), "version 3")
}

func TestRollbackBringsAnEarlierTextBack(t *testing.T) {
	m := newTeam(t)
	m.remember(
		"UPDATE rules SET filter = 'this.amount > 901' WHERE id = 'big'",
		"UPDATE rules SET filter = 'this.amount > 902' WHERE id = 'big'",
		"UPDATE rules SET id = 'new' WHERE id = 'clicks'",
	)
	for _, test := range [][]string{
		{"new", `rule "new" has no earlier text`}, {"typo", `no rule "typo" was in force`},
		{"new", `version 1 has no rule "new"`, "--version", "1"}, {"big", `the history has no version "9"`, "--version", "9"},
	} {
		out, code := m.write("rollback", test[0], test[2:]...)
		require.Equal(t, 1, code)
		require.Contains(t, out, test[1])
	}
	const big = "SELECT filter, owner FROM rules WHERE id = 'big'"
	require.Contains(t, m.rollback("big"), `Rule "big" as it was in version 2`)
	m.expect(big, "this.amount > 901|ann")
	first := version.FindString(mustRun(t, "", "history", m.config))
	m.rollback("big", "--version", first)
	m.expect(big, "this.amount > 900|ann")
	require.Contains(t, m.rollback("big", "--version", "1"), "Nothing to write")
	m.rollback("clicks")
	m.expectFilters(bigAsIs, clicksAsIs, `new|this.type == "click"`)

	m.apply(m.export("--version", "2"), "--prune")
	m.expectFilters("big|this.amount > 901", clicksAsIs)
}

func TestTheCommandsWorkWhileAChangeIsHeld(t *testing.T) {
	m := newTeam(t)
	m.remember(`UPDATE rules SET filter = CASE id WHEN 'big' THEN 'this.amount > > 1' ELSE filter END, enabled = id = 'big'`)
	out, code := run(t, "", "check", m.config)
	require.Equal(t, 1, code)
	require.Contains(t, out, lines("  held: the change to big, clicks", "    it disables or deletes clicks, whose records fail meanwhile"))
	require.Contains(t, out, lines("        this.amount > > 1", "                      ^"))
	require.Contains(t, mustRun(t, purchase, "try", "--as", "events", m.config), "by rule big")

	path := m.export()
	edit(t, path, "# Baseline", "- {id: new}\n# Baseline")
	m.apply(path)
	edit(t, path, `"click"`, `"buy"`)
	m.refuses("would wait, untried, as part of the held change to big, clicks", path)
	edit(t, path, "> > 1", "> 1")
	require.Regexp(t, `clicks: recover, events:0:0`, m.apply(path, "--dry-run"))

	m.rollback("big")
	m.expectFilters(bigAsIs, clicksAsIs, "new|NULL")
	mustRun(t, "", "check", m.config)
}

func TestAJobWithNoHistorySaysSo(t *testing.T) {
	m := newTeam(t)
	for _, args := range [][]string{{"history", m.config}, {"export", "--version", "1", m.config}, {"rollback", "--table", "rules", m.config, "big"}} {
		out, code := run(t, "", args...)
		require.Equal(t, 1, code)
		require.Contains(t, out, "the job has no history")
	}
}

func TestADamagedRecordOfTheHistoryIsNamedAndSkipped(t *testing.T) {
	m := newTeam(t)
	m.remember()
	for _, r := range m.kafka.Records("sluice.jobs") {
		if strings.Contains(string(r.Key), "version/") {
			m.kafka.Send(&kgo.Record{Topic: r.Topic, Key: append(r.Key, '2'), Value: []byte("\x1b[2J")})
		}
	}
	require.Regexp(t, `^warning: the record at sluice.jobs\S+ is skipped: .*\nversion 1 `, m.history())
}
