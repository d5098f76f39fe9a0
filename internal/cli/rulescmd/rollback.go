package rulescmd

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name:  "rollback",
		Usage: "Write a rule's earlier text to the table, with the checks of apply",
		Description: "It takes the latest text in the job's history that differs from the rule's row. " +
			"So it also restores a deleted rule, and mends a row that is broken and held.",
		ArgsUsage: "CONFIG RULE",
		Flags:     writeFlags(versionFlag("take the text that was in force in version `V`, a number or a hash from history")),
		Action:    rollback,
	}
}

func rollback(c *cli.Context) error {
	j, err := readJob(c, 2)
	if err != nil {
		return err
	}
	w, err := openWriter(c, j)
	if err != nil {
		return err
	}
	defer w.table.Close()
	versions, err := readHistory(c, w.processor)
	if err != nil {
		return err
	}
	id := c.Args().Get(1)
	current, selected := w.table.Find(id)
	if current != nil && !selected && current.Enabled {
		return fmt.Errorf("the job's query does not select the row of rule %q in %s, so it may be another job's by now: "+
			"mark this job's rows with --where COLUMN=VALUE, or mend the row in SQL", id, w.table.Name)
	}
	var version history.Version
	if c.IsSet("version") {
		version, err = findVersion(versions, c.String("version"))
	} else {
		version, err = versionBefore(versions, id, current)
	}
	if err != nil {
		return err
	}
	earlier := rowOf(rulesByID(version.Set), id)
	if earlier == nil {
		return fmt.Errorf("version %d has no rule %q, and rollback deletes none: %s", version.Number, id, howToStop)
	}
	say(c.App.Writer, "Rule %q as it was in version %d, of %s:", id, version.Number, version.At.UTC().Format(time.RFC3339))
	var p plan
	if earlier.Fingerprint() != current.Fingerprint() {
		p.changes = []rulestable.Change{{ID: id, Before: current, After: earlier}}
	}
	return w.carryOut(p)
}

const howToStop = "to stop a rule, apply it with enabled: false, or leave it out with --prune"

// versionBefore gives the latest version in which a rule had another text than its row has. The row may be nil.
func versionBefore(versions []history.Version, id string, current *rulestable.Row) (history.Version, error) {
	wasInForce := false
	for _, version := range slices.Backward(versions) {
		earlier := rowOf(rulesByID(version.Set), id)
		if earlier != nil && earlier.Fingerprint() != current.Fingerprint() {
			return version, nil
		}
		wasInForce = wasInForce || earlier != nil
	}
	if !wasInForce {
		return history.Version{}, fmt.Errorf("%w, so it has no earlier text: check its id; %s", errNeverInForce(id, versions), howToStop)
	}
	return history.Version{}, fmt.Errorf("rule %q has no earlier text in the history, which has %s, and rollback deletes no rule: %s", id, span(versions), howToStop)
}
