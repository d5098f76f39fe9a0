package job

import "slices"

// repeatable are the processors that keep a batch whole and in order, and remember nothing of its records.
var repeatable = []string{
	"bloblang", "catch", "compress", "decompress", "grok", "jmespath", "jq", "json_schema", "log", "mapping", "metric",
	"mutation", "noop", "parse_log", "try", "unarchive",
}

// mayPostpone says whether `rules` may have a record go through the pipeline a second time, to bound memory. A transaction
// takes back all that the first pass gave. Without one, an earlier processor could drop the record as already seen, or
// have sent later records on to the output.
func (j *Job) mayPostpone(allStaged bool) bool {
	lacksCoordinator := func(in *Input) bool { return in.Consumer == nil && in.CommitWith() == "" }
	if allStaged && !slices.ContainsFunc(j.Inputs, lacksCoordinator) {
		return true
	}
	met := reach(j.Input, ProcessorKind)
	passed := len(met) // how many a record may meet on its way to the last rules processor
	for _, top := range j.Processors {
		inside := reach(top, ProcessorKind)
		met = append(met, inside...)
		if slices.ContainsFunc(inside, isRules) {
			passed = len(met)
		}
	}
	return !slices.ContainsFunc(reach(j.Output, ProcessorKind), isRules) &&
		!slices.ContainsFunc(met[:passed], func(c *Component) bool { return !isRules(c) && !slices.Contains(repeatable, c.Name) })
}
