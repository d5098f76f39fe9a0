package rulescmd_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
)

const (
	bigAsIs    = "big|this.amount > 900"
	clicksAsIs = `clicks|this.type == "click"`
	clicksItem = "- id: clicks\n  source_topic: events\n  filter: this.type == \"click\"\n  target_topic: alerts\n"
)

func TestAFileIsExportedOnceAndAppliedManyTimes(t *testing.T) {
	m := newTeam(t)
	path := m.export()
	require.Equal(t, "Nothing to write to main.rules.\n", m.apply(path))

	edit(t, path, "> 900", "> 990 # raised\n# Keep this comment.")
	require.Contains(t, m.apply(path, "--dry-run"), "nothing was written")
	m.expectFilters(bigAsIs, clicksAsIs)
	require.Equal(t, lines(
		"change big",
		"  - filter: this.amount > 900",
		"  + filter: this.amount > 990",
		"",
		"Rules V -> V on 3 records: 1 differ",
		"",
		"rule        change  appear  vanish  fail  recover",
		"big         0       0       1       0     0",
		"(any rule)  0       0       1       0     0",
		"",
		"big: vanish, events:0:2",
		"  - result: alerts, no key, "+purchase,
		"",
		"Wrote main.rules: 0 added, 1 changed, 0 deleted.",
		"Updated the baseline in "+path+": commit it with the rules.",
	), version.ReplaceAllString(m.apply(path), "V"))
	require.Equal(t, "Nothing to write to main.rules.\n", m.apply(path))

	edit(t, path, "> 990 # raised", "> 900 # back again")
	edit(t, path, clicksItem, "- {id: new, filter: this.event_id == 1, owner: eve}\n")
	require.Contains(t, m.apply(path), "kept without --prune: clicks")
	m.expect("SELECT id, filter, owner FROM rules ORDER BY id", bigAsIs+"|ann", clicksAsIs+"|bob", "new|this.event_id == 1|eve")
	m.apply(path, "--prune")
	m.expectFilters(bigAsIs, "new|this.event_id == 1")
	require.Contains(t, contents(t, path), "# Keep this comment.")
}

func TestApplyKeepsWhatOthersHaveChangedSinceTheExport(t *testing.T) {
	const change, remove, add = "UPDATE rules SET filter = 'false' WHERE id = 'clicks'", "DELETE FROM rules WHERE id = 'clicks'", "INSERT INTO rules (id) VALUES ('new')"
	for name, test := range map[string]struct{ theirs, old, ours, conflict, id string }{
		"both change":      {change, `"click"`, `"buy"`, "was changed in the table since the export", "clicks"},
		"they delete":      {remove, `"click"`, `"buy"`, "was deleted in the table since the export", "clicks"},
		"we delete":        {change, clicksItem, "", "was changed in the table since the export", "clicks"},
		"both add":         {add, clicksItem, clicksItem + "- {id: new, priority: 1}\n", "was added to the table since the export", "new"},
		"we prune its row": {add, "900", "901", "was added to the table since the export", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t)
			path := m.export()
			m.Exec(test.theirs)
			edit(t, path, test.old, test.ours)
			m.refuses(`rule "`+test.id+`" `+test.conflict, path, "--prune", "--force")
			m.apply(path, "--prune", "--overwrite", test.id)
			require.Contains(t, m.apply(path, "--prune"), "Nothing to write")
		})
	}
	for theirs, left := range map[string][]string{change: {"clicks|false"}, remove: nil} {
		t.Run("we leave the row alone", func(t *testing.T) {
			m := newTeam(t)
			path := m.export()
			m.Exec(theirs)
			for _, amounts := range [][2]string{{"> 900", "> 901"}, {"> 901", "> 902"}} {
				edit(t, path, amounts[0], amounts[1])
				require.Contains(t, m.apply(path, "--prune"), `rule "clicks" is left alone`)
			}
			m.expectFilters(append([]string{"big|this.amount > 902"}, left...)...)
		})
	}
}

