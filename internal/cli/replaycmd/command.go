// Package replaycmd holds `sluice replay`.
package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
)

// Command gives `sluice replay`.
func Command() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "Run the dead letters through the pipeline again, exactly once",
		ArgsUsage: "CONFIG",
		Description: `Takes the dead letters that are there now and that no earlier replay has taken, and runs each through the config's processors and output as the record that it was made of. One that fails again goes back, for the next replay.

The job may keep running meanwhile. A replay that is interrupted goes on where it stopped.`,
		Flags: cmdutil.Flags(
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be written, and write nothing"},
			&cli.DurationFlag{Name: "timeout", Value: 30 * time.Second, Usage: "give up after this long without progress, as when the rules do not load"},
			&cli.StringFlag{Name: "cursor-topic", Value: kafka.DefaultCursorTopic, Usage: "the compacted `TOPIC` that remembers how far replays have come"},
		),
		Action: run,
	}
}

func run(c *cli.Context) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	j, err := cmdutil.ReadJob(c)
	if err != nil {
		return err
	}
	log := cmdutil.Logger(c)
	r, err := newReplay(j, c.String("cursor-topic"), c.Bool("dry-run"), service.NewLoggerFromSlog(log))
	if err != nil {
		return err
	}
	r.timeout = c.Duration("timeout")
	if r.peeker, err = kafka.NewPeeker(r.conn); err != nil {
		return err
	}
	defer r.peeker.Close()
	if err := r.findLetters(ctx); err != nil {
		return err
	}
	if r.soFar().Total > 0 {
		stream, runtime, buildErr := r.buildStream(j, log)
		if buildErr != nil {
			return buildErr
		}
		err = r.follow(ctx, stream, runtime, c.App.ErrWriter)
	}
	r.printSummary(c.App.Writer, err == nil)
	return err
}

// buildStream builds the job's stream with the letters in place of its input.
func (r *replay) buildStream(j *job.Job, log *slog.Logger) (*service.Stream, *plugin.Runtime, error) {
	const inputName = "sluice_dead_letters"
	config, err := j.ConfigWithInput(inputName)
	if err != nil {
		return nil, nil, err
	}
	env := service.NewEnvironment()
	err = env.RegisterBatchInput(inputName, service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		host, err := plugin.NewHost(res)
		return host.Coordinate("", r.config), err
	})
	if err != nil {
		return nil, nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetLogger(log)
	if err := builder.SetYAML(config); err != nil {
		return nil, nil, err
	}
	stream, err := builder.Build()
	if err != nil {
		return nil, nil, err
	}
	runtime := plugin.RuntimeOf(stream.Resources())
	runtime.Describe(j.Stream(""))
	return stream, runtime, nil
}

func (r *replay) follow(ctx context.Context, stream *service.Stream, runtime *plugin.Runtime, progress io.Writer) error {
	r.movedAt = time.Now()
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(context.Background()) }()
	defer stream.StopWithin(5 * time.Second) //nolint:errcheck // What counts has been committed or aborted by then.
	for tick := time.Tick(time.Second); ; {
		select {
		case <-r.done:
			return nil
		case <-tick:
			if err := r.checkStall(runtime.Awaited()); err != nil {
				return err
			}
			s := r.soFar()
			fmt.Fprintf(progress, "%3d%%  %d dead letters\n", 100*(s.Total-s.Left)/s.Total, s.Taken)
		case <-ctx.Done():
			return errors.New("interrupted: the next replay goes on from here")
		case <-runtime.Failed():
			return runtime.Failure()
		case err := <-ended:
			return errors.Join(errors.New("the pipeline stopped"), err)
		}
	}
}
