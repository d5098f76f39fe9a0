package rulescmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules"
)

// exitDiffers lets CI tell a difference from rules that are refused, which exit 1.
const exitDiffers = 2

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:  "diff",
		Usage: "Show which records a change of rules would alter, and how; exit 2 if any",
		Description: "NEW is a JSON or YAML list of rules, or another config. Records come from standard input, a file or topics; " +
			"with none of those, from the topics that CONFIG reads.",
		ArgsUsage: "CONFIG NEW",
		Flags: recordFlags(1000,
			&cli.IntFlag{Name: "examples", Value: 3, Usage: "show `N` records for each rule and effect"},
			&cli.StringSliceFlag{Name: "fail-on", Usage: "exit 2 only for this `EFFECT`: change, appear, vanish, fail, recover or none"},
			&cli.BoolFlag{Name: "json", Usage: "print the report as JSON"},
		),
		Action: diff,
	}
}

func diff(c *cli.Context) error {
	failOn, err := parseEffects(c.StringSlice("fail-on"))
	if err != nil {
		return err
	}
	j, err := readJob(c, 2)
	if err != nil {
		return err
	}
	before, err := loadOne(c, j, "")
	if err != nil {
		return fmt.Errorf("%s:\n%w", j.File, err)
	}
	after, err := loadNew(c, j, before)
	if err != nil {
		return fmt.Errorf("%s:\n%w", c.Args().Get(1), err)
	}
	nothingGiven := !c.IsSet("records") && !c.IsSet("as") && isDevice(c.App.Reader)
	samples, err := readSamples(c, j, nothingGiven, func() {})
	if err != nil {
		return err
	}

	report := newComparison(before.Rules.Version(), after.Rules.Version(), c.Int("examples"))
	oldRules, newRules := newRunner(before), newRunner(after)
	for s := range samples {
		if s.err != nil {
			return s.err
		}
		report.add(s, oldRules.run(s), newRules.run(s))
	}
	if report.Records == 0 { // Otherwise a broken pipe would pass CI.
		return errors.New("there are no records to compare: give --topic, --records, or records on standard input")
	}
	if c.Bool("json") {
		err = json.NewEncoder(c.App.Writer).Encode(report)
	} else {
		err = report.print(c.App.Writer)
	}
	if err == nil && slices.ContainsFunc(failOn, func(e effect) bool { return report.Effects[e] > 0 }) {
		return cli.Exit("", exitDiffers)
	}
	return err
}

// isDevice is true of a terminal and of /dev/null: nobody has piped records in.
func isDevice(r io.Reader) bool {
	file, isFile := r.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func parseEffects(names []string) (chosen []effect, _ error) {
	if len(names) == 0 {
		return effects, nil
	}
	for _, name := range names {
		if name != "none" && !slices.Contains(effects, effect(name)) {
			return nil, fmt.Errorf("--fail-on %q is not one of %v or none", name, effects)
		}
		chosen = append(chosen, effect(name))
	}
	return chosen, nil
}

// loadNew gives a list of rules the tables and secrets of the old ones. Another config brings its own.
func loadNew(c *cli.Context, old *job.Job, before *liverules.State) (*liverules.State, error) {
	path := c.Args().Get(1)
	rows, err := readRules(path)
	if errors.Is(err, errNotAList) {
		j, err := job.Read(path, c.StringSlice("resources")...)
		if err != nil {
			return nil, err
		}
		return loadOne(c, j, "")
	}
	if err != nil {
		return nil, err
	}
	processor, _ := oneProcessor(c, old) // It has been found before.
	after, refused := processor.WithRules(rows).Load(c.Context)
	after.Tables = before.Tables
	return after, cmdutil.RulesError(refused)
}

func (c *comparison) print(out io.Writer) error {
	fmt.Fprintf(out, "Rules %s -> %s on %s: %d differ\n", c.Before, c.After, cmdutil.Count(c.Records, "record"), c.Differ)
	if c.FailBoth > 0 {
		fmt.Fprintf(out, "%s failed under both\n", cmdutil.Count(c.FailBoth, "record"))
	}
	if c.Differ == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name string, cell func(effect) any) {
		fmt.Fprint(table, "\n", cmdutil.Printable(name))
		for _, e := range effects {
			fmt.Fprint(table, "\t", cell(e))
		}
	}
	row("rule", func(e effect) any { return e })
	ids := slices.Sorted(maps.Keys(c.Rules))
	for _, id := range ids {
		row(cmp.Or(id, noRule), func(e effect) any { return c.Rules[id].Effects[e] })
	}
	row("(any rule)", func(e effect) any { return c.Effects[e] })
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		return err
	}
	for _, id := range ids {
		for _, example := range c.Rules[id].Examples {
			fmt.Fprintf(out, "\n%s\n", cmdutil.Printable(fmt.Sprintf("%s: %s, %s", cmp.Or(id, noRule), example.Effect, example.Record)))
			for _, d := range example.Differences {
				fmt.Fprintf(out, "  %s\n", cmdutil.Printable(d.String()))
			}
		}
	}
	return nil
}
