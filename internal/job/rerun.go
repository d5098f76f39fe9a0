package job

import "slices"

// This file answers what a replay or a backfill must know before it sends old records through the job's pipeline.

// StreamRules lists the rules processors that the stream's records may pass.
func (j *Job) StreamRules() (all []*Rules) {
	for _, c := range slices.Concat(j.usedRules()) {
		all = append(all, c.rules)
	}
	return all
}

// IsOnEveryPath says whether each record that reaches the output has passed these rules.
func (r *Rules) IsOnEveryPath() bool {
	tops := slices.Clone(r.job.Processors)
	for _, end := range filter([]*Component{r.job.Input, r.job.Output}, func(c *Component) bool { return c != nil }) {
		tops = append(tops, filter(end.Children, func(c *Component) bool { return c.Kind == ProcessorKind })...)
	}
	for i := 0; i < len(tops); i++ {
		if tops[i].Is(ProcessorKind, "resource", "try", "processors", "for_each", "parallel", "retry") {
			tops = append(tops, filter(inner(tops[i]), func(c *Component) bool { return !slices.Contains(tops, c) })...)
		}
	}
	return slices.Contains(tops, r.Component)
}

// harmless are the stock processors, besides the repeatable ones, that change nothing outside the pipeline.
var harmless = []string{
	"archive", "benchmark", "bounds_check", "branch", "cached", "for_each", "group_by", "group_by_value", "insert_part", "parallel", "processors",
	"rate_limit", "resource", "retry", "select_parts", "sleep", "split", "switch", "while", "workflow",
}

// SideEffect gives the first component through which a record may act outside the transaction, or nil if there is none.
func (j *Job) SideEffect() *Component {
	var processors []*Component
	for _, top := range j.stream() {
		processors = append(processors, reach(top, ProcessorKind)...)
	}
	for _, c := range processors {
		onlyReads := c.Name == "cache" && slices.Contains([]string{"get", "exists"}, c.text("operator")) ||
			c.Name == "http" && c.text("verb") == "GET"
		if !isRules(c) && !onlyReads && !slices.Contains(repeatable, c.Name) && !slices.Contains(harmless, c.Name) {
			return c
		}
	}
	return j.UnstagedOutput()
}
