package rules

import "github.com/sluice/sluice/internal/rules/program"

// group is a series of consecutive rules. In a routing table, many filters in a row begin by comparing the same field
// with a constant. Such a group is indexed by that constant, so its length does not change the cost of a record.
type group struct {
	rules   []*rule
	subject program.Subject
	byKey   map[string][]*rule // nil if it is not indexed
}

func (r *rule) guard() *program.Guard {
	if r.filter == nil || r.explode != nil || r.vars != nil { // these two run before the filter, and may fail
		return nil
	}
	return r.filter.Guard
}

func groupRules(rules []*rule) (groups []group) {
	const worthAnIndex = 4
	for len(rules) > 0 {
		first, n := rules[0].guard(), 1
		for first != nil && n < len(rules) && rules[n].guard() != nil && rules[n].guard().Subject == first.Subject {
			n++
		}
		switch last := len(groups) - 1; {
		case n >= worthAnIndex:
			groups = append(groups, indexed(rules[:n]))
		case last >= 0 && groups[last].byKey == nil:
			groups[last].rules = groups[last].rules[:len(groups[last].rules)+n]
		default:
			groups = append(groups, group{rules: rules[:n]})
		}
		rules = rules[n:]
	}
	return groups
}

func indexed(rules []*rule) group {
	g := group{rules: rules, subject: rules[0].guard().Subject, byKey: map[string][]*rule{}}
	for _, r := range rules {
		for _, key := range r.guard().Keys {
			if known := g.byKey[key]; len(known) == 0 || known[len(known)-1] != r {
				g.byKey[key] = append(known, r)
			}
		}
	}
	return g
}

// candidates leaves out rules whose filters are sure to be false.
func (r *Runner) candidates(g *group) []*rule {
	if g.byKey == nil || r.tracer != nil {
		return g.rules
	}
	switch key, ok, missing := r.machine.Key(g.subject); {
	case ok:
		return g.byKey[key]
	case missing:
		return nil
	}
	return g.rules
}
