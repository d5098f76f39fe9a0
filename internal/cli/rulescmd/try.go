package rulescmd

import (
	"bufio"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules"
)

func tryCommand() *cli.Command {
	return &cli.Command{
		Name:        "try",
		Usage:       "Show what the rules make of records, and why",
		Description: "Records come from standard input or a topic. On standard input, " + lineFormat + ".",
		ArgsUsage:   "CONFIG",
		Flags:       recordFlags(10, fileFlag(), &cli.BoolFlag{Name: "json", Usage: "print one line of JSON for each record"}),
		Action:      try,
	}
}

func try(c *cli.Context) error {
	j, err := readJob(c, 1)
	if err != nil {
		return err
	}
	loaded, err := loadOne(c, j, c.String("file"))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.App.Writer, 1<<16)
	samples, err := readSamples(c, j, false, func() { _ = out.Flush() })
	if err != nil {
		return err
	}
	runner, story := newRunner(loaded), &story{out: out, loaded: loaded}
	asJSON, unread := c.Bool("json"), 0
	for s := range samples {
		if s.err != nil {
			unread++
		}
		if !asJSON {
			story.tell(s)
		} else if _, err := out.Write(appendOutcome(out.AvailableBuffer(), runner.run(s))); err != nil {
			return err
		}
	}
	if !asJSON {
		story.sumUp()
	}
	if err := out.Flush(); err != nil || unread == 0 {
		return err
	}
	return fmt.Errorf("%s could not be read", cmdutil.Count(unread, "line"))
}

// loadOne takes the rules from file, if one is named. Their source in the config then does not matter.
func loadOne(c *cli.Context, j *job.Job, file string) (*liverules.State, error) {
	processor, err := oneProcessor(c, j)
	if err != nil {
		return nil, err
	}
	var rows []byte
	if file != "" {
		if rows, err = readRules(file); err != nil {
			return nil, err
		}
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	loaded, refused := processor.Load(ctx, rows)
	return loaded, cmdutil.RulesError(refused)
}