func TestTheFileThatWasLastAppliedServesAsBaselineInCI(t *testing.T) {
	m := newTeam(t)
	exported := contents(t, m.export())
	commit := func(amount string) string {
		return file(t, "rules.yaml", strings.Replace(exported, "> 900", amount, 1))
	}
	first := commit("> 901")
	require.NoError(t, os.Chmod(first, 0o400))
	require.Contains(t, m.apply(first), "the baseline in "+first+" was not updated")
	m.refuses("give that earlier file as --base FILE", commit("> 902"))
	second := commit("> 902")
	require.NotContains(t, m.apply(second, "--base", first), "baseline")
	m.apply(commit("> 900"), "--base", second)
	m.expectFilters(bigAsIs, clicksAsIs)
}

func TestAFileWrittenByHandSaysWhatItOverwrites(t *testing.T) {
	m := newTeam(t)
	out := m.apply(file(t, "rules.json", `[{"id": "big", "source_topic": "events", "filter": "this.amount > 1", "owner": "eve"}, {"id": 7}]`))
	require.Contains(t, out, lines(
		"add 7",
		"change big",
		"  - filter: this.amount > 900",
		"  + filter: this.amount > 1",
		"  - target_topic: alerts",
		"note: not in the file, and kept without --prune: clicks",
		"note: written only for a new rule, and left alone in the others: owner",
		"note: the file has no baseline from an export, so it overwrites the texts marked - whoever wrote them",
	))
	m.expect("SELECT id, target_topic, owner FROM rules ORDER BY id", "7|NULL|NULL", "big|NULL|ann", "clicks|alerts|bob")
}

func TestApplyStopsAtWhatOnlyForceWrites(t *testing.T) {
	for rule, cause := range map[string]string{
		`transform: int(this.type)`:            "new failures on 3 of 3 records",
		`target_topic: alarms`:                 `rule "new": the target_topic "alarms" does not exist`,
		`target_topic: "to.{{ this.type }}"`:   `the target_topic "to.click" does not exist`,
		`filter: this.user.idd == 7`:           `rule "new" reads this.user.idd, which no sampled record of its topic has (3 sampled)`,
		`filter: 'this["usr"].id == 7'`:        "reads this.usr, which no sampled record of its topic has (3 sampled)\n--force",
		`source_topic: evnts, filter: "false"`: `no sampled record is from its source_topic "evnts"`,
	} {
		t.Run(cause, func(t *testing.T) {
			m := newTeam(t)
			path := m.yaml("- {id: new, " + rule + "}")
			m.refuses(cause, path)
			m.refuses(cause, path, "--dry-run")
			require.Contains(t, m.apply(path, "--force"), "forced: ")
			require.Equal(t, 3, m.Count("SELECT count(*) FROM rules"))
		})
	}
}

func TestHavingNoRecordsIsNoPass(t *testing.T) {
	m := newTeam(t)
	path := m.yaml("- {id: new, filter: this.gone == nil}")
	m.refuses("there are no records to compare on", path, "--topic", "alerts")
	m.refuses(`cannot be read: topic "missing" does not exist`, path, "--topic", "missing")
	m.apply(path, "--as", "events", "--records", file(t, "values.jsonl", `{"gone": null}`))
	m.apply(m.yaml("- {id: new, filter: this.gone != nil}")) // The rule has read that field all along.
}

func TestRecordsThatAllFailAlreadyAreNoPass(t *testing.T) {
	m := newTeam(t)
	m.Exec("UPDATE rules SET filter = 'int(this.type) > 0' WHERE id = 'big'")
	m.refuses(`rule "new" was not tried: each sampled record of its topic fails`, m.yaml("- {id: new, transform: int(this.type)}"))
	m.apply(m.yaml("- {id: big, source_topic: events, enabled: false}"))
}

func TestUnderIsolationAFailingNeighbourNeitherHidesNorStopsAnything(t *testing.T) {
	m := newTeam(t)
	edit(t, m.config, "rules: { source", "rules: { isolation: rule, source")
	m.Exec("UPDATE rules SET filter = 'int(this.type) > 0' WHERE id = 'big'")
	m.refuses("new failures on 3 of 3 records", m.yaml("- {id: new, transform: int(this.type)}"))
	m.apply(m.yaml("- {id: new, transform: this.type}"))
}

