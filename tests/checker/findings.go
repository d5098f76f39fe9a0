package checker

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

const examplesPerKind = 3

// Anomalies counts what breaks the promise.
type Anomalies struct {
	Lost       int // results that are due and absent
	Duplicated int // further copies of a result
	Wrong      int // records that are due nowhere with this topic, key and value
	Reordered  int // results that come after a later one from the same source partition
	Misplaced  int // results in another partition than the Java client gives their key
	Aborted    int // results of source records whose transaction was aborted
	Partial    int // source records whose results and offset did not commit as one
	RuleAnomalies
}

// RuleAnomalies counts what breaks the promise of a table that several owners share.
type RuleAnomalies struct {
	Premature int // results of a text while its change was held
	Leaked    int // results of a rule for records that were sent after every replica had stopped it
	Regressed int // results that the job made with an older text than it had used earlier in their source partition
	Delayed   int // results that came only by a replay, though nothing was wrong with their own rule
}

// Findings are the outcome of a check.
type Findings struct {
	Anomalies
	Results  int // records seen
	Examples []string
}

// Err describes the anomalies, if there are any.
func (f Findings) Err() error {
	if f.Anomalies == (Anomalies{}) {
		return nil
	}
	return fmt.Errorf("%s\n%s", f, strings.Join(f.Examples, "\n"))
}

func (f Findings) String() string {
	counts := fmt.Sprintf("results=%d lost=%d duplicated=%d wrong=%d reordered=%d misplaced=%d aborted=%d partial=%d",
		f.Results, f.Lost, f.Duplicated, f.Wrong, f.Reordered, f.Misplaced, f.Aborted, f.Partial)
	if f.RuleAnomalies == (RuleAnomalies{}) {
		return counts
	}
	return fmt.Sprintf("%s premature=%d leaked=%d regressed=%d delayed=%d", counts, f.Premature, f.Leaked, f.Regressed, f.Delayed)
}

func (f *Findings) note(count *int, kind string, r *kgo.Record) {
	*count++
	if *count <= examplesPerKind {
		f.Examples = append(f.Examples,
			fmt.Sprintf("%s: %s:%d:%d key %q value %.300s headers %.200q", kind, r.Topic, r.Partition, r.Offset, r.Key, r.Value, r.Headers))
	}
}

func (f *Findings) noteSource(count *int, n int, what string, feed workload.Feed, i int) {
	if *count < examplesPerKind {
		topic, partition := feed.Place(i)
		f.Examples = append(f.Examples, fmt.Sprintf("record %d of %s:%d %s", i, topic, partition, what))
	}
	*count += n
}
