package replaycmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/cli/cmdutil"
)

const (
	shownLines  = 10
	maxCauses   = 1000
	otherCauses = "other causes"
)

// tally is what a command has committed so far, or in a dry run would have.
type tally struct {
	mu          sync.Mutex
	total, left int64 // offsets, as a measure of progress
	fates       [fates]int64
	results     map[string]int64          // by target
	causes      map[fate]map[string]int64 // of the fates that left a letter
	stayed      int64                     // letters that went back with rules that the flags did not ask for
	partly      int64                     // letters that gave some results, and stay for the rest

	again, againResults int64 // of letters that an earlier replay had taken
}

func newTally() *tally {
	return &tally{results: map[string]int64{}, causes: map[fate]map[string]int64{failed: {}, kept: {}}}
}

func (t *tally) begin(left int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total, t.left = max(t.total, left), left
}

func (t *tally) add(items []*item, results map[string]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for target, n := range results {
		t.results[target] += n
	}
	for _, it := range items {
		t.left -= length(it.read)
		t.fates[it.fate]++
		if causes, cause := t.causes[it.fate], it.cause; causes != nil {
			if causes[cause] == 0 && len(causes) >= maxCauses {
				cause = otherCauses
			}
			causes[cause]++
		}
		if it.stays != nil && (it.original != nil || it.fate == passedOver) {
			t.stayed++
		}
		if it.results > 0 && it.fate != delivered {
			t.partly++
		}
		if it.again {
			t.again++
			t.againResults += it.results
		}
	}
}

// taken is the sum of the counts that a summary begins with.
func (t *tally) taken() int64 {
	return t.fates[delivered] + t.fates[dropped] + t.fates[failed] + t.fates[kept] + t.fates[superseded] + t.fates[backfilledBefore]
}

func (t *tally) printProgress(w io.Writer, unit string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total > 0 {
		fmt.Fprintf(w, "%3d%%  %d %s\n", 100*(t.total-t.left)/t.total, t.taken(), unit)
	}
}

// printDetails is for a caller that holds the lock.
func (t *tally) printDetails(w io.Writer) {
	printCounts(w, "Results", t.results)
	printCounts(w, "Failures", t.causes[failed])
	printCounts(w, "Kept for a later replay", t.causes[kept])
}

// timeText spells a time in milliseconds as the flags take it.
func timeText(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

// printNote prints a line that begins with a count, unless that is zero.
func printNote(w io.Writer, format string, count int64, more ...any) {
	if count > 0 {
		fmt.Fprintf(w, "\n"+format+"\n", append([]any{count}, more...)...)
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

// withoutResult names the fate of a record that gave a kafka_txn output nothing. What a stock output takes is not seen here.
func (s *setup) withoutResult(name string) string {
	if s.job.UnstagedOutput() != nil {
		return name + " or left to a stock output"
	}
	return name
}
