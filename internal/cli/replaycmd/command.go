// Package replaycmd holds `sluice replay`.
package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/txn"
)

// Command gives `sluice replay`.
func Command() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "Run the dead letters through the pipeline again, exactly once",
		ArgsUsage: "CONFIG",
		Description: `Takes the dead letters that are there now and that no earlier replay has taken, and runs each through the config's processors and output as the record that it was made of. One that fails again goes back, for the next replay.

The job may keep running meanwhile. A replay that is interrupted goes on where it stopped.`,
		Flags: configfile.Flags(
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be written, and write nothing"},
			&cli.StringFlag{Name: "cursor-topic", Value: txn.DefaultCursorTopic, Usage: "the compacted `TOPIC` that remembers how far replays have come"},
		),
		Action: run,
	}
}

func run(c *cli.Context) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, err := configfile.FromArgs(c)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn}))
	job, err := jobOf(config, c.String("cursor-topic"), c.Bool("dry-run"))
	if err != nil {
		return err
	}
	job.Cursor.Log = service.NewLoggerFromSlog(log)
	letters, err := replay.New(ctx, job)
	if err != nil {
		return err
	}
	defer letters.Close()
	if letters.Summary().Total > 0 {
		var stream *service.Stream
		if stream, err = streamOf(config, letters, log); err != nil {
			return err
		}
		err = follow(ctx, stream, letters, func(s replay.Summary) {
			fmt.Fprintf(c.App.ErrWriter, "%3d%%  %d dead letters\n", 100*(s.Total-s.Left)/s.Total, s.Taken)
		})
	}
	printSummary(c.App.Writer, job, letters.Summary(), err == nil)
	return err
}

func follow(ctx context.Context, stream *service.Stream, letters *replay.Replay, progress func(replay.Summary)) error {
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(context.Background()) }()
	defer stream.StopWithin(5 * time.Second) //nolint:errcheck // what counts has been committed or aborted by then
	for tick := time.Tick(time.Second); ; {
		select {
		case <-letters.Done():
			return nil
		case <-tick:
			progress(letters.Summary())
		case <-ctx.Done():
			return errors.New("interrupted: the next replay goes on from here")
		case err := <-host.Failures():
			return err
		case err := <-ended:
			return errors.Join(errors.New("the pipeline stopped"), err)
		}
	}
}
