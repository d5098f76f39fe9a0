package rulescmd_test

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
)

// The text is pinned whole, since files in git outlast a release.
func TestAnExportReadsWellAndServesEveryCommand(t *testing.T) {
	m := newTeam(t)
	m.Exec(`UPDATE rules SET id = '007', priority = -1, stop = 1, enabled = 0, filter = '!(raw matches "\\d #")' WHERE id = 'clicks'`,
		"UPDATE rules SET transform = '{\r\n  id: this.event_id\r\n}' WHERE id = 'big'")
	path := m.export()
	require.Equal(t, lines(
		"# Exported by `sluice rules export`. Change the rules, and run `sluice rules apply`.",
		"",
		"- id: '007'",
		"  source_topic: events",
		`  filter: '!(raw matches "\\d #")'`,
		"  target_topic: alerts",
		"  priority: -1",
		"  stop: true",
		"  enabled: false",
		"",
		"- id: big",
		"  source_topic: events",
		"  filter: this.amount > 900",
		"  transform: |-",
		"    {",
		"      id: this.event_id",
		"    }",
		"  target_topic: alerts",
		"",
		"# Baseline: what each row of the table was. With it, apply keeps other people's changes. Do not edit it.",
		`# was 717f2a574d011087 "007"`,
		`# was 926351b043a36efe "big"`,
		"# End of the baseline.",
	), contents(t, path))

	inTable := version.FindString(mustRun(t, "", "check", m.config))
	require.Contains(t, mustRun(t, "", "check", "--file", path, m.config), "version "+inTable)
	require.Contains(t, mustRun(t, "", "diff", "--last", "9", m.config, path), "0 differ")
}

func TestRulesFromAnySourceAreExported(t *testing.T) {
	require.Equal(t, lines("- id: 12", "  filter: 'true'"), mustRun(t, "", "export", inline(t, `[{"id": 12, "filter": true}]`)))
}

func TestEveryTextSurvivesTheWayFromTableToFileToTable(t *testing.T) {
	t.Parallel()
	pieces := []string{
		`\`, `\n`, `\\d`, "#", " #", "!", "! ", "0", "007", "1e3", "0x1F", "1_000", ".5", "-", "- ", ": ", ":", "?", "~", "null", "No", "true", "2027-01-04",
		"'", `"`, "`", "{", "}", "{{", "[", "]", ",", "&a", "*a", "|", ">", "%", "@", "<<", "=", "---", "...", "${HOME}", " ", "  ", "\t", "\n", "\n\n", "\r", "\r\n",
		"\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\u202e", "\ufeff", "\ufffd", "é", "上海", "😀", "a", "this.a", "# End of the baseline.",
	}
	random := rand.New(rand.NewPCG(13, 4))
	text := func() (text string) {
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	var rows []map[string]any
	for i := range 1000 { // The rules are disabled, so any text will do for an expression.
		id := strings.Map(func(r rune) rune {
			if r < ' ' || r == 0x7f || r == 0x85 {
				return -1
			}
			return r
		}, text())
		rows = append(rows, map[string]any{"id": id + "_" + strconv.Itoa(i), "filter": text(), "transform": text(), "vars": text(), "enabled": false})
	}
	list, err := json.Marshal(rows)
	require.NoError(t, err)
	original := file(t, "rules.json", string(list))
	first, second := teamOn(t, polltest.SQLite(t), "SELECT * FROM rules", rulesTable), teamOn(t, polltest.SQLite(t), "SELECT * FROM rules", rulesTable)
	first.apply(original)
	exported := first.export()
	require.Contains(t, first.apply(exported), "Nothing to write")
	second.apply(exported, "--base", second.yaml("[]"))
	require.Equal(t, first.rows("SELECT * FROM rules ORDER BY id"), second.rows("SELECT * FROM rules ORDER BY id"))
	want := version.FindString(mustRun(t, "", "check", "--file", original, first.config))
	require.Contains(t, mustRun(t, "", "check", second.config), "1000 rules, 1000 disabled, version "+want)
}
