package rulescmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "Load and compile the rules and tables; exit 1 if any is refused, or a change is held",
		ArgsUsage: "CONFIG",
		Flags:     commonFlags(fileFlag(), &cli.BoolFlag{Name: "strict", Usage: "exit 1 on a warning too"}),
		Action:    check,
	}
}

func check(c *cli.Context) error {
	j, err := readJob(c, 1)
	if err != nil {
		return err
	}
	if c.IsSet("file") {
		return checkFile(c, j)
	}
	all, err := processors(c, j)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	var errs []error
	for _, processor := range all {
		loaded, refused := processor.Load(ctx, nil)
		switch {
		case refused == nil:
			errs = append(errs, report(c, j, processor, processor.String(), loaded))
		case len(all) > 1:
			errs = append(errs, fmt.Errorf("%s:\n%w", processor, cmdutil.RulesError(refused)))
		default:
			errs = append(errs, cmdutil.RulesError(refused))
		}
	}
	return errors.Join(errs...)
}

// checkFile needs only the names of the tables and secrets, so it runs in CI with no database and no secret.
func checkFile(c *cli.Context, j *job.Job) error {
	processor, err := oneProcessor(c, j)
	if err != nil {
		return err
	}
	rows, err := readRules(c.String("file"))
	if err != nil {
		return err
	}
	loaded, refused := processor.WithRules(rows).WithoutSecrets().Load(c.Context)
	if refused != nil {
		return cmdutil.RulesError(refused)
	}
	return report(c, j, processor, c.String("file"), loaded)
}

// report fails if a change is held, or with --strict if there is a warning.
func report(c *cli.Context, j *job.Job, processor *job.Rules, subject string, loaded *liverules.State) error {
	all, disabled := loaded.Rules.Rules(), 0
	for _, rule := range all {
		if !rule.Enabled {
			disabled++
		}
	}
	verdict := "ok"
	if len(loaded.Held) > 0 {
		verdict = "not all of it is in force"
	}
	fmt.Fprintf(c.App.Writer, "%s: %s\n  %s, %d disabled, version %s\n", subject, verdict, cmdutil.Count(len(all), "rule"), disabled, loaded.Rules.Version())
	for _, name := range slices.Sorted(maps.Keys(loaded.Tables)) {
		fmt.Fprintf(c.App.Writer, "  table %s: %s\n", name, cmdutil.Count(loaded.Tables[name].Len(), "row"))
	}
	warnings, _ := targetWarnings(c, j, loaded.Rules.FixedTargets())
	if j.SeesInputAsRead(processor) {
		warnings = append(warnings, sourceWarnings(j.OnlyInput(), loaded.Rules)...)
	}
	for _, warning := range warnings {
		fmt.Fprintf(c.App.Writer, "  warning: %s\n", cmdutil.Printable(warning))
	}
	for _, change := range loaded.Held {
		printHeld(c.App.Writer, change)
	}
	switch {
	case len(loaded.Held) > 0:
		return fmt.Errorf("%s held: mend, disable or delete each broken row, or use `sluice rules rollback`", cmdutil.Count(len(loaded.Held), "change"))
	case len(warnings) > 0 && c.Bool("strict"):
		return fmt.Errorf("%s, and --strict allows none", cmdutil.Count(len(warnings), "warning"))
	}
	return nil
}
