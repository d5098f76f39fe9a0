// Package cmdutil holds what the commands share: how they take a config, and how they print.
package cmdutil

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

// Flags gives the flags of `sluice run` that bear on how a config is read, followed by more.
func Flags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "read resources from `FILE`, which may be a glob"},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from the dotenv `FILE`"},
	}, more...)
}

// ReadJob reads the config that is the first argument of a command with Flags.
func ReadJob(c *cli.Context) (*job.Job, error) {
	if !c.Args().Present() {
		return nil, fmt.Errorf("name a config: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	if err := setVariables(c.StringSlice("env-file")); err != nil {
		return nil, err
	}
	return job.Read(c.Args().First(), c.StringSlice("resources")...)
}

func setVariables(globs []string) error {
	paths, err := plugin.Glob(globs...)
	if err != nil {
		return err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		variables, err := service.ParseEnvFile(text)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for name, value := range variables {
			if err := os.Setenv(name, value); err != nil {
				return fmt.Errorf("%s: %s: %w", path, name, err)
			}
		}
	}
	return nil
}

// Logger gives the log of a command, which shows only warnings and errors.
func Logger(c *cli.Context) *slog.Logger { return LoggerAt(c, slog.LevelWarn) }

// LoggerAt is Logger with another level, which may change.
func LoggerAt(c *cli.Context, level slog.Leveler) *slog.Logger {
	return slog.New(slog.NewTextHandler(redact.Writer(c.App.ErrWriter), &slog.HandlerOptions{Level: level}))
}