func TestABrokenFileIsNeverWritten(t *testing.T) {
	m := newTeam(t)
	exported := contents(t, m.export())
	cutShort, _, _ := strings.Cut(exported, "- id: clicks")
	_, baseline, _ := strings.Cut(exported, "# Baseline")
	for text, cause := range map[string]string{
		"- {id: good}\n- {id: big, filter: this.n > > 1}": lines("    this.n > > 1", "             ^"),
		"- {id: new, fliter: 'true'}":                     "did you mean filter?",
		"- {id: big, fliter: 'true', enabled: false}":     "did you mean filter?",
		"- {id: big, enabled: maybe}":                     "must hold a boolean",
		"- {id: new, description: hello}":                 "main.rules has no column for its description",
		"- {id: a}\n- {id: a}":                            `two rules with the id "a"`,
		"- {filter: 'true'}":                              "every rule needs one",
		"- id: [":                                         "rules.yaml: yaml: line 1",
		"":                                                "expected a list of rules",
		cutShort:                                          "so it may be cut short",
		strings.Replace(exported, "# was ", "# was no", 1): "this line does not belong in the baseline",
		exported + "# Baseline" + baseline:                 "a second baseline",
	} {
		m.refuses(cause, file(t, "rules.yaml", text), "--force", "--prune")
	}
	m.refuses("not a JSON list of rules", file(t, "rules.json", `[{"id": "a"`), "--force")
	m.refuses(`--overwrite names the rule "bgi"`, m.yaml("[]"), "--overwrite", "bgi")
}

func TestTheFirstRulesGoIntoAnEmptyTable(t *testing.T) {
	t.Parallel()
	m := teamOn(t, polltest.SQLite(t), "SELECT * FROM rules", rulesTable)
	path := m.export()
	edit(t, path, "[]\n", clicksItem)
	m.apply(path)
	m.expectFilters(clicksAsIs)
}

func TestOneRuleIsWrittenWhileAnotherIsBrokenAndThenThatIsMended(t *testing.T) {
	m := newTeam(t)
	m.Exec("UPDATE rules SET filter = 'this.type = = 1', priority = 'high' WHERE id = 'clicks'")
	require.Contains(t, mustRun(t, "", "export", m.config), `warning: the table's row is broken, and is printed as it is: rule "clicks", priority`)
	path := m.export()
	edit(t, path, "> 900", "> 901")
	require.Contains(t, m.apply(path), "this does not touch the held change to clicks")

	edit(t, path, "priority: high", "priority: high\n  enabled: false")
	m.apply(path)
	edit(t, path, "= = 1", `== "click"`)
	edit(t, path, "  priority: high\n  enabled: false\n", "")
	m.apply(path)
	m.expect("SELECT id, priority, enabled FROM rules ORDER BY id", "big|0|1", "clicks|0|1")
	mustRun(t, "", "check", m.config)
}

func TestADSNOfAnotherDatabaseIsNoticed(t *testing.T) {
	m, staging := newTeam(t), polltest.SQLite(t)
	staging.Exec(rulesTable)
	m.refuses("it may be another database", m.yaml("- {id: new}"), "--dsn", staging.DSN)
	require.Zero(t, staging.Count("SELECT count(*) FROM rules"))
}

func TestOnlyAPolledTableIsWritten(t *testing.T) {
	out, code := run(t, "", "apply", "--table", "rules", inline(t, eventRules), file(t, "rules.json", eventRules))
	require.Equal(t, 1, code)
	require.Contains(t, out, "do not come straight from a sql_poll source")
}

func TestAnExportRestoresAnEmptiedTableOnlyWhenAsked(t *testing.T) {
	m := newTeam(t)
	path := m.export()
	m.Exec("DELETE FROM rules")
	out, code := m.write("apply", path)
	require.Equal(t, 1, code, out)
	require.Contains(t, out, "gives no rule at all")
	m.apply(path, "--force")
	m.expectFilters(bigAsIs, clicksAsIs)
}
