package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/plugin"
)

// Unsafe is one way in which a config would lose, double or leak records.
type Unsafe struct {
	At           *Component
	Harm, Remedy string
}

func (u Unsafe) Error() string {
	return fmt.Sprintf("%s is unsafe here: %s. %s.", u.At, u.Harm, u.Remedy)
}

// Unsafe gives what is unsafe in the job's stream.
func (j *Job) Unsafe() (distinct []Unsafe) {
	found := append(j.hiddenFailures(), j.checkIsolation()...)
	if j.StoresPosition() {
		found = slices.Concat(found, j.unsafeForPosition(), j.checkTransaction())
	}
	for _, unsafe := range found {
		if !slices.Contains(distinct, unsafe) { // A resource that is used twice is judged twice.
			distinct = append(distinct, unsafe)
		}
	}
	return distinct
}

// hiddenFailures finds the processors that would let a record pass which `rules` inside them has failed. That is unsafe
// behind any input.
func (j *Job) hiddenFailures() (found []Unsafe) {
	for _, top := range j.stream() {
		for _, c := range reach(top, ProcessorKind) {
			if slices.Contains(plugin.HideFailures, c.Name) && aroundRules.applies(placement{Component: c}) {
				found = append(found, Unsafe{c, aroundRules.Harm, aroundRules.Remedy})
			}
		}
	}
	for _, output := range filter(reach(j.Output, OutputKind), batchesThroughRules) {
		found = append(found, Unsafe{
			output, "its `batching.processors` run after failed records are held back, so one that a rule fails on there would be written as it came",
			"Move `rules` to the output's `processors`",
		})
	}
	return found
}

func batchesThroughRules(output *Component) bool {
	return isLeaf(output) && writesByItself(output) && slices.ContainsFunc(output.Children, func(c *Component) bool {
		return strings.Contains(strings.TrimPrefix(c.Path, output.Path), ".batching.processors.") && slices.ContainsFunc(reach(c, ProcessorKind), isRules)
	})
}

// unsafeForPosition judges a stream with an input that stores its position. Such an input commits whatever is
// acknowledged and reads again whatever is not. So a component is unsafe if it acknowledges what it has not delivered,
// or treats a record differently the second time.
func (j *Job) unsafeForPosition() (found []Unsafe) {
	var first *Component // of all the processors that a record meets
	if len(j.Processors) > 0 && len(reach(j.Input, ProcessorKind)) == 0 {
		first = j.Processors[0]
	}
	for _, top := range j.stream() {
		found = append(found, placement{Component: top, toKafka: len(j.Outputs) > 0, unflagged: top == first}.judge()...)
	}
	return found
}

// StoresPosition says whether the stream has an input that stores its position.
func (j *Job) StoresPosition() bool { return slices.ContainsFunc(j.Inputs, (*Input).StoresPosition) }

func storesPosition(c *Component) bool { return c.input != nil && c.input.StoresPosition() }
