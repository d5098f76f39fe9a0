// Package democmd is `sluice demo`: the main example on an embedded broker and SQLite.
package democmd

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
)

// Command gives `sluice demo`.
func Command() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "Run the main example on an embedded broker and SQLite, with nothing to install",
		Description: "Sends events to the job in config/etl.yaml, holds its rules back for 3 s, breaks one and changes another\n" +
			"while it runs, and counts what comes out. The subcommands work on a demo that --keep has left running.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "keep", Usage: "leave the job running, to change its rules and attach clients"},
			dirFlag(),
			&cli.StringFlag{Name: "http", Value: "127.0.0.1:4195", Usage: "with --keep, serve metrics and probes at this `ADDRESS`"},
		},
		Action:      run,
		Subcommands: []*cli.Command{sqlCommand(), sendCommand(), readCommand()},
	}
}

const defaultFolder = "sluice-demo"

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Value: defaultFolder, Usage: "the `FOLDER` in which --keep puts the config and the database"}
}

func run(c *cli.Context) error {
	if c.Args().Present() {
		return errors.New("the demo takes no arguments; its subcommands are sql, send and read")
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()

	d := &demo{out: &terminal{w: c.App.Writer}, folder: folder(c.String("dir")), keep: c.Bool("keep"), http: c.String("http")}
	if !d.keep {
		dir, err := os.MkdirTemp("", "sluice-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		d.folder = folder(dir)
	}
	err := d.run(ctx)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}
