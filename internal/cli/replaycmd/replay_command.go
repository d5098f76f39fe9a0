package replaycmd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/txn"
)

// Command gives `sluice replay`.
func Command() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "Run the dead letters through the pipeline again, exactly once",
		ArgsUsage: "CONFIG",
		Description: `Takes the dead letters that are there now and that no earlier replay has taken. Each runs through the config's processors and output as the record that it was made of, and gives the results that it still owes. A letter that fails again, whose rule is disabled or gone, or that the flags pass over stays for a later replay.

The job may keep running, unless a result goes to a compacted topic. A replay that is interrupted goes on where it stopped.`,
		Flags: sharedFlags(
			&cli.StringFlag{Name: "rule", Usage: "write only the results of the rule with this `ID`"},
			&cli.StringFlag{Name: "since", Usage: "take only the letters that failed at this `TIME` or later, such as 2026-03-01T00:00:00Z"},
			&cli.BoolFlag{Name: "again", Usage: "also take the letters that an earlier replay has taken, which doubles the results that it delivered"},
		),
		Action: withSetup(runReplay),
	}
}

func runReplay(ctx context.Context, c *cli.Context, s *setup) error {
	if err := s.needLetterTopic(); err != nil {
		return err
	}
	asked, err := readSelection(c)
	if err != nil {
		return err
	}
	at, letters, err := s.look(ctx)
	if err != nil {
		return err
	}
	r := replay{owner: s.owner, selection: asked, again: c.Bool("again"), run: rand.Text(), letters: letters, scan: s.eachLetter}
	if r.again {
		fmt.Fprintln(s.notes, "With --again, each record whose letter an earlier replay has taken runs once more, and the results that it gave then are doubled.")
	}
	counts := newTally()
	if _, waiting := at.split(letters); len(waiting) > 0 || r.again || r.Rule != "" {
		err = s.replay(ctx, r, at.bytes(), counts)
	}
	s.printReplay(c.App.Writer, counts, err == nil)
	return err
}

func (s *setup) needLetterTopic() error {
	if len(s.letterOutputs) == 0 {
		return fmt.Errorf("%s has no kafka_txn output with a dead_letter_topic, so there is nothing to replay", s.job.File)
	}
	return nil
}

func readSelection(c *cli.Context) (selection, error) {
	asked := selection{Rule: c.String("rule")}
	if c.IsSet("rule") && asked.Rule == "" { // as from a variable that is not set
		return asked, errors.New("--rule is empty: give the id of a rule, or leave the flag out")
	}
	if c.IsSet("since") {
		since, err := time.Parse(time.RFC3339, c.String("since"))
		if err != nil {
			return asked, fmt.Errorf("--since: %q is not a time with its zone, such as 2026-03-01T00:00:00Z", c.String("since"))
		}
		asked.Since = since.UnixMilli()
	}
	return asked, nil
}

// overwriting ends a pass that has met a result for a target which keeps only the last value of each key.
type overwriting struct{ target string }

func (o overwriting) Error() string { return o.target + " keeps only the last value of each key" }

func refuseToOverwrite(_ *txn.Result, slot txn.Slot) (bool, error) {
	return false, overwriting{slot.Target}
}

// replay first takes it that no target is compacted, since targets may come from the data. So the usual replay sends
// each letter through the pipeline once, beside the running job. Each pass gets a copy of the work.
func (s *setup) replay(ctx context.Context, r replay, stored []byte, counts *tally) error {
	newPass := func(stored []byte) *pass {
		return &pass{setup: s, work: new(r), from: s.peeker, unit: "dead letters", tally: counts, onlyLooks: s.dryRun, stored: stored}
	}
	plain := newPass(stored)
	plain.overwrite = refuseToOverwrite
	err := plain.run(ctx)
	met, overwrites := errors.AsType[overwriting](err)
	if !overwrites {
		return err
	}
	if err := s.replayInOrder(ctx, newPass(plain.stored), newPass(plain.stored)); err != nil {
		return fmt.Errorf("%w, and a replay must not bring an older one back: %w", met, err)
	}
	return nil
}

func (s *setup) printReplay(w io.Writer, t *tally, finished bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := strings.Join(s.letterTopics(), ", ")
	counts := fmt.Sprintf("%d delivered, %d %s, %d failed again, %d kept, %d superseded",
		t.fates[delivered], t.fates[dropped], s.withoutResult("dropped by a rule"), t.fates[failed], t.fates[kept], t.fates[superseded]+t.fates[backfilledBefore])
	switch {
	case t.taken() == 0 && !finished:
	case t.taken() == 0:
		fmt.Fprintf(w, "No dead letters to replay in %s.\n", from)
	case s.dryRun:
		fmt.Fprintf(w, "Dry run, nothing was written. A replay would take %d dead letters from %s: %s.\n", t.taken(), from, counts)
	default:
		fmt.Fprintf(w, "Replayed %d dead letters from %s: %s.\n", t.taken(), from, counts)
	}
	t.printDetails(w)
	printNote(w, "%d of the letters that stay have given the results of their other rules.", t.partly)
	doubled := "is now"
	if s.dryRun {
		doubled = "would be"
	}
	printNote(w, "%d of the letters had been taken before, and give %d results. Each of those that an earlier replay delivered %s there twice.", t.again, t.againResults, doubled)
	printNote(w, "%d of the superseded letters owe only rules that a backfill has run on their records.", t.fates[backfilledBefore])
	printNote(w, "%d letters stay for a later replay, with what the flags did not ask for.", t.stayed)
	printNote(w, "%d records were passed over, since they are not dead letters of this job.", t.fates[foreign])
}
