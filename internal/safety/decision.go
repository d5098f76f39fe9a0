package safety

import (
	"slices"

	"github.com/sluice/sluice/internal/configfile"
)

// Decision says whether components may stand in a stream that Check judges. docs/safe-configs.md is made from these.
type Decision struct {
	Kind    configfile.Kind
	Names   []string
	Note    string   // on the uses that are allowed
	Hazards []Hazard // with none, every use is
}

// Hazard is a use that is refused.
type Hazard struct {
	When         string // applies, in words
	Harm, Remedy string
	applies      func(site) bool
}

// Decisions covers every input, buffer, processor and output of the distribution; a test holds it to that.
var Decisions = slices.Concat(inputDecisions, processorDecisions, outputDecisions)

// undecided is for a template, which expands after Sluice has seen the config.
var undecided = Decision{Hazards: []Hazard{always(
	"Sluice does not know this component, and so cannot tell whether it loses or doubles records",
	"If it is a template, write out what it stands for",
)}}

func decisionFor(kind configfile.Kind, name string) Decision {
	for _, decision := range Decisions {
		if decision.Kind == kind && slices.Contains(decision.Names, name) {
			return decision
		}
	}
	return undecided
}

func always(harm, remedy string) Hazard {
	return Hazard{"always", harm, remedy, func(site) bool { return true }}
}

func names(all ...string) []string { return all }

// batches says whether a batch policy holds messages back.
func batches(s site) bool {
	set := func(name string, unset ...string) bool {
		return !slices.Contains(append(unset, ""), s.Text("batching", name))
	}
	return set("count", "0", "1") || set("byte_size", "0") || set("period") || set("check")
}

func hasCopies(s site) bool { return !slices.Contains([]string{"", "0", "1"}, s.Text("copies")) }
