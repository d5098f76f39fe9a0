package rulescmd

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:        "export",
		Usage:       "Print the rules as a YAML file for apply, or for git",
		Description: "It prints the table as it is, also rows that are broken or held, so that they can be mended in the file.",
		ArgsUsage:   "CONFIG",
		Flags:       sourceFlags(versionFlag("print the rules that were in force in version `V`, a number or a hash from history")),
		Action:      export,
	}
}

func export(c *cli.Context) error {
	j, err := readJob(c, 1)
	if err != nil {
		return err
	}
	processor, err := oneProcessor(c, j)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if c.IsSet("version") {
		err = exportVersion(c, processor, &out)
	} else {
		err = exportCurrent(c, processor, &out)
	}
	if err != nil {
		return err
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}

func exportCurrent(c *cli.Context, processor *job.Rules, out *bytes.Buffer) error {
	rows, nameless, err := selectRows(c, processor)
	if errors.Is(err, job.ErrNoQuery) {
		return exportInForce(c, processor, out)
	}
	if err != nil {
		return err
	}
	// The secrets' values do not matter, and may be unset where only the database is within reach.
	checked, _, err := rules.Check(rulestable.List(rows), processor.EnvWithoutSecrets())
	if err != nil {
		return err
	}
	for _, r := range checked {
		for _, fault := range r.Faults {
			warn(c, "the table's row is broken, and is printed as it is: %v", fault)
		}
	}
	for _, r := range nameless {
		warn(c, "a row with no id is left out, and only SQL can mend it: %v", r.Faults)
	}
	writeExport(out, rows, baselineOf(rows))
	return nil
}

// exportInForce serves a source that apply cannot write, so its file needs no baseline.
func exportInForce(c *cli.Context, processor *job.Rules, out *bytes.Buffer) error {
	ctx, cancel := withTimeout(c)
	defer cancel()
	loaded, refused := processor.Load(ctx, nil)
	if refused != nil {
		return cmdutil.RulesError(refused)
	}
	for _, change := range loaded.Held {
		warn(c, "the rules in force are printed, without %s", describeHeld(change))
	}
	writeExport(out, rulestable.RowsOf(loaded.Rules.Rules()), nil)
	return nil
}

// exportVersion gives the old rules the baseline of today's table, so that to apply the file brings them back.
func exportVersion(c *cli.Context, processor *job.Rules, out *bytes.Buffer) error {
	versions, err := readHistory(c, processor)
	if err != nil {
		return err
	}
	version, err := findVersion(versions, c.String("version"))
	if err != nil {
		return err
	}
	var now baseline
	switch rows, _, err := selectRows(c, processor); {
	case err == nil:
		now = baselineOf(rows)
	case !errors.Is(err, job.ErrNoQuery):
		warn(c, "the file has no baseline, so apply will overwrite whatever the table holds: %v", err)
	}
	writeExport(out, rulestable.RowsOf(version.Rules), now)
	return nil
}

func selectRows(c *cli.Context, processor *job.Rules) (rows, nameless []*rulestable.Row, _ error) {
	query, err := processor.Query()
	if err != nil {
		return nil, nil, err
	}
	source, err := rulestable.NewSource(query)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	ctx, cancel := withTimeout(c)
	defer cancel()
	if rows, nameless, err = source.Select(ctx); err != nil {
		return nil, nil, fmt.Errorf("cannot load the rules: %w", withCause(ctx, err))
	}
	return rows, nameless, nil
}

// writeExport leaves out a time and a version, so that the same table always gives the same file.
func writeExport(out *bytes.Buffer, rows []*rulestable.Row, b baseline) {
	if b != nil {
		out.WriteString(exportHeader + "\n")
	}
	first := rulestable.ByID(rows)
	for _, r := range slices.DeleteFunc(slices.Clone(rows), func(r *rulestable.Row) bool { return first[r.ID] != r }) {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		writeRule(out, r)
	}
	if len(rows) == 0 {
		out.WriteString("[]\n")
	}
	if b != nil {
		out.WriteByte('\n')
		b.write(out, "\n")
	}
}
