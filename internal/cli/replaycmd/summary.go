package replaycmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
)

const shownLines = 10

// summary is what a replay has committed so far, or in a dry run would have.
type summary struct {
	Taken, Skipped int64
	Total, Left    int64            // offsets, as a measure of progress
	Results        map[string]int64 // by topic
	Failed         map[string]int64 // letters that went back, by cause
}

func (r *replay) printSummary(w io.Writer, finished bool) {
	s, from := r.soFar(), strings.Join(r.topics, ", ")
	var failed int64
	for _, n := range s.Failed {
		failed += n
	}
	switch {
	case s.Taken == 0 && finished:
		fmt.Fprintf(w, "No dead letters to replay in %s.\n", from)
	case r.dryRun:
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
		fmt.Fprintf(w, "%10d  %s\n", counts[name], cmdutil.Printable(name))
	}
	if more := len(names) - shownLines; more > 0 {
		fmt.Fprintf(w, "%10s  and %d more\n", "", more)
	}
}
