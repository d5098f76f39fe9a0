package job

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/rules"
)

// Isolation says what fails together with one of the processor's rules.
func (r *Rules) Isolation() rules.Isolation { return r.settings.Isolation }

// checkIsolation finds the processors with `isolation: rule` whose withheld results no dead letter could owe.
func (j *Job) checkIsolation() (found []Unsafe) {
	var isolating []*Component
	for _, top := range j.stream() {
		isolating = append(isolating, filter(reach(top, ProcessorKind), func(c *Component) bool {
			return isRules(c) && c.rules.Isolation() == rules.IsolateRule
		})...)
	}
	if len(isolating) == 0 {
		return nil
	}
	if !slices.ContainsFunc(j.Outputs, func(o *Output) bool { return o.Kafka.DeadLetterTopic != "" }) && !lacksResource(j.Output) {
		found = append(found, Unsafe{
			isolating[0], "with `isolation: rule`, a dead letter names the rules that a record is still owed, and this job has nowhere to put one",
			"Set `dead_letter_topic` on a `kafka_txn` output, or use `isolation: record`",
		})
	}
	for _, later := range isolating[1:] {
		found = append(found, Unsafe{
			later, fmt.Sprintf("a record has met `isolation: rule` at %s already, and a dead letter can owe the rules of only one processor", isolating[0].Path),
			"Set `isolation: record` on all but one",
		})
	}
	return found
}
