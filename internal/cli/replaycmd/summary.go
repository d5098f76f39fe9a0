package replaycmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/replay"
)

const shownLines = 10

func printSummary(w io.Writer, job replay.Job, s replay.Summary, finished bool) {
	from := strings.Join(job.Topics, ", ")
	var failed int64
	for _, n := range s.Failed {
		failed += n
	}
	switch {
	case s.Taken == 0 && finished:
		fmt.Fprintf(w, "No dead letters to replay in %s.\n", from)
	case job.DryRun:
		fmt.Fprintf(w, "Dry run, nothing was written. Of %d dead letters in %s, %d would pass and %d would fail again.\n", s.Taken, from, s.Taken-failed, failed)
	default:
		fmt.Fprintf(w, "Replayed %d dead letters from %s: %d passed, %d failed again and went back.\n", s.Taken, from, s.Taken-failed, failed)
	}
	printCounts(w, "Results", s.Results)
	printCounts(w, "Failures", s.Failed)
	if s.Skipped > 0 {
		fmt.Fprintf(w, "\nPassed over %d records that are not dead letters of this job's sources.\n", s.Skipped)
	}
}

func printCounts(w io.Writer, title string, counts map[string]int64) {
	if len(counts) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s:\n", title)
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), shownLines)] {
		fmt.Fprintf(w, "%10d  %s\n", counts[name], printable(name))
	}
	if more := len(names) - shownLines; more > 0 {
		fmt.Fprintf(w, "%10s  and %d more\n", "", more)
	}
}

// printable keeps a cause that quotes a record from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
