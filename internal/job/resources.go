package job

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/plugin"
)

// needs lists the resources that some components use, directly or through other resources.
func needs(components ...*Component) []*Component {
	users := slices.Clone(components)
	for i := 0; i < len(users); i++ {
		for _, resource := range users[i].job.Resources {
			if !slices.Contains(users, resource) && users[i].uses(resource) {
				users = append(users, resource)
			}
		}
	}
	return users[len(components):]
}

func (c *Component) uses(resource *Component) bool {
	if resource.Kind == CacheKind || resource.Kind == RateLimitKind { // Any text field may name one.
		return mentions(c.node, resource.Label)
	}
	return slices.ContainsFunc(c.Tree(), func(inner *Component) bool { return slices.Contains(inner.targets(), resource) })
}

func mentions(node *yaml.Node, text string) bool {
	if node == nil {
		return false
	}
	for i, inner := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if !isKey && mentions(inner, text) {
			return true
		}
	}
	return node.Kind == yaml.ScalarNode && node.Value == text
}

// configWith gives a config for one of Benthos's builders. It has the sections, which hold the components that are
// named, and the resources that those components need.
func configWith(sections map[string]any, components ...*Component) (string, error) {
	var errs []error
	for _, resource := range needs(components...) {
		field := resource.Kind.resourcesField()
		earlier, _ := sections[field].([]*yaml.Node)
		sections[field], components = append(earlier, resource.node), append(components, resource)
	}
	for _, c := range components {
		errs = append(errs, c.refuseUnset(unsetIn(c.node)))
	}
	text, err := yaml.Marshal(sections)
	return escapeVariables(string(text)), errors.Join(append(errs, err)...) // The builders substitute variables again.
}

// ResourceConfig gives a config that holds only this resource and those that it needs.
func (c *Component) ResourceConfig() (string, error) {
	return configWith(map[string]any{c.Kind.resourcesField(): []*yaml.Node{c.node}}, c)
}

// ConfigWithInput gives the job's config with another input, which has no fields, in place of its own. Each processor
// keeps its path, by which the history of its rules is found.
func (j *Job) ConfigWithInput(name string) (string, error) {
	nodes := func(components []*Component) (all []*yaml.Node) {
		for _, c := range components {
			all = append(all, c.node)
		}
		return all
	}
	return configWith(map[string]any{
		"input":    map[string]any{name: map[string]any{}, "processors": nodes(j.Input.Children)},
		"pipeline": map[string]any{"processors": nodes(j.Processors)}, "output": j.Output.node,
		"http": map[string]any{"enabled": false}, "metrics": map[string]any{"type": "none"},
	}, slices.Concat(j.Input.Children, j.Processors, []*Component{j.Output})...)
}

// Load reads the first snapshot of the processor's rules and of each of its tables. With rows, it takes those for the
// rules, and their source does not matter. The errors are those of liverules.Config.Load.
func (r *Rules) Load(ctx context.Context, rows []byte) (*liverules.State, []error) {
	config, needed := r.settings.Config, []string{"tables", "secrets", "timeout", "isolation"}
	config.Tables = maps.Clone(config.Tables)
	for name, table := range config.Tables {
		config.Tables[name] = r.withSource(table, "tables", name, "source")
	}
	if rows != nil {
		config.Rules = liverules.Document{Inline: rows}
	} else {
		config.Rules, needed = r.withSource(config.Rules, "source"), append(needed, "source", "inline")
	}
	if err := r.Check(needed...); err != nil {
		return nil, []error{err}
	}
	return r.withHistory(config).Load(ctx)
}

// withSource has a document's source run by itself, with only the resources that it needs.
func (r *Rules) withSource(document liverules.Document, path ...string) liverules.Document {
	if input := r.under(path...); input != nil {
		document.Open = func() (liverules.Source, error) {
			labelled := *input
			labelled.Label = cmp.Or(input.Label, "sluice_source")
			labelled.node = withValue(input.node, "label", keyNode(labelled.Label))
			config, err := labelled.ResourceConfig()
			if err != nil {
				return nil, err
			}
			return plugin.OpenSource(config, labelled.Label)
		}
	}
	return document
}

// Offline gives the processor's settings with no source and no secret, and with only those inline rows in which every
// variable is set. What it loads needs no database.
func (r *Rules) Offline() liverules.Config {
	offline := func(document liverules.Document) liverules.Document {
		if HasUnset(string(document.Inline)) {
			document.Inline = nil
		}
		document.Open = nil
		return document
	}
	config := r.settings.WithoutSecrets()
	config.Rules, config.Tables = offline(config.Rules), maps.Clone(config.Tables)
	for name, table := range config.Tables {
		config.Tables[name] = offline(table)
	}
	return config
}

// WithRules gives the processor's settings with other rules, and with tables that have only their names.
func (r *Rules) WithRules(rows []byte) liverules.Config {
	config := r.settings.Config
	config.Rules, config.Tables = liverules.Document{Inline: rows}, maps.Clone(config.Tables)
	for name := range config.Tables {
		config.Tables[name] = liverules.Document{}
	}
	return config
}
