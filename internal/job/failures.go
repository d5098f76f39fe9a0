package job

import (
	"fmt"
	"slices"
	"strings"
)

// FailuresRemedy is for the finding of UnhandledFailures.
const FailuresRemedy = "Route on `errored()` with a `switch` output, or wrap that output in `reject_errored`."

// UnhandledFailures names an output that would take a record that a rule has failed on for a result, and gives "" if
// there is none. The job may still run: nothing is doubled, and it may want the records as they came.
func (j *Job) UnhandledFailures() string {
	var processors []*Component
	for _, top := range slices.Concat([]*Component{j.Input}, j.Processors) {
		processors = append(processors, reach(top, ProcessorKind)...)
	}
	outputs := reach(j.Output, OutputKind)
	if !j.StoresPosition() || !slices.ContainsFunc(processors, isRules) || slices.ContainsFunc(slices.Concat(processors, reach(j.Output, ProcessorKind), outputs), heedsErrors) {
		return ""
	}
	for _, output := range outputs {
		switch {
		case writesByItself(output):
			return fmt.Sprintf("%s writes a record that a rule fails on as it came, untransformed", output)
		case output.Name == "drop" && output != j.Output:
			return fmt.Sprintf("%s may discard a record that a rule fails on, which then leaves no dead letter", output)
		}
	}
	return ""
}

// heedsErrors goes by the text: what a mapping does with an error cannot be read off a config.
func heedsErrors(c *Component) bool {
	var fields any
	if c.fields != nil {
		_ = c.fields.Decode(&fields) // The whole file has been decoded before.
	}
	text := fmt.Sprint(fields)
	return c.Name == "catch" || c.Name == "reject_errored" || strings.Contains(text, "errored()") || strings.Contains(text, "error()")
}
