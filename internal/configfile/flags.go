package configfile

import (
	"fmt"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// Flags gives the flags of `sluice run` that bear on how a config is read, followed by more.
func Flags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "read resources from `FILE`, which may be a glob"},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from the dotenv `FILE`"},
	}, more...)
}

// FromArgs reads the config that is the first argument of a command with Flags.
func FromArgs(c *cli.Context) (*Config, error) {
	if !c.Args().Present() {
		return nil, fmt.Errorf("name a config: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	if err := setVariables(c.StringSlice("env-file")); err != nil {
		return nil, err
	}
	return Read(c.Args().First(), c.StringSlice("resources")...)
}

func setVariables(globs []string) error {
	paths, err := Glob(globs...)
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

// Glob expands patterns as Benthos does. A plain path stays, so that opening it says if it is missing.
func Glob(patterns ...string) (paths []string, err error) {
	for _, pattern := range patterns {
		if !strings.ContainsAny(pattern, "*?[") {
			paths = append(paths, pattern)
			continue
		}
		if strings.HasSuffix(pattern, "**") {
			pattern += "/*"
		}
		// To Benthos, dir/**.yaml reaches into subdirectories too.
		matches, err := doublestar.FilepathGlob(strings.ReplaceAll(pattern, "**.", "**/*."))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}
