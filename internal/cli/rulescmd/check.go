package rulescmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/stage"
)

// clusterTime is short, since the cluster is only asked for a warning.
const clusterTime = 3 * time.Second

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
	tables, _ := processor.Value("tables").(map[string]any)
	secrets, _ := processor.Value("secrets").(map[string]any)
	env := rules.Env{Tables: slices.Sorted(maps.Keys(tables)), Secrets: map[string]string{}}
	for name := range secrets {
		env.Secrets[name] = stage.StandInSecret
	}
	set, err := compileFile(c.String("file"), env)
	if err != nil {
		return err
	}
	report(c, config, processor, c.String("file"), &Loaded{Rules: set})
	return nil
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

// sourceWarnings finds a mistyped source_topic, which would match nothing in silence.
func sourceWarnings(config *configfile.Config, set *rules.Ruleset) (warnings []string) {
	topics, patterns, known := namedTopics(config)
	if !known || !config.Input.Is(configfile.Input, kafkaComponent) || len(config.Input.Children) > 0 {
		return nil
	}
	for _, topic := range topics {
		if !set.Names(topic) {
			warnings = append(warnings, fmt.Sprintf("no rule names the input's topic %q, so its records will fail", topic))
		}
	}
	for _, rule := range set.Rules() {
		matches := func(topic string) bool {
			matched, _ := path.Match(rule.SourceTopic, topic)
			return matched
		}
		if rule.Enabled && rule.SourceTopic != "" && len(patterns) == 0 && !slices.ContainsFunc(topics, matches) {
			warnings = append(warnings, fmt.Sprintf("rule %q: source_topic %q matches none of the input's topics", rule.ID, rule.SourceTopic))
		}
	}
	return warnings
}

func targetWarnings(c *cli.Context, config *configfile.Config, set *rules.Ruleset) (warnings []string) {
	missing := set.FixedTargets()
	outputs := slices.DeleteFunc(config.Find(configfile.Output, kafkaComponent), func(output *configfile.Component) bool {
		return output.Text("topic") != "" && !strings.Contains(output.Text("topic"), "target_topic")
	})
	if len(missing) == 0 || len(outputs) == 0 {
		return nil
	}
	missing, outcome := maps.Clone(missing), "its records will fail until it does"
	for _, output := range outputs {
		existing, err := listTopics(c, output)
		if err != nil {
			return []string{fmt.Sprintf("the target topics were not checked: %v", err)}
		}
		for _, topic := range existing {
			delete(missing, topic)
		}
		if output.Flag("allow_auto_topic_creation") {
			outcome = "the output will ask the broker to create it"
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(missing)) {
		for _, rule := range missing[topic] {
			warnings = append(warnings, fmt.Sprintf("rule %q: the target_topic %q does not exist; %s", rule, topic, outcome))
		}
	}
	return warnings
}

func listTopics(c *cli.Context, output *configfile.Component) ([]string, error) {
	cluster, err := connect(c, output)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(c.Context, clusterTime)
	defer cancel()
	return cluster.Topics(ctx)
}
