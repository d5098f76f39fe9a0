package cursorcmd

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"text/tabwriter"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// This file is for a kafka_txn input, whose cursor is the offsets of its consumer group.

func withConsumer(c *cli.Context, j *job.Job, input *job.Input, act func(context.Context, *kafka.Consumer) error) error {
	if err := input.Check(); err != nil {
		return err
	}
	consumer := input.Consumer
	consumer.Log = service.NewLoggerFromSlog(cmdutil.Logger(c))
	if len(j.Outputs) > 0 {
		if err := j.Outputs[0].Check(); err != nil {
			return err
		}
		consumer.Output = j.Outputs[0].Kafka
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
	defer cancel()
	return act(ctx, consumer)
}

func showOffsets(c *cli.Context, j *job.Job, input *job.Input) error {
	return withConsumer(c, j, input, func(ctx context.Context, consumer *kafka.Consumer) error {
		progress, err := consumer.Progress(ctx)
		if err != nil {
			return err
		}
		table := newTable(c, consumer, "offset\tend\tlag")
		for _, p := range progress {
			fmt.Fprintf(table, "  %s\t%s\t%d\t%d\n", p.Partition, offsetOf(p), p.End, p.Lag())
		}
		if err := table.Flush(); err != nil {
			return err
		}
		hasRun, err := consumer.HasRun(ctx)
		if err == nil && !hasRun {
			fmt.Fprintf(c.App.Writer, "The job has not started yet, so it begins at start_offset, %s.\n", consumer.Start)
		}
		return err
	})
}

func setOffsets(c *cli.Context, j *job.Job, input *job.Input) error {
	to, err := parseDestination(c.Args().Tail())
	if err != nil {
		return err
	}
	return withConsumer(c, j, input, func(ctx context.Context, consumer *kafka.Consumer) error {
		before, after, err := consumer.Move(ctx, to)
		if err != nil {
			return err
		}
		table := newTable(c, consumer, "was\tnow\tlag")
		for i, p := range after {
			fmt.Fprintf(table, "  %s\t%s\t%d\t%d\n", p.Partition, offsetOf(before[i]), p.Offset, p.Lag())
		}
		return table.Flush()
	})
}

func newTable(c *cli.Context, consumer *kafka.Consumer, columns string) *tabwriter.Writer {
	fmt.Fprintf(c.App.Writer, "group %s:\n", consumer.Group)
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  partition\t%s\n", columns)
	return table
}

func offsetOf(p kafka.Progress) string {
	if p.Offset < 0 {
		return "none"
	}
	return strconv.FormatInt(p.Offset, 10)
}

var offsetArgument = regexp.MustCompile(`^([\w.-]+):(\d{1,9}):(\d{1,18})$`)

func parseDestination(args []string) (kafka.Destination, error) {
	const forms = "earliest, latest, a time with its zone, such as 2026-03-01T00:00:00Z, or TOPIC:PARTITION:OFFSET"
	to := kafka.Destination{Offsets: map[record.Partition]int64{}}
	if len(args) == 0 {
		return to, errors.New("say where the input goes on: " + forms)
	}
	for _, arg := range args {
		if start, err := kafka.ParseStart(arg); err == nil {
			if to.All != nil {
				return to, fmt.Errorf("%s and %s both apply to every partition: give one of them", to.All, start)
			}
			to.All = &start
			continue
		}
		parts := offsetArgument.FindStringSubmatch(arg)
		if parts == nil {
			return to, fmt.Errorf("%q is not %s", arg, forms)
		}
		index, _ := strconv.ParseInt(parts[2], 10, 32) // The pattern admits only numbers that fit.
		partition := record.Partition{Topic: parts[1], Index: int32(index)}
		if _, twice := to.Offsets[partition]; twice {
			return to, fmt.Errorf("%s is named twice: give it one offset", partition)
		}
		to.Offsets[partition], _ = strconv.ParseInt(parts[3], 10, 64)
	}
	return to, nil
}
