package faults

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/tests/checker"
)

// Activity is what the owners of a table have done, and what came of it.
type Activity struct {
	checker.Traffic
	Edits, Held, Swaps, Retirements int
	Rollbacks, Replays, Backfills   int
	Interrupted                     int // replays and backfills that were killed in a transaction
}

func (a *Activity) String() string {
	return fmt.Sprintf("edits=%d held=%d swaps=%d retirements=%d rollbacks=%d replays=%d backfills=%d interrupted=%d\n"+
		"letters=%d unharmed=%d replayed=%d backfilled=%d kept=%d",
		a.Edits, a.Held, a.Swaps, a.Retirements, a.Rollbacks, a.Replays, a.Backfills, a.Interrupted,
		a.Letters, a.Unharmed, a.Replayed, a.Backfilled, a.Kept)
}

// err fails a run in which any of these never happened, since a checker finds nothing wrong with an idle job.
func (a *Activity) err() error {
	for _, count := range strings.Fields(a.String()) {
		if strings.HasSuffix(count, "=0") {
			return fmt.Errorf("the run proves too little, with %s", count)
		}
	}
	return nil
}
