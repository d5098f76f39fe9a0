package rulescmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

// writeFlags are those that apply and rollback share.
func writeFlags(more ...cli.Flag) []cli.Flag {
	return recordFlags(1000, append([]cli.Flag{
		&cli.StringFlag{Name: "table", Usage: "write to `TABLE`, which the config's query reads; it may be schema.table"},
		&cli.StringFlag{Name: "dsn", EnvVars: []string{"SLUICE_WRITE_DSN"}, Usage: "log in with `DSN`, in place of the config's, which may only read"},
		&cli.StringSliceFlag{Name: "where", Usage: "in a table that jobs share, see only rows with `COLUMN=VALUE`, and give new rows that value"},
		&cli.BoolFlag{Name: "dry-run", Usage: "check and compare, and write nothing"},
		&cli.BoolFlag{Name: "force", Usage: "write in spite of new failures, missing topics and fields, or no records; never a broken rule or a conflict"},
		&cli.IntFlag{Name: "examples", Value: 3, Usage: "show `N` records for each rule and effect"},
	}, more...)...)
}

// writer takes changes through their checks and into the table.
type writer struct {
	c         *cli.Context
	job       *job.Job
	processor *job.Rules
	table     *rulestable.Table
}

func openWriter(c *cli.Context, j *job.Job) (*writer, error) {
	if c.String("table") == "" {
		return nil, errors.New("name the table to write with --table")
	}
	scope := map[string]string{}
	for _, term := range c.StringSlice("where") {
		column, value, found := strings.Cut(term, "=")
		if !found {
			return nil, fmt.Errorf("--where %q is not COLUMN=VALUE", term)
		}
		scope[strings.ToLower(column)] = value
	}
	processor, err := oneProcessor(c, j)
	if err != nil {
		return nil, err
	}
	query, err := processor.Query()
	if err != nil {
		return nil, err
	}
	query.DSN = cmp.Or(c.String("dsn"), query.DSN)
	source, err := rulestable.NewSource(query)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	table, err := source.Open(ctx, c.String("table"), scope)
	if err != nil {
		source.Close()
		return nil, printable(withCause(ctx, err))
	}
	return &writer{c, j, processor, table}, nil
}

func (w *writer) carryOut(p plan) error {
	out := w.c.App.Writer
	err := w.checkAndWrite(p)
	switch {
	case errors.Is(err, sql.ErrCommitUnknown):
		return printable(err)
	case err != nil:
		return printable(fmt.Errorf("%w\nNothing was written to %s", err, w.table.Name))
	case len(p.changes) == 0:
		say(out, "Nothing to write to %s.", w.table.Name)
	case w.c.Bool("dry-run"):
		say(out, "This is a dry run, so nothing was written to %s: %s.", w.table.Name, countChanges(p.changes))
	default:
		say(out, "Wrote %s: %s.", w.table.Name, countChanges(p.changes))
	}
	return nil
}

func (w *writer) checkAndWrite(p plan) error {
	out := w.c.App.Writer
	if err := w.refuseBroken(p.changes); err != nil {
		return err
	}
	if err := w.table.Check(p.changes); err != nil {
		return err
	}
	for _, change := range p.changes {
		printChange(out, "", change)
	}
	for _, note := range p.notes {
		say(out, "note: %s", note)
	}
	if len(p.changes) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	objections, err := w.rehearse(p.changes)
	if err != nil {
		return err
	}
	if err := w.heed(objections); err != nil || w.c.Bool("dry-run") {
		return err
	}
	return w.write(p.changes)
}

// heed stops at objections, unless --force is given.
func (w *writer) heed(objections []string) error {
	if len(objections) == 0 {
		return nil
	}
	if !w.c.Bool("force") {
		return fmt.Errorf("stopped, since:\n  %s\n--force writes in spite of this", strings.Join(objections, "\n  "))
	}
	for _, objection := range objections {
		say(w.c.App.Writer, "forced: %s", objection)
	}
	return nil
}

func (w *writer) write(changes []rulestable.Change) error {
	ctx, cancel := withTimeout(w.c)
	defer cancel()
	err := w.table.Write(ctx, changes, func(unselected []*rulestable.Row) error {
		var objections []string
		for _, r := range unselected {
			if r.Enabled {
				objections = append(objections, fmt.Sprintf("the job's query does not select the row of rule %q, so it would not run; --where COLUMN=VALUE gives a new row what the query asks for", r.ID))
			} else {
				say(w.c.App.Writer, "note: the job's query does not select the disabled rule %q, so to the job it is deleted", r.ID)
			}
		}
		return w.heed(objections)
	})
	if errors.Is(err, sql.ErrCommitUnknown) {
		return w.findOutcome(changes, withCause(ctx, err))
	}
	return withCause(ctx, err)
}

// findOutcome looks into the table after a COMMIT that got no answer.
func (w *writer) findOutcome(changes []rulestable.Change, lost error) error {
	const advice = "Run the command again: it writes only what is missing"
	ctx, cancel := withTimeout(w.c)
	defer cancel()
	switch holds, err := w.table.Holds(ctx, changes); {
	case err != nil:
		return fmt.Errorf("%w\nThe outcome is unknown, and %s cannot be read: %w\n%s", lost, w.table.Name, withCause(ctx, err), advice)
	case !holds:
		return fmt.Errorf("%w\nThe outcome is unknown: %s does not have the changes now, but the COMMIT may yet arrive\n%s", lost, w.table.Name, advice)
	}
	warn(w.c, "%v; but a new connection finds every change in the table", lost)
	return nil
}

// printable keeps the lines of an error, and spells out what else a terminal would obey. A database may quote a row.
func printable(err error) error {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = cmdutil.Printable(line)
	}
	return errors.New(strings.Join(lines, "\n"))
}
