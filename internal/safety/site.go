package safety

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/configfile"
)

// site is a component with what its surroundings mean for it.
type site struct {
	*configfile.Component
	around []*configfile.Component // from the top of the stream inwards, through resources

	toKafka   bool // its messages can reach a kafka_txn output
	alone     bool // it is handed one message at a time
	aside     bool // it works on a copy in a branch, which fails if the number of messages changes
	unflagged bool // no message reaches it with an error
}

func (s site) judge() (refusals []Refusal) {
	if s.Kind == configfile.Input && !s.reaches(isGuarded) || slices.Contains(s.around, s.Component) {
		return nil // another input's records, or a resource that holds itself
	}
	for _, hazard := range decisionFor(s.Kind, s.Name).Hazards {
		if hazard.applies(s) {
			refusals = append(refusals, Refusal{s.Component, hazard.Harm, hazard.Remedy})
		}
	}
	for _, c := range inner(s.Component) {
		refusals = append(refusals, s.into(c).judge()...)
	}
	return refusals
}

func (s site) into(c *configfile.Component) site {
	in := s
	in.Component, in.around = c, append(slices.Clip(s.around), s.Component)
	if s.Kind == configfile.Output {
		in.toKafka = s.reaches(isWriter)
	}
	if s.Kind != configfile.Processor {
		in.unflagged = s.Kind == configfile.Input && strings.HasSuffix(c.Path, ".processors.0") && len(reach(s.Component, configfile.Input)) == 1
		return in
	}
	in.alone = s.alone || slices.Contains([]string{"for_each", "parallel", "retry", "cached"}, s.Name)
	in.aside = s.aside || s.Name == "branch" || s.Name == "workflow"
	first := s.Name == "resource" || strings.HasSuffix(c.Path, ".0")
	// `try` skips what has failed, `catch` is there to clear errors, and the other two clear them on their copy.
	in.unflagged = s.Name == "try" || s.Name == "catch" ||
		first && (s.Name == "branch" || s.Name == "workflow" || s.Name == "retry" || s.unflagged && s.Name != "while")
	return in
}

// reaches says whether the component, or one that its messages pass through inside it, matches.
func (s site) reaches(match func(*configfile.Component) bool) bool {
	return slices.ContainsFunc(reach(s.Component, s.Kind), match)
}

// inner lists the components directly inside c that handle its messages.
func inner(c *configfile.Component) []*configfile.Component {
	if c.Is(configfile.Processor, "rules") {
		return nil // its inputs deliver snapshots
	}
	return filter(append(c.Targets(), c.Children...), func(in *configfile.Component) bool { return in.Kind != configfile.Cache })
}

// reach lists the components of a kind among c and those inside it, at any depth and through resources.
func reach(c *configfile.Component, kind configfile.Kind) []*configfile.Component {
	if c == nil {
		return nil
	}
	all := []*configfile.Component{c}
	for i := 0; i < len(all); i++ {
		for _, in := range inner(all[i]) {
			if !slices.Contains(all, in) {
				all = append(all, in)
			}
		}
	}
	return filter(all, func(found *configfile.Component) bool { return found.Kind == kind })
}
