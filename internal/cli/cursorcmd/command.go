// Package cursorcmd is `sluice cursor`, which shows and moves the position of a kafka_txn or sql_poll input.
package cursorcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll/cursor"
)

// Command gives `sluice cursor`.
func Command() *cli.Command {
	flags := func() []cli.Flag {
		return cmdutil.Flags(
			&cli.StringFlag{Name: "input", Usage: "act on the input with this `LABEL`"},
			&cli.DurationFlag{Name: "timeout", Value: 20 * time.Second, Usage: "give up after this long"},
		)
	}
	return &cli.Command{
		Name:  "cursor",
		Usage: "Show or move the offsets of a kafka_txn input, or the cursor of a sql_poll input",
		Subcommands: []*cli.Command{{
			Name:      "show",
			Usage:     "Show how far each input has read",
			ArgsUsage: "CONFIG",
			Flags:     flags(),
			Action:    show,
		}, {
			Name:      "set",
			Usage:     "Move an input, to read records again or to pass them over",
			ArgsUsage: "CONFIG earliest|latest|TIME|TOPIC:PARTITION:OFFSET...|VALUE...",
			Description: "A kafka_txn input goes on at the first record since an RFC 3339 time, or at an offset. " +
				"Beside offsets, earliest, latest or a time applies to the other partitions. Stop the job before: a group that has members is not moved.\n\n" +
				"A sql_poll input goes on after the values, one for each cursor column, spelled as its rows show them. " +
				"The database checks them first. With commit_with, stop the job before: a cursor that is in use is not moved. " +
				"The cursor then belongs to the config's transactional_id, which is how a renamed job takes it over.",
			Flags: append(flags(),
				&cli.BoolFlag{Name: "replay", Usage: "move the position of replays among the dead letters, to earliest or latest"},
				&cli.StringFlag{Name: "cursor-topic", Value: kafka.DefaultCursorTopic, Usage: "with --replay, the `TOPIC` that holds that position"},
			),
			Action: set,
		}},
	}
}

func show(c *cli.Context) error {
	j, inputs, err := inputsOf(c)
	if err != nil {
		return err
	}
	if c.NArg() > 1 {
		return errors.New("show takes only a config; to pick an input, use --input")
	}
	for _, input := range inputs {
		showOne := showCursor
		if input.Consumer != nil {
			showOne = showOffsets
		}
		if err := showOne(c, j, input); err != nil {
			return err
		}
	}
	return nil
}

func showCursor(c *cli.Context, j *job.Job, input *job.Input) error {
	return withTarget(c, j, input, func(ctx context.Context, t *target) error {
		stored, err := t.load(ctx)
		if err == nil {
			fmt.Fprintf(c.App.Writer, "%s, in %s: %s\n", t.Label, t.where, t.describe(stored))
		}
		return err
	})
}

func set(c *cli.Context) error {
	if c.Bool("replay") {
		return setReplay(c)
	}
	j, inputs, err := inputsOf(c)
	if err != nil {
		return err
	}
	if len(inputs) > 1 {
		return fmt.Errorf("%s has %d inputs with a cursor: pick one with --input", j.File, len(inputs))
	}
	if inputs[0].Consumer != nil {
		return setOffsets(c, j, inputs[0])
	}
	return withTarget(c, j, inputs[0], func(ctx context.Context, t *target) error {
		start, err := cursor.ParseStart(startOf(c.Args().Tail()), t.id.Columns)
		if err != nil {
			return err
		}
		after, err := t.resolve(ctx, start)
		if err != nil {
			return err
		}
		stored := t.id.Encode(after)
		before, err := t.move(ctx, stored)
		if err == nil {
			fmt.Fprintf(c.App.Writer, "%s, in %s:\n  was: %s\n  now: %s\n", t.Label, t.where, t.describe(before), t.describe(stored))
		}
		return err
	})
}

// startOf reads arguments as cursor.start would have them. One that is a JSON number or string is taken as such.
func startOf(args []string) any {
	if len(args) == 1 && (args[0] == cursor.Earliest || args[0] == cursor.Latest) {
		return args[0]
	}
	values := make([]any, len(args))
	for i, arg := range args {
		var number json.Number
		values[i] = arg
		switch {
		case strings.HasPrefix(arg, `"`):
			_ = json.Unmarshal([]byte(arg), &values[i]) // otherwise it stays as it is
		case json.Unmarshal([]byte(arg), &number) == nil && number != "":
			values[i] = number
		}
	}
	return values
}

func (t *target) describe(value []byte) string {
	if value == nil {
		return "not stored yet, so it begins at cursor.start"
	}
	stored, err := cursor.Decode(value)
	if err != nil {
		return err.Error()
	}
	owner := ""
	if stored.Job != t.id.Job {
		owner = fmt.Sprintf(", for another job, whose transactional_id is %q", stored.Job)
	}
	if stored.After == nil {
		return "before the first row" + owner
	}
	values := make([]string, len(stored.After))
	for i, value := range stored.After {
		values[i] = fmt.Sprintf("%s = %s", stored.Columns[i], value)
	}
	return "after " + strings.Join(values, ", ") + owner
}
