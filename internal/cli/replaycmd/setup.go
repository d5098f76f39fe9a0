// Package replaycmd holds `sluice replay` and `sluice backfill`, which send past records through a job's pipeline again.
//
// Each is a work, which a pass carries out with a coordinator of its own. What they have done is one position, which
// commits with their results.
package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/telemetry"
)

// setup is what the commands take from the config and from the flags that they share.
type setup struct {
	owner
	job           *job.Job
	consumer      *kafka.Consumer          // nil for a poll
	bridges       bool                     // The job reads on another cluster than it writes.
	letterOutputs map[string]*kafka.Output // by their dead-letter topic
	conn          kafka.Connection         // to the outputs' cluster
	peeker        *kafka.Peeker            // on that cluster
	cursor        kafka.Cursor             // keeps the position there

	dryRun, assumeUncompacted bool

	stall    stall
	notes    io.Writer // takes progress, and what the user should know before the summary
	slog     *slog.Logger
	log      telemetry.Logger
	logLevel slog.LevelVar
}

func sharedFlags(own ...cli.Flag) []cli.Flag {
	return cmdutil.Flags(append(own,
		&cli.BoolFlag{Name: "dry-run", Usage: "show what would be written, and write nothing"},
		&cli.BoolFlag{Name: "assume-uncompacted", Usage: "take a target topic whose settings cannot be read for one that is not compacted"},
		&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "give up after this long without progress, as when the rules do not load"},
		&cli.StringFlag{Name: "cursor-topic", Value: kafka.DefaultCursorTopic, Usage: "the compacted `TOPIC` that remembers what replays and backfills have done"},
	)...)
}

// withSetup gives the action of a command that has sharedFlags.
func withSetup(act func(context.Context, *cli.Context, *setup) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
		defer stop()
		j, err := cmdutil.ReadJob(c)
		if err != nil {
			return err
		}
		if c.NArg() > 1 {
			return fmt.Errorf("%s takes one config, and %q is no flag", c.Command.Name, c.Args().Get(1))
		}
		if output := j.UnstagedOutput(); c.Bool("dry-run") && output != nil {
			return fmt.Errorf("%s: a dry run cannot keep this output from writing; try a config without it", output)
		}
		s, err := newSetup(c, j)
		if err != nil {
			return err
		}
		defer s.peeker.Close()
		s.dryRun, s.assumeUncompacted = c.Bool("dry-run"), c.Bool("assume-uncompacted")
		return act(ctx, c, s)
	}
}

// newSetup reads the flags timeout and cursor-topic. Its caller closes the peeker.
func newSetup(c *cli.Context, j *job.Job) (s *setup, err error) {
	if unsafe := j.Unsafe(); len(unsafe) > 0 {
		return nil, unsafe[0]
	}
	s = &setup{job: j, letterOutputs: map[string]*kafka.Output{}, notes: c.App.ErrWriter, stall: stall{timeout: c.Duration("timeout")}}
	s.logLevel.Set(slog.LevelWarn)
	s.slog = cmdutil.LoggerAt(c, &s.logLevel)
	s.log = service.NewLoggerFromSlog(s.slog)
	if len(j.Outputs) == 0 {
		return nil, fmt.Errorf("%s has no kafka_txn output, so it has no dead letters, and nothing can commit exactly once", j.File)
	}
	for _, output := range j.Outputs {
		if err := output.Check(); err != nil {
			return nil, err
		}
		output.Kafka.Log, s.conn = s.log, output.Kafka.Connection
		if topic := output.Kafka.DeadLetterTopic; topic != "" {
			s.letterOutputs[topic] = output.Kafka
		}
	}
	if err := s.readInput(j.OnlyInput()); err != nil {
		return nil, err
	}
	s.cursor = kafka.Cursor{Topic: c.String("cursor-topic"), Key: kafka.ReplayPrefix + s.name}
	s.peeker, err = kafka.NewPeeker(s.conn)
	return s, err
}

// readInput sets which letters are the job's.
func (s *setup) readInput(input *job.Input) error {
	switch {
	case input == nil:
		return errors.New("a replay needs a config whose input is one kafka_txn or poll, written in place, and a backfill one kafka_txn. Behind a stock input, " +
			"a dead letter holds what the processors had made of the record, and they must not run on it twice")
	case input.Consumer != nil:
		s.consumer, s.owner = input.Consumer, owner{input.Consumer.Group, input.Consumer.Includes}
		s.consumer.Log = s.log
		s.bridges = s.consumer.AtLeastOnce && s.consumer.String() != s.conn.String()
		return input.Check()
	case input.Label == "":
		return fmt.Errorf("%s: give it a label, under which a replay keeps its position", input)
	}
	s.owner = owner{input.Label, func(topic string) bool { return topic == "" }}
	return nil
}

func (s *setup) letterTopics() []string { return slices.Sorted(maps.Keys(s.letterOutputs)) }

// look gives the stored position, and what the dead-letter topics hold. It does not wait for the cursor.
func (s *setup) look(ctx context.Context) (at *position, letters []kafka.Extent, err error) {
	err = s.inTime(ctx, func(ctx context.Context) error {
		stored, err := s.cursor.Load(ctx, s.conn)
		if err != nil {
			return err
		}
		if at, err = parsePosition(stored); err != nil {
			return err
		}
		letters, err = s.letterExtents(ctx)
		return err
	})
	return at, letters, err
}

// inTime bounds a question to Kafka that is asked outside of a pass.
func (s *setup) inTime(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.stall.timeout)
	defer cancel()
	err := ask(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer in %s: Kafka does not answer, or a transaction stays open. --timeout waits longer: %w", s.stall.timeout, err)
	}
	return err
}
