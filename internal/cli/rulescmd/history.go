package rulescmd

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "Show when each version of the rules came into force, and what it changed",
		ArgsUsage: "CONFIG [RULE]",
		Flags:     sourceFlags(),
		Action:    showHistory,
	}
}

func showHistory(c *cli.Context) error {
	j, err := readJob(c, min(max(c.NArg(), 1), 2))
	if err != nil {
		return err
	}
	processor, err := oneProcessor(c, j)
	if err != nil {
		return err
	}
	versions, err := readHistory(c, processor)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(c.App.Writer)
	only, shown := c.Args().Get(1), 0
	var previous history.Version
	for i, version := range versions {
		if step := stepBetween(previous.Set, version.Set, only); only == "" || !step.isEmpty() {
			if shown++; shown > 1 {
				fmt.Fprintln(out)
			}
			printHeading(out, version, previous, i == len(versions)-1)
			step.print(out, i == 0 && only == "")
		}
		previous = version
	}
	if shown == 0 {
		return errNeverInForce(only, versions)
	}
	return out.Flush()
}

func printHeading(out io.Writer, version, previous history.Version, isLast bool) {
	remark := ""
	if isLast {
		remark = ", the latest"
	}
	say(out, "version %d  %s  %s  %s%s", version.Number, version.Version(), version.At.UTC().Format(time.RFC3339), cmdutil.Count(len(version.Rules), "rule"), remark)
	if version.Number != previous.Number+1 {
		say(out, "  note: version %d is not on record, so what follows may have happened earlier", version.Number-1)
	}
}

// step is what one version did to the one before.
type step struct {
	changes  []rulestable.Change
	held     []history.Change
	released []string // These rules were held, and no longer are.
}

// stepBetween looks at every rule, or at only one.
func stepBetween(before, after history.Set, only string) (s step) {
	matters := func(id string) bool { return only == "" || id == only }
	old, now := rulesByID(before), rulesByID(after)
	for _, rule := range after.Rules {
		if matters(rule.ID) && rule != old[rule.ID] {
			s.changes = append(s.changes, rulestable.Change{ID: rule.ID, Before: rowOf(old, rule.ID), After: rowOf(now, rule.ID)})
		}
	}
	for _, rule := range before.Rules {
		if _, kept := now[rule.ID]; matters(rule.ID) && !kept {
			s.changes = append(s.changes, rulestable.Change{ID: rule.ID, Before: rowOf(old, rule.ID)})
		}
	}
	stillHeld := map[string]bool{}
	for _, change := range after.Held {
		// One rule's history leaves out the versions through which it only stayed held.
		isSame := func(earlier history.Change) bool { return maps.Equal(earlier.Rows, change.Rows) }
		if only == "" || slices.Contains(change.IDs(), only) && !slices.ContainsFunc(before.Held, isSame) {
			s.held = append(s.held, change)
		}
		for _, id := range change.IDs() {
			stillHeld[id] = true
		}
	}
	for _, change := range before.Held {
		s.released = append(s.released, slices.DeleteFunc(change.IDs(), func(id string) bool { return stillHeld[id] || !matters(id) })...)
	}
	return s
}

func (s step) isEmpty() bool { return len(s.changes)+len(s.held)+len(s.released) == 0 }

// print only names the rules of the first version, which may be thousands.
func (s step) print(out io.Writer, onlyNames bool) {
	var ids []string
	for _, change := range s.changes {
		if ids = append(ids, change.ID); !onlyNames {
			printChange(out, "  ", change)
		}
	}
	if onlyNames && len(ids) > 0 {
		say(out, "  begins with %s", someOf(ids))
	}
	if len(s.released) > 0 {
		say(out, "  no longer held: %s", someOf(s.released))
	}
	for _, change := range s.held {
		printHeld(out, change)
	}
}
