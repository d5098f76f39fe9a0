package rulescmd

import (
	"bufio"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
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
	config, err := readConfig(c, 1)
	if err != nil {
		return err
	}
	loaded, err := loadOne(c, config, c.String("file"))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.App.Writer, 1<<16)
	samples, err := readSamples(c, config, false, func() { _ = out.Flush() })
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
	return fmt.Errorf("%s could not be read", count(unread, "line"))
}

func loadOne(c *cli.Context, config *configfile.Config, file string) (*Loaded, error) {
	processor, err := oneProcessor(c, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	return load(ctx, processor, file)
}
