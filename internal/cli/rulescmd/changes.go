package rulescmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/sql/rulestable"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// printChange shows a change column by column, with all of each text: it may be the last trace of what is overwritten.
func printChange(out io.Writer, indent string, change rulestable.Change) {
	verb, columns := "change", []string(nil)
	switch {
	case change.After == nil:
		verb, columns = "delete", change.Before.SetColumns()[1:]
	case change.Before == nil:
		verb, columns = "add", change.After.SetColumns()[1:]
	default:
		columns = change.Columns()
	}
	fmt.Fprintf(out, "%s%s %s\n", indent, verb, cmdutil.Printable(change.ID))
	for _, column := range columns {
		printCell(out, indent+"  - ", column, change.Before)
		printCell(out, indent+"  + ", column, change.After)
	}
}

// printCell begins each line of a text with the prefix, so that no text can pass for a line of our own.
func printCell(out io.Writer, prefix, column string, r *rulestable.Row) {
	if r == nil || r.Text(column) == "" {
		return
	}
	label := column + ": "
	for line := range strings.SplitSeq(r.Text(column), "\n") {
		fmt.Fprintf(out, "%s%s%s\n", prefix, label, cmdutil.Printable(line))
		label = strings.Repeat(" ", len(label))
	}
}

// countChanges gives a text such as "1 added, 2 changed, 0 deleted".
func countChanges(changes []rulestable.Change) string {
	var added, deleted int
	for _, change := range changes {
		if change.Before == nil {
			added++
		} else if change.After == nil {
			deleted++
		}
	}
	return fmt.Sprintf("%d added, %d changed, %d deleted", added, len(changes)-added-deleted, deleted)
}

// someOf keeps a list of names to a line or two.
func someOf(names []string) string { return cmdutil.List(names, 10) }

// say prints one line, which may quote the table.
func say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, cmdutil.Printable(fmt.Sprintf(format, args...)))
}

// warn keeps clear of standard output, which may be on its way to a file.
func warn(c *cli.Context, format string, args ...any) {
	say(redact.Writer(c.App.ErrWriter), "warning: "+format, args...)
}
