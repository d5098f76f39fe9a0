package job

import (
	"slices"
	"strings"
)

// placement is a component at its place in the stream, with what that place means for it.
type placement struct {
	*Component
	around []*Component // from the top of the stream inwards, through resources

	toKafka   bool // its messages can reach a kafka_txn output
	alone     bool // it is handed one message at a time
	aside     bool // it works on a copy in a branch, which fails if the number of messages changes
	unflagged bool // no message reaches it with an error
}

func (p placement) judge() (found []Unsafe) {
	if p.Kind == InputKind && !p.reaches(storesPosition) || slices.Contains(p.around, p.Component) {
		return nil // another input's records, or a resource that holds itself
	}
	for _, hazard := range decisionFor(p.Kind, p.Name).Hazards {
		if hazard.applies(p) {
			found = append(found, Unsafe{p.Component, hazard.Harm, hazard.Remedy})
		}
	}
	for _, c := range inner(p.Component) {
		found = append(found, p.into(c).judge()...)
	}
	return found
}

func (p placement) into(c *Component) placement {
	in := p
	in.Component, in.around = c, append(slices.Clip(p.around), p.Component)
	if p.Kind == OutputKind {
		in.toKafka = p.reaches(isOurOutput)
	}
	if p.Kind != ProcessorKind {
		in.unflagged = p.Kind == InputKind && strings.HasSuffix(c.Path, ".processors.0") && len(reach(p.Component, InputKind)) == 1
		return in
	}
	in.alone = p.alone || slices.Contains([]string{"for_each", "parallel", "retry", "cached"}, p.Name)
	in.aside = p.aside || p.Name == "branch" || p.Name == "workflow"
	first := p.Name == "resource" || strings.HasSuffix(c.Path, ".0")
	// `try` skips what has failed, `catch` is there to clear errors, and the other two clear them on their copy.
	in.unflagged = p.Name == "try" || p.Name == "catch" ||
		first && (p.Name == "branch" || p.Name == "workflow" || p.Name == "retry" || p.unflagged && p.Name != "while")
	return in
}

// reaches says whether the component, or one that its messages pass through inside it, matches.
func (p placement) reaches(match func(*Component) bool) bool {
	return slices.ContainsFunc(reach(p.Component, p.Kind), match)
}

// inner lists the components directly inside c that handle its messages.
func inner(c *Component) []*Component {
	if isRules(c) {
		return nil // its inputs deliver snapshots
	}
	return filter(append(c.targets(), c.Children...), func(in *Component) bool { return in.Kind != CacheKind })
}

// isLeaf says whether no input stands inside an input, or no output inside an output.
func isLeaf(c *Component) bool { return len(reach(c, c.Kind)) == 1 }

// reach lists the components of a kind among c and those inside it, at any depth and through resources.
func reach(c *Component, kind Kind) []*Component {
	if c == nil {
		return nil
	}
	all := []*Component{c}
	for i := 0; i < len(all); i++ {
		for _, in := range inner(all[i]) {
			if !slices.Contains(all, in) {
				all = append(all, in)
			}
		}
	}
	return filter(all, func(found *Component) bool { return found.Kind == kind })
}
