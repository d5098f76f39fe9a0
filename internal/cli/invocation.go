package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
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

func (in invocation) mainFile() string {
	file := cmp.Or(in.text("observability"), in.text("config"), defaultConfig)
	if in.is("run") || in.is("echo") {
		return cmp.Or(in.Args().First(), file)
	}
	return file
}

// mainJob reads the config that Benthos has parsed, with the resource files.
func (in invocation) mainJob(conf *service.ParsedConfig) (*job.Job, error) {
	root, err := conf.FieldAny()
	if err != nil {
		return nil, err
	}
	if _, err := rereadable(in.resources()); err != nil {
		return nil, err
	}
	file := in.mainFile()
	if _, err := os.Stat(file); err != nil {
		file = "config" // It is all in --set.
	}
	return job.FromBenthos(file, root, in.resources()...)
}

// streams gives the streams that `run` or `streams` is about to build.
func (in invocation) streams(main *job.Job) (streams []stream, err error) {
	if !in.is("streams") {
		return []stream{{Job: main}}, nil
	}
	files, err := rereadable(in.Args().Slice())
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if strings.Contains(file.Path, "_benthos_test.") {
			continue
		}
		j, err := main.ReadStream(file.Path)
		if err != nil {
			return nil, err
		}
		streams = append(streams, stream{j, file.StreamID})
	}
	return streams, nil
}

// linted gives the jobs that `lint` has read.
func (in invocation) linted() (jobs []*job.Job, err error) {
	args := in.Args().Slice()
	if config := in.text("config"); config != "" {
		args = append(args, config)
	}
	files, err := rereadable(args)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		found, err := job.ReadAll(file.Path, in.resources()...)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, found...)
	}
	return jobs, nil
}

// rereadable expands arguments to files. Benthos reads them too, and the second reader of a pipe would get nothing.
func rereadable(args []string) ([]job.File, error) {
	files, err := job.Files(args...)
	for _, file := range files {
		if isPipe(file.Path) {
			return nil, fmt.Errorf("%s is a pipe or a device, which cannot be read again to check that it is safe: save it to a file", file.Path)
		}
	}
	return files, err
}
