package configfile

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Kind is what Benthos calls a component's type.
type Kind string

// The kinds of component that a config is read for.
const (
	Input     Kind = "input"
	Buffer    Kind = "buffer"
	Processor Kind = "processor"
	Output    Kind = "output"
	Cache     Kind = "cache"
	RateLimit Kind = "rate_limit"
	Tracer    Kind = "tracer"
)

func (k Kind) resourcesField() string { return string(k) + "_resources" }

// Component is one input, processor, output or other component in a config.
type Component struct {
	Kind        Kind
	Name, Label string
	File, Path  string // the path is dotted: pipeline.processors.0
	Line        int
	Parent      *Component   // nil at the top of a stream or a resource
	Children    []*Component // the components in its fields, then its own processors

	config *Config
	node   *yaml.Node // with the label and the processors
	fields *yaml.Node // under its name; nil if there are none
}

// Is says whether c is of that kind and has one of the names. A nil component is nothing.
func (c *Component) Is(kind Kind, names ...string) bool {
	return c != nil && c.Kind == kind && slices.Contains(names, c.Name)
}

// String says where the component stands, for messages.
func (c *Component) String() string {
	return fmt.Sprintf("%s:%d: %s (%s)", c.File, c.Line, c.Path, c.Name)
}

// Node gives a field's YAML, and nil where it is left out.
func (c *Component) Node(path ...string) *yaml.Node { return child(c.fields, path...) }

// Value gives a field as it is written, without its default, and nil where it is left out.
func (c *Component) Value(path ...string) any {
	var value any
	if node := c.Node(path...); node != nil {
		_ = node.Decode(&value) // the whole file has been decoded before
	}
	return value
}

// Text gives a scalar field as it is written, and "" where it is left out.
func (c *Component) Text(path ...string) string {
	if node := c.Node(path...); !isNull(node) {
		return node.Value
	}
	return ""
}

// Flag gives a boolean field, and false where it is left out.
func (c *Component) Flag(path ...string) bool {
	var set bool
	node := c.Node(path...)
	return node != nil && node.Decode(&set) == nil && set
}

// Texts gives the entries of a list field as they are written.
func (c *Component) Texts(path ...string) (texts []string) {
	if node := c.Node(path...); node != nil && node.Kind == yaml.SequenceNode {
		for _, entry := range node.Content {
			texts = append(texts, entry.Value)
		}
	}
	return texts
}

// Under lists the children that stand in one of the component's fields, such as "source" or "cases", "0".
func (c *Component) Under(path ...string) []*Component {
	prefix := strings.Join(append([]string{c.Path, c.Name}, path...), ".") + "."
	return slices.DeleteFunc(slices.Clone(c.Children), func(child *Component) bool {
		return !strings.HasPrefix(child.Path+".", prefix)
	})
}

// Target gives the resource that a `resource` component stands for, or nil.
func (c *Component) Target() *Component {
	if c.Name != "resource" {
		return nil
	}
	return c.config.Resource(c.Kind, c.Text())
}

// Targets lists the resources that run as part of the component: its Target, or the branches that a workflow names.
func (c *Component) Targets() []*Component {
	if !c.Is(Processor, "workflow") {
		return slices.DeleteFunc([]*Component{c.Target()}, func(target *Component) bool { return target == nil })
	}
	return slices.DeleteFunc(slices.Clone(c.config.Resources), func(r *Component) bool {
		return r.Kind != Processor || !mentions(c.Node("branch_resources"), r.Label) && !mentions(c.Node("order"), r.Label)
	})
}

// Tree lists the component and those nested in it, at any depth.
func (c *Component) Tree() []*Component { return c.appendTree(nil) }

// Without gives the component as if those fields were left out, so that unset variables in them do not matter.
func (c *Component) Without(names ...string) *Component {
	trimmed := *c
	trimmed.fields = &yaml.Node{Kind: yaml.MappingNode}
	for name, value := range entries(c.fields) {
		if !slices.Contains(names, name) {
			trimmed.fields.Content = append(trimmed.fields.Content, keyNode(name), value)
		}
	}
	trimmed.node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{keyNode(c.Name), trimmed.fields}}
	for _, name := range names {
		under := c.Under(name)
		trimmed.Children = slices.DeleteFunc(slices.Clone(trimmed.Children), func(child *Component) bool { return slices.Contains(under, child) })
	}
	return &trimmed
}

// FieldsYAML gives what stands under the component's name, for ConfigSpec.ParseYAML.
func (c *Component) FieldsYAML() (string, error) {
	if isNull(c.fields) {
		return "{}", nil
	}
	return c.marshal(c.fields)
}

// YAML gives the whole component, with its name, label and processors, for a StreamBuilder or a ResourceBuilder.
// Those substitute variables, so text that looks like one is escaped.
func (c *Component) YAML() (string, error) {
	text, err := c.marshal(c.node)
	return escapeVariables(text), err
}

func (c *Component) marshal(node *yaml.Node) (string, error) {
	text, err := yaml.Marshal(node)
	if err != nil {
		return "", fmt.Errorf("%s: %w", c, err)
	}
	if names := Unset(string(text)); len(names) > 0 {
		return "", fmt.Errorf("%s: set the environment variable %s", c, strings.Join(names, " and "))
	}
	return string(text), nil
}

func (c *Component) appendTree(all []*Component) []*Component {
	if c == nil {
		return all
	}
	all = append(all, c)
	for _, child := range c.Children {
		all = child.appendTree(all)
	}
	return all
}

func (c *Component) copyInto(config *Config, parent *Component) *Component {
	copied := *c
	copied.config, copied.Parent, copied.Children = config, parent, nil
	for _, child := range c.Children {
		copied.Children = append(copied.Children, child.copyInto(config, &copied))
	}
	return &copied
}
