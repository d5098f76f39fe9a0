package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/kafka"
)

// BackfillCommand gives `sluice backfill`.
func BackfillCommand() *cli.Command {
	return &cli.Command{
		Name:      "backfill",
		Usage:     "Run one rule over records that the job has passed, exactly once",
		ArgsUsage: "CONFIG --rule ID --from TIME",
		Description: `Reads the source topics again beside the running job, evaluates all rules in force, and writes only the results of one. It ends at the offsets where the job first ran that rule, so a new rule gets its past with no gap and no overlap. A record that the rule fails on becomes a dead letter that owes only that rule.

A time stands for the first record of each partition that has this timestamp or a later one. After an interruption, the same command goes on. A compacted target is refused.`,
		Flags: sharedFlags(
			&cli.StringFlag{Name: "rule", Usage: "the `ID` of the rule to run"},
			&cli.StringFlag{Name: "from", Usage: "begin at this `TIME`, such as 2026-03-01T00:00:00Z, or at earliest"},
			&cli.StringFlag{Name: "to", Usage: "end before this `TIME`, or at latest, and not where the job first ran the rule"},
			&cli.BoolFlag{Name: "force", Usage: "go on where a replay may have run the rule on letters that have since expired, and double those results"},
		),
		Action: withSetup(runBackfill),
	}
}

func runBackfill(ctx context.Context, c *cli.Context, s *setup) (err error) {
	b := &bounds{setup: s, rule: c.String("rule"), flags: flags{c.String("from"), c.String("to")}, force: c.Bool("force"), said: map[string]bool{}}
	if err := b.readFlags(c); err != nil {
		return err
	}
	if s.consumer == nil {
		return fmt.Errorf("%s: a backfill reads topics again, and a poll keeps no past rows. To poll rows again for all rules, use `sluice cursor set`", s.job.Input)
	}
	if b.sources, err = s.consumer.NewOnlooker(); err != nil {
		return err
	}
	defer b.sources.Close()
	at, _, err := s.look(ctx)
	if err != nil {
		return err
	}
	p := &pass{
		setup: s, work: &backfill{rule: b.rule, survey: b.survey, scan: s.eachLetter}, from: b.sources.Peeker, unit: "records", tally: newTally(),
		onlyLooks: s.dryRun, stored: at.bytes(), overwrite: refuseToOverwrite,
	}
	err = p.run(ctx)
	if errors.As(err, new(overwriting)) {
		err = fmt.Errorf("%w, so a backfill would bring older values and deleted keys back. Give the rule another target, "+
			"or stop the job and move it back with `sluice cursor set`", err)
	}
	s.printBackfill(c.App.Writer, b.rule, p.tally, err == nil)
	return err
}

func (b *bounds) readFlags(c *cli.Context) (err error) {
	if b.rule == "" || !c.IsSet("from") {
		return errors.New("say which rule to run and from when: --rule ID --from TIME")
	}
	if b.from, err = kafka.ParseStart(c.String("from")); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if !c.IsSet("to") {
		return nil
	}
	to, err := kafka.ParseStart(c.String("to"))
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if b.to = &to; !b.from.Before(to) {
		return fmt.Errorf("--from %s is not before --to %s", b.from, to)
	}
	return nil
}

func (s *setup) printBackfill(w io.Writer, rule string, t *tally, finished bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := fmt.Sprintf("%d delivered, %d %s, %d failed", t.fates[delivered], t.fates[dropped], s.withoutResult("with no result"), t.fates[failed]+t.fates[kept])
	switch {
	case t.taken() == 0 && !finished:
	case t.taken() == 0:
		fmt.Fprintf(w, "No records are left to backfill for rule %q in that range.\n", rule)
	case s.dryRun:
		fmt.Fprintf(w, "Dry run, nothing was written. A backfill would run rule %q over %d records: %s.\n", rule, t.taken(), counts)
	default:
		fmt.Fprintf(w, "Backfilled rule %q over %d records: %s.\n", rule, t.taken(), counts)
	}
	t.printDetails(w)
	printNote(w, "%d records were skipped, since a replay has run the rule on them.", t.fates[replayedBefore])
}
