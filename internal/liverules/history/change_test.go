package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

// rowsOf reads a table such as "a1 b! c2-": a rule's id, then its text, a ! if that is broken, and a - if it is disabled.
// A word that starts with { is a row as it is.
func rowsOf(t *testing.T, table string) []rules.Row {
	var all []string
	for word := range strings.FieldsSeq(table) {
		text, disabled := strings.CutSuffix(word, "-")
		transform := "'" + text + "'"
		if strings.Contains(text, "!") {
			transform += " +"
		}
		if word[0] != '{' {
			word = fmt.Sprintf(`{"id":%q,"transform":%q,"enabled":%t}`, text[:1], transform, !disabled)
		}
		all = append(all, word)
	}
	rows, _, err := rules.Check([]byte("["+strings.Join(all, ",")+"]"), rules.Env{})
	require.NoError(t, err)
	return rows
}

// running spells the enabled rules in force, with a ~ after one that is withdrawn.
func running(s Set) string {
	var words []string
	for _, rule := range s.Rules {
		if word := strings.Trim(rule.Transform, "'"); s.Withdrawn()[rule.ID] != nil {
			words = append(words, word+"~")
		} else if rule.Enabled {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func TestChanges(t *testing.T) {
	for name, steps := range map[string][]string{
		"a broken row holds up no later change": {"a1 b1: a1 b1", "a1 b!: a1 b1", "a2 b!: a2 b1", "a2- b!: b1", "a2- b2: b2"},
		"half of a transaction never runs":      {"a1 b1 c1: a1 b1 c1", "a2 b! c1: a1 b1 c1", "a2 b! c2: a1 b1 c2", "a2 b2 c2: a2 b2 c2"},
		"disabling the broken row releases":     {"a1 b1: a1 b1", "a2 b!: a1 b1", "a2 b!-: a2"},
		"deleting the broken row releases":      {"a1: a1", "a2 b!: a1", "a2: a2"},
		"taking the broken edit back releases":  {"a1 b1: a1 b1", "a2 b!: a1 b1", "a2 b1: a2 b1"},
		"a swap for a broken rule":              {"a1 c1: a1 c1", "b! c1: a1~ c1", "b1 c1: b1 c1"},
		"a held row can still be switched off":  {"a1 b1: a1 b1", "a2 b!: a1 b1", "a2- b!: a1~ b1", "a1 b!: a1 b1"},
		"a change to a held row is held":        {"a1 b1 c1: a1 b1 c1", "a2 b! c1: a1 b1 c1", "a3 b! c2: a1 b1 c1", "a3 b2 c2: a3 b2 c2"},
		"two mistakes are mended apart":         {"a1 b1 c1: a1 b1 c1", "a! b1 c2: a1 b1 c1", "a! b! c2: a1 b1 c1", "a2 b! c2: a2 b1 c2"},
		"a row that leaves a held change":       {"a1 b1 c1: a1 b1 c1", "a2 b! c1: a1 b1 c1", "a1 b! c2: a1 b1 c2"},
		"a first snapshot runs whole":           {"a1 b!: ", "a1 b! c1: ", "a1 b1 c1: a1 b1 c1"},
		"so does one after an empty table":      {"a1: a1", ": ", "a1 b!: ", "a1 b! c1: "},
		"a repeated id":                         {"a1 b1: a1 b1", "a1 a2 b1: a1 b1", "a2 a1 b2: a1 b2", "a1- a2 b2: a2 b2"},
		"a row with no id":                      {"a1: a1", `a2 {"filter":"true"}: a1`, `a2 {"filter":"true"} b1: a1 b1`, "a2 b1: a2 b1"},
		"an unknown column breaks rows with a value": {
			"a1: a1", `a2 {"id":"b","transform":"'b1'","script":null}: a2 b1`, `a2 {"id":"b","transform":"'b2'","script":"x"}: a2 b1`,
			`a3 {"id":"b","transform":"'b2'","script":"y"}: a2 b1`, `a3 {"id":"b","script":"y","enabled":0}: a3`,
		},
	} {
		var set Set
		for _, step := range steps {
			at := strings.LastIndex(step, ": ")
			set = set.Next(rowsOf(t, step[:at]))
			require.Equal(t, step[at+2:], running(set), "%s, at %s", name, step)
		}
	}
}

func TestNoTransactionRunsInPartAndNoSwitchedOffRuleEmits(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		table := map[string]string{"a": "a0", "b": "b0", "c": "c0", "d": "d0", "e": "e0"}
		words := func() []string { return slices.Sorted(maps.Values(table)) }
		set := Set{}.Next(rowsOf(t, strings.Join(words(), " ")))
		for step := 1; step <= 30; step++ {
			var edited []string
			for range 1 + random.IntN(2) {
				id := string("abcde"[random.IntN(5)])
				table[id], edited = fmt.Sprint(id, step, []string{"", "", "", "!", "-"}[random.IntN(5)]), append(edited, id)
			}
			wasHeld := func(id string) bool {
				return slices.ContainsFunc(set.Held, func(c Change) bool { return slices.Contains(c.IDs(), id) })
			}
			isFree := !slices.ContainsFunc(edited, func(id string) bool { return wasHeld(id) || strings.HasSuffix(table[id], "!") })
			shuffled := words()
			random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			set = set.Next(rowsOf(t, strings.Join(shuffled, " ")))
			require.True(t, set.Next(rowsOf(t, strings.Join(words(), " "))).Equal(set), "seed %d: the same rows are no change", seed)

			inForce := 0
			for _, rule := range set.Rules {
				if slices.Contains(edited, rule.ID) && strings.Trim(rule.Transform, "'") == strings.TrimSuffix(table[rule.ID], "-") {
					inForce++
				}
				emits := rule.Enabled && set.Withdrawn()[rule.ID] == nil
				require.False(t, emits && strings.HasSuffix(table[rule.ID], "-"), "seed %d: %s", seed, rule.ID)
			}
			whole := len(slices.Compact(edited))
			require.True(t, inForce == whole || inForce == 0 && !isFree, "seed %d, step %d: %v gives %s", seed, step, words(), running(set))
			require.Equal(t, strings.Contains(strings.Join(words(), ""), "!"), len(set.Held) > 0, "seed %d", seed)
		}
	}
}
