package docs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	ucli "github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/telemetry"
)

func TestTheMetricsPageIsCurrent(t *testing.T) {
	page := generatedNote + "\n# Metrics\n\nEach also has Benthos's labels `label` and `path`, and `stream` in streams mode. A timer is served as a histogram.\n" +
		"Benthos's own `input_received` and `output_sent` count records whether or not batches are packed; its timers measure batches.\n\n" +
		header("metric", "kind", "labels", "meaning")
	for _, metric := range telemetry.Catalog() {
		page += row(code(metric.Name), string(metric.Kind), code(metric.Labels...), metric.Help)
	}
	assertCurrent(t, "reference/metrics.md", page)
}

func TestTheCommandsPageIsCurrent(t *testing.T) {
	assertCurrent(t, "reference/commands.md", generatedNote+"\n# Commands\n\n"+
		"`run`, `streams`, `lint`, `test`, `list`, `create`, `echo` and `blobl` are those of Benthos; `sluice help COMMAND` describes each.\n"+
		"Sluice adds the ones below. Their flags may stand before or after their arguments.\n"+commandSections("sluice", cli.Commands()))
}

func commandSections(prefix string, commands []*ucli.Command) (text string) {
	for _, command := range commands {
		name := prefix + " " + command.Name
		if command.Action != nil {
			text += fmt.Sprintf("\n## `%s`\n\n%s.\n", strings.TrimSpace(name+" "+command.ArgsUsage), strings.TrimSuffix(command.Usage, "."))
			if command.Description != "" {
				text += "\n" + strings.TrimSpace(command.Description) + "\n"
			}
			if len(command.Flags) > 0 {
				text += "\n" + header("flag", "meaning")
			}
			for _, flag := range command.Flags {
				spelling, meaning, _ := strings.Cut(flag.String(), "\t")
				spelling, _, repeats := strings.Cut(spelling, " [")
				if repeats {
					meaning += "; it may be repeated"
				}
				text += row(code(spelling), strings.TrimSuffix(meaning, " (default: false)"))
			}
		}
		text += commandSections(name, command.Subcommands)
	}
	return text
}

func TestTheTablesOfSafeConfigsAreCurrent(t *testing.T) {
	page, err := os.ReadFile("safe-configs.md")
	require.NoError(t, err)
	text, _, _ := strings.Cut(string(page), generatedNote)
	text += generatedNote
	for _, kind := range []job.Kind{job.InputKind, job.BufferKind, job.ProcessorKind, job.OutputKind} {
		var refused, allowed string
		for _, decision := range job.Decisions() {
			if decision.Kind != kind {
				continue
			}
			for _, hazard := range decision.Hazards {
				refused += row(code(decision.Names...), hazard.When, hazard.Harm, hazard.Remedy+".")
			}
			if decision.Note != "" {
				allowed += row(code(decision.Names...), decision.Note)
			}
		}
		text += fmt.Sprintf("\n## %s%ss\n\n", strings.ToUpper(string(kind[:1])), kind[1:]) +
			header("refused", "when", "because", "instead") + refused + "\n" + header("otherwise allowed", "note") + allowed
	}
	assertCurrent(t, "safe-configs.md", text)
}
