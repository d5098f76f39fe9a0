// Package rulescmd is `sluice rules`. Only its apply and rollback write, and only to the table of rules.
package rulescmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
)

// Command gives `sluice rules`.
func Command() *cli.Command {
	return &cli.Command{
		Name:        "rules",
		Usage:       "Check rules, try them on records, change them in their table, and see their history",
		Subcommands: []*cli.Command{checkCommand(), tryCommand(), diffCommand(), exportCommand(), applyCommand(), historyCommand(), rollbackCommand()},
	}
}

func commonFlags(more ...cli.Flag) []cli.Flag {
	return sourceFlags(append(more,
		&cli.StringFlag{Name: "brokers", Usage: "reach Kafka at `HOST:PORT`, in place of the config's seed_brokers"},
	)...)
}

func sourceFlags(more ...cli.Flag) []cli.Flag {
	return cmdutil.Flags(append(more,
		&cli.StringFlag{Name: "processor", Usage: "of several rules processors, take the one with this `LABEL` or path"},
		&cli.DurationFlag{Name: "timeout", Value: time.Minute, Usage: "wait this long for the sources, and for Kafka"},
	)...)
}

func fileFlag() cli.Flag {
	return &cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "take the rules from `FILE`, a JSON or YAML list, in place of the config's"}
}

// readJob refuses further arguments, which would otherwise pass for files that were checked.
func readJob(c *cli.Context, arguments int) (*job.Job, error) {
	if c.NArg() != arguments {
		return nil, fmt.Errorf("usage: %s [options] %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	return cmdutil.ReadJob(c)
}

func withTimeout(c *cli.Context) (context.Context, context.CancelFunc) {
	timeout := c.Duration("timeout")
	return context.WithTimeoutCause(c.Context, timeout, fmt.Errorf("no answer in %s; --timeout waits longer", timeout))
}

// withCause adds why the context has ended, if it has. A driver says only that it was cancelled.
func withCause(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil || errors.Is(err, context.Cause(ctx)) {
		return err
	}
	return fmt.Errorf("%w: %w", err, context.Cause(ctx))
}

// processors gives the config's rules processors, or the one that --processor names.
func processors(c *cli.Context, j *job.Job) ([]*job.Rules, error) {
	all, wanted := j.Rules, c.String("processor")
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no rules processor", j.File)
	}
	if wanted == "" {
		return all, nil
	}
	for _, processor := range all {
		if wanted == processor.Label || wanted == processor.Path {
			return []*job.Rules{processor}, nil
		}
	}
	return nil, fmt.Errorf("%s has no rules processor %q; it has %s", j.File, wanted, namesOf(all))
}

func oneProcessor(c *cli.Context, j *job.Job) (*job.Rules, error) {
	all, err := processors(c, j)
	if err != nil {
		return nil, err
	}
	if len(all) > 1 {
		return nil, fmt.Errorf("%s has several rules processors: choose with --processor among %s", j.File, namesOf(all))
	}
	return all[0], nil
}

func namesOf(processors []*job.Rules) string {
	names := make([]string, len(processors))
	for i, processor := range processors {
		names[i] = cmp.Or(processor.Label, processor.Path)
	}
	return strings.Join(names, ", ")
}
