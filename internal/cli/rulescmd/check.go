package rulescmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/stage"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "Load and compile the rules and tables; exit 1 if any is refused",
		ArgsUsage: "CONFIG",
		Flags:     commonFlags(fileFlag()),
		Action:    check,
	}
}

func check(c *cli.Context) error {
	config, err := readConfig(c, 1)
	if err != nil {
		return err
	}
	if c.IsSet("file") {
		return checkFile(c, config)
	}
	all, err := processors(c, config)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(c)
	defer cancel()
	var refusals []error
	for _, processor := range all {
		loaded, err := Load(ctx, processor)
		if err != nil {
			if len(all) > 1 {
				err = fmt.Errorf("%s:\n%w", processor, err)
			}
			refusals = append(refusals, err)
			continue
		}
		report(c, config, processor, processor.String(), loaded)
	}
	return errors.Join(refusals...)
}

// checkFile needs only the names of the tables and secrets, so it runs in CI with no database and no secret.
func checkFile(c *cli.Context, config *configfile.Config) error {
	processor, err := oneProcessor(c, config)
	if err != nil {
		return err
	}
	set, err := compileFile(c.String("file"), namesIn(processor))
	if err != nil {
		return err
	}
	report(c, config, processor, c.String("file"), &Loaded{Rules: set})
	return nil
}

func namesIn(processor *configfile.Component) rules.Env {
	tables, _ := processor.Value("tables").(map[string]any)
	secrets, _ := processor.Value("secrets").(map[string]any)
	env := rules.Env{Tables: slices.Sorted(maps.Keys(tables)), Secrets: map[string]string{}}
	for name := range secrets {
		env.Secrets[name] = stage.StandInSecret
	}
	return env
}

func report(c *cli.Context, config *configfile.Config, processor *configfile.Component, subject string, loaded *Loaded) {
	all, disabled := loaded.Rules.Rules(), 0
	for _, rule := range all {
		if !rule.Enabled {
			disabled++
		}
	}
	fmt.Fprintf(c.App.Writer, "%s: ok\n  %s, %d disabled, version %s\n", subject, count(len(all), "rule"), disabled, loaded.Rules.Version())
	for _, name := range slices.Sorted(maps.Keys(loaded.Tables)) {
		fmt.Fprintf(c.App.Writer, "  table %s: %s\n", name, count(loaded.Tables[name].Len(), "row"))
	}
	warnings := targetWarnings(c, config, loaded.Rules)
	if len(config.Processors) > 0 && config.Processors[0] == processor { // an earlier processor may set the topic
		warnings = append(warnings, sourceWarnings(config, loaded.Rules)...)
	}
	for _, warning := range warnings {
		fmt.Fprintf(c.App.Writer, "  warning: %s\n", printable(warning))
	}
}
