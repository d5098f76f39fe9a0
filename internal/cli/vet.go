package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/safety"
)

// invocation is a command line that reads configs through Benthos, which takes most flags before or after the command.
type invocation struct{ *cli.Context }

func (in invocation) is(command string) bool { return in.Command.Name == command }

func (in invocation) text(flag string) (value string) {
	for _, c := range in.Lineage() {
		value = cmp.Or(value, c.String(flag))
	}
	return value
}

func (in invocation) resources() []string {
	for _, c := range in.Lineage() {
		if globs := c.StringSlice("resources"); len(globs) > 0 {
			return globs
		}
	}
	return nil
}

func (in invocation) watches() bool {
	return slices.ContainsFunc(in.Lineage(), func(c *cli.Context) bool { return c.Bool("watcher") })
}

// streams gives the streams that `run` or `streams` is about to build, each with every resource.
func (in invocation) streams(conf *service.ParsedConfig) ([]*configfile.Config, error) {
	root, err := conf.FieldAny()
	if err != nil {
		return nil, err
	}
	file := in.mainFile()
	if _, err := os.Stat(file); err != nil {
		file = "config" // it is all in --set
	}
	main, err := configfile.FromParsed(file, root)
	if err != nil {
		return nil, err
	}
	resourceFiles, err := rereadable(in.resources())
	if err != nil {
		return nil, err
	}
	if err := main.ReadResources(resourceFiles...); err != nil || !in.is("streams") {
		return []*configfile.Config{main}, err
	}
	streamFiles, err := rereadable(in.Args().Slice())
	if err != nil {
		return nil, err
	}
	var streams []*configfile.Config
	for _, path := range streamFiles {
		if strings.Contains(path, "_benthos_test.") {
			continue
		}
		stream, err := configfile.Read(path)
		if err != nil {
			return nil, err
		}
		stream.Resources = nil // Benthos takes them only from the main config and the resource files
		stream.Adopt(main.Resources)
		streams = append(streams, stream)
	}
	return streams, nil
}

// linted gives the configs that `lint` has read.
func (in invocation) linted() (configs []*configfile.Config, err error) {
	args := in.Args().Slice()
	if config := in.text("config"); config != "" {
		args = append(args, config)
	}
	paths, err := rereadable(args)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		found, err := configfile.ReadAll(path)
		if err != nil {
			return nil, err
		}
		for _, config := range found {
			if err := config.ReadResources(in.resources()...); err != nil {
				return nil, err
			}
		}
		configs = append(configs, found...)
	}
	return configs, nil
}

// rereadable expands arguments to files. Benthos reads them too, and the second reader of a pipe would get nothing.
func rereadable(args []string) ([]string, error) {
	paths, err := configfile.Paths(args...)
	for _, path := range paths {
		if isPipe(path) {
			return nil, fmt.Errorf("%s is a pipe or a device, which cannot be read again to check that it is safe: save it to a file", path)
		}
	}
	return paths, err
}

// refuseUnsafe gives an error with a line for each way in which one of the configs would lose or double records.
func refuseUnsafe(configs []*configfile.Config) error {
	var errs []error
	for _, config := range configs {
		for _, refusal := range safety.Check(config) {
			errs = append(errs, refusal)
		}
	}
	return errors.Join(errs...)
}

func refuseWatcher(streams []*configfile.Config) error {
	for _, stream := range streams {
		if safety.Guarded(stream) || len(safety.Writers(stream)) > 0 {
			return fmt.Errorf("%s: --watcher cannot be used with kafka_txn or a stored cursor, because it rebuilds the stream from a config "+
				"that nothing has checked. Remove the flag: rules reload without it, and a restart loses nothing", stream.File)
		}
	}
	return nil
}
