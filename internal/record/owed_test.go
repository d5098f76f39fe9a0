package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func storedWith(headers ...Header) *Entry {
	letter := storedLetter
	letter.Headers = slices.Concat(letter.Headers, headers)
	return &letter
}

// These are format 2. Every later release must read them.
func TestALetterNamesWhatItOwes(t *testing.T) {
	for stored, c := range map[string]struct {
		owed Owed
		owes string // of a, b and c
	}{
		`{"rules":["a","b"]}`:             {Owed{Rules: []string{"a", "b"}}, "ab"},
		`{"rules":["a"],"swap":["c"]}`:    {Owed{Rules: []string{"a"}, Swap: []string{"c"}}, "ac"},
		`{"swap":["c"],"others":true}`:    {Owed{Swap: []string{"c"}, Others: true}, "abc"},
		`{"except":["b"]}`:                {Owed{Except: []string{"b"}}, "ac"},
		`{"rules":["b"],"backfill":true}`: {Owed{Rules: []string{"b"}, Backfill: true}, "b"},
	} {
		letter := DeadLetter{Original: &original, Cause: "broken", Rule: "clean", Job: "etl", Owed: c.owed}
		entry := storedWith(header("sluice_format", "2"), header("sluice_owes", stored))
		require.Equal(t, *entry, letter.Entry(start))
		read, err := ReadDeadLetter(entry)
		require.NoError(t, err)
		require.Equal(t, letter, read)
		for _, rule := range []string{"a", "b", "c"} {
			require.Equal(t, strings.Contains(c.owes, rule), read.Owed.Includes(rule), "%s in %s", rule, stored)
		}
	}
}

func TestARecordsOwnHeaderDoesNotSayWhatIsOwed(t *testing.T) {
	posing := storedWith(header("sluice_format", "2"), header("sluice_owes", `{"rules":["a"]}`))
	for _, owed := range []Owed{{}, {Rules: []string{"b"}}} {
		read, err := ReadDeadLetter(new(DeadLetter{Original: posing, Owed: owed}.Entry(start)))
		require.NoError(t, err)
		require.Equal(t, owed, read.Owed)
		require.Equal(t, posing.Headers, read.Original.Headers)
	}
}

func TestALetterThatCannotBeReadDoesNotOweEveryRule(t *testing.T) {
	unreadable := func(why string, headers ...Header) {
		t.Helper()
		entry := storedWith(headers...)
		entry.Topic, entry.Offset = "dead", 7
		read, err := ReadDeadLetter(entry)
		require.ErrorContains(t, err, "the dead letter at dead:0:7 cannot be read: "+why)
		require.NotErrorIs(t, err, ErrNoDeadLetter)
		require.Equal(t, "etl", read.Job)
	}
	unreadable(`its sluice_format is "3"`, header("sluice_format", "3"), header("sluice_owes", `{"rules":["a"]}`))
	unreadable("its header sluice_format is missing", header("sluice_owes", `{"rules":["a"]}`))
	unreadable("its header sluice_owes is missing", header("sluice_format", "2"))
	for _, damaged := range []string{`{"rules":["a"`, `{}`, `null`, `{"rules":[]}`, `{"rulez":["a"],"backfill":true}`, `{"rules":["a"]} x`, `{"rules":"a"}`} {
		unreadable("its header sluice_owes is missing or damaged", header("sluice_format", "2"), header("sluice_owes", damaged))
	}
}

func TestWhatALetterOwesDoesNotMakeItLarger(t *testing.T) {
	letter := DeadLetter{Original: &original, Cause: strings.Repeat("e", 5000)}
	largest := Size(new(letter.Entry(start)))
	for letter.Owed.Rules = []string{"<a>"}; letter.Owed.Fits(); letter.Owed.Rules = append(letter.Owed.Rules, "<a>") {
		const framing = 8 // of two more headers
		require.LessOrEqual(t, Size(new(letter.Entry(start)))+framing, largest)
	}
	require.Greater(t, len(letter.Owed.Rules), 20)
}

func TestTheLettersOfASeriesShareOnlyWhatIsTheSame(t *testing.T) {
	var series LetterSeries
	var got, want []Entry
	letter := DeadLetter{Original: &original}
	for _, change := range []func(l *DeadLetter){
		func(l *DeadLetter) { l.Original.Offset++ }, func(l *DeadLetter) { l.Original.Timestamp = start },
		func(l *DeadLetter) { l.Original.Partition++ }, func(l *DeadLetter) { l.Original.Topic = "other" },
		func(l *DeadLetter) { l.Cause = "c" }, func(l *DeadLetter) { l.Rule = "r" }, func(l *DeadLetter) { l.Job = "j" },
		func(l *DeadLetter) { l.Owed.Rules = []string{"a"} }, func(l *DeadLetter) { l.Owed.Swap = []string{"b"} },
		func(l *DeadLetter) { l.Owed.Others = true }, func(l *DeadLetter) { l.Owed.Except = []string{"c"} },
		func(l *DeadLetter) { l.Owed.Backfill = true }, func(l *DeadLetter) { l.Owed = Owed{} },
	} {
		letter.Original = new(*letter.Original)
		change(&letter)
		got, want = append(got, series.Entry(&letter, start)), append(want, letter.Entry(start))
	}
	require.Equal(t, want, got)
}
