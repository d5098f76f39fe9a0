package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/configfile"
)

// FailuresRemedy is for the finding of UnhandledFailures.
const FailuresRemedy = "Route on `errored()` with a `switch` output, or wrap that output in `reject_errored`."

// UnhandledFailures names an output that would take a record that a rule has failed on for a result, and gives "" if
// there is none. It is no refusal: nothing is doubled, and a job may want the records as they came.
func UnhandledFailures(config *configfile.Config) string {
	var processors []*configfile.Component
	for _, top := range slices.Concat([]*configfile.Component{config.Input}, config.Processors) {
		processors = append(processors, reach(top, configfile.Processor)...)
	}
	hasRules := slices.ContainsFunc(processors, func(c *configfile.Component) bool { return c.Name == "rules" })
	outputs := reach(config.Output, configfile.Output)
	if !Guarded(config) || !hasRules || slices.ContainsFunc(slices.Concat(processors, reach(config.Output, configfile.Processor), outputs), heedsErrors) {
		return ""
	}
	for _, output := range outputs {
		switch {
		case len(reach(output, configfile.Output)) > 1, output.Is(configfile.Output, KafkaTxn, "reject", "resource"):
		case output.Name != "drop":
			return fmt.Sprintf("%s writes a record that a rule fails on as it came, untransformed", output)
		case output != config.Output:
			return fmt.Sprintf("%s may discard a record that a rule fails on, which then leaves no dead letter", output)
		}
	}
	return ""
}

// heedsErrors goes by the text: what a mapping does with an error cannot be read off a config.
func heedsErrors(c *configfile.Component) bool {
	fields := fmt.Sprint(c.Value())
	return c.Name == "catch" || c.Name == "reject_errored" || strings.Contains(fields, "errored()") || strings.Contains(fields, "error()")
}
