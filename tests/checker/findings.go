package checker

import (
	"fmt"
	"strings"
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
	return fmt.Sprintf("results=%d lost=%d duplicated=%d wrong=%d reordered=%d misplaced=%d aborted=%d partial=%d",
		f.Results, f.Lost, f.Duplicated, f.Wrong, f.Reordered, f.Misplaced, f.Aborted, f.Partial)
}
