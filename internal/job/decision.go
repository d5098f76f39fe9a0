package job

import (
	"slices"
)

// Decision says whether components may stand in a stream that Job.Unsafe judges. docs/safe-configs.md is made from these.
type Decision struct {
	Kind    Kind
	Names   []string
	Note    string   // on the uses that are allowed
	Hazards []Hazard // with none, every use is allowed
}

// Hazard is a use that is refused.
type Hazard struct {
	When         string // what applies tests, in words
	Harm, Remedy string
	applies      func(placement) bool
}

// Decisions covers every input, buffer, processor and output of the distribution; a test holds it to that.
func Decisions() []Decision {
	return slices.Concat(inputDecisions(), processorDecisions, outputDecisions())
}

// undecided is for a template, which expands after Sluice has seen the config.
var undecided = Decision{Hazards: []Hazard{always(
	"Sluice does not know this component, and so cannot tell whether it loses or doubles records",
	"If it is a template, write out what it stands for",
)}}

func decisionFor(kind Kind, name string) Decision {
	for _, decision := range Decisions() {
		if decision.Kind == kind && slices.Contains(decision.Names, name) {
			return decision
		}
	}
	return undecided
}

func always(harm, remedy string) Hazard {
	return Hazard{"always", harm, remedy, func(placement) bool { return true }}
}

func names(all ...string) []string { return all }

// batches says whether a batch policy holds messages back.
func batches(p placement) bool {
	set := func(name string, unset ...string) bool {
		return !slices.Contains(append(unset, ""), p.text("batching", name))
	}
	return set("count", "0", "1") || set("byte_size", "0") || set("period") || set("check")
}

func hasCopies(p placement) bool { return !slices.Contains([]string{"", "0", "1"}, p.text("copies")) }
