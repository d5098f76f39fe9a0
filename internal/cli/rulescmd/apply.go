package rulescmd

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/urfave/cli/v2"
)

func applyCommand() *cli.Command {
	return &cli.Command{
		Name:  "apply",
		Usage: "Check a file of rules, compare it on real records, and write it to the table in one transaction",
		Description: "FILE is a JSON or YAML list of rules. If export made it, rows that others have changed since are kept, " +
			"and the baseline at its end is brought up to date. Records come from the topics that CONFIG reads, unless an option chooses others.",
		ArgsUsage: "CONFIG FILE",
		Flags: writeFlags(
			&cli.BoolFlag{Name: "prune", Usage: "delete the job's rules that the file does not have"},
			&cli.StringSliceFlag{Name: "overwrite", Usage: "let the file win for `RULE`, even if its row has changed since the export"},
			&cli.StringFlag{Name: "base", Usage: "take the rules in `FILE`, the one that was last applied, for the baseline, and change no file"},
		),
		Action: apply,
	}
}

func apply(c *cli.Context) error {
	j, err := readJob(c, 2)
	if err != nil {
		return err
	}
	file, err := readRulesFile(c.Args().Get(1))
	if err != nil {
		return err
	}
	from := file.baseline
	if c.IsSet("base") {
		earlier, err := readRulesFile(c.String("base"))
		if err != nil {
			return fmt.Errorf("--base: %w", err)
		}
		from = baselineOf(earlier.rows)
	}
	w, err := openWriter(c, j)
	if err != nil {
		return err
	}
	defer w.table.Close()
	if len(from) > 0 && len(w.table.Selected) == 0 { // Each rule would be left alone, as one that someone has deleted.
		if !c.Bool("force") {
			return fmt.Errorf("the job's query gives no rule at all, so the job waits. To restore every rule of %s, use --force", file.path)
		}
		from = baseline{}
	}
	p, err := planner{table: w.table, baseline: from, prune: c.Bool("prune"), overwrite: c.StringSlice("overwrite")}.planFor(file.rows)
	if err != nil {
		return err
	}
	if len(p.conflicts) > 0 {
		return errors.New(strings.Join(p.conflicts, "\n") + conflictAdvice)
	}
	if from == nil && overwritesAny(p) {
		p.notes = append(p.notes, "the file has no baseline from an export, so it overwrites the texts marked - whoever wrote them")
	}
	if err := w.carryOut(p); err != nil {
		return err
	}
	if !c.Bool("dry-run") && !c.IsSet("base") && !maps.Equal(p.next, from) {
		recordBaseline(c, file, p.next)
	}
	return nil
}

const conflictAdvice = `
Nothing was written. ` + "`sluice rules history`" + ` shows when each rule changed, but not who changed it.
  If someone else did, export again and repeat your edit, or let the file win with --overwrite RULE.
  If an earlier apply of this file did, and its new baseline was not kept, give that earlier file as --base FILE.
  If the row is another job's, take another id, or mark this job's rows with --where COLUMN=VALUE.`

func overwritesAny(p plan) bool {
	for _, change := range p.changes {
		if change.Before != nil {
			return true
		}
	}
	return false
}

// recordBaseline only warns of a failure, since the table has been written.
func recordBaseline(c *cli.Context, file *rulesFile, next baseline) {
	if err := file.saveBaseline(next); err != nil {
		warn(c, "the baseline in %s was not updated: %v. Before its next edit, export again or keep a copy for --base", file.path, err)
		return
	}
	say(c.App.Writer, "Updated the baseline in %s: commit it with the rules.", file.path)
}
