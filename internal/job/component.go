package job

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/plugin"
)

// Kind is what Benthos calls a component's type.
type Kind string

// The kinds of component that a config is read for.
const (
	InputKind     Kind = "input"
	BufferKind    Kind = "buffer"
	ProcessorKind Kind = "processor"
	OutputKind    Kind = "output"
	CacheKind     Kind = "cache"
	RateLimitKind Kind = "rate_limit"
	TracerKind    Kind = "tracer"
)

func (k Kind) resourcesField() string { return string(k) + "_resources" }

// Component is one input, processor, output or other component in a config.
type Component struct {
	Kind        Kind
	Name, Label string
	File, Path  string // the path is dotted: pipeline.processors.0
	Line        int
	Children    []*Component // the components in its fields, then its own processors

	job    *Job
	node   *yaml.Node // with the label and the processors
	fields *yaml.Node // under its name; nil if there are none

	// At most one of these is set, for one of Sluice's components. The errors are of its fields.
	input      *Input
	output     *Output
	rules      *Rules
	read       *yaml.Node // the fields as they were given to the reader
	faults     []plugin.FieldError
	unreadable error
}

// Is says whether c is of that kind and has one of the names. A nil component is nothing.
func (c *Component) Is(kind Kind, names ...string) bool {
	return c != nil && c.Kind == kind && slices.Contains(names, c.Name)
}

// String says where the component stands, for messages.
func (c *Component) String() string {
	return fmt.Sprintf("%s:%d: %s (%s)", c.File, c.Line, c.Path, c.Name)
}

// text gives a scalar field of a stock component as it is written, and "" where it is left out.
func (c *Component) text(path ...string) string {
	if node := child(c.fields, path...); !isNull(node) {
		return node.Value
	}
	return ""
}

// flag gives a boolean field, and false where it is left out.
func (c *Component) flag(path ...string) bool {
	var set bool
	node := child(c.fields, path...)
	return node != nil && node.Decode(&set) == nil && set
}

// under gives the child that stands in one of the component's fields, such as "source", or nil.
func (c *Component) under(path ...string) *Component {
	wanted := strings.Join(append([]string{c.Path, c.Name}, path...), ".")
	if i := slices.IndexFunc(c.Children, func(child *Component) bool { return child.Path == wanted }); i >= 0 {
		return c.Children[i]
	}
	return nil
}

// targets lists the resources that run as part of the component: the one that a `resource` stands for, or the branches
// that a workflow names.
func (c *Component) targets() []*Component {
	return filter(c.job.Resources, func(r *Component) bool {
		if c.Is(ProcessorKind, "workflow") {
			return r.Kind == ProcessorKind && (mentions(child(c.fields, "branch_resources"), r.Label) || mentions(child(c.fields, "order"), r.Label))
		}
		return c.Name == "resource" && r.Kind == c.Kind && r.Label == c.text()
	})
}

// Tree lists the component and those nested in it, at any depth.
func (c *Component) Tree() []*Component { return c.appendTree(nil) }

func (c *Component) appendTree(all []*Component) []*Component {
	all = append(all, c)
	for _, child := range c.Children {
		all = child.appendTree(all)
	}
	return all
}

func (c *Component) copyInto(j *Job) *Component {
	copied := *c
	copied.job, copied.Children = j, nil
	for _, child := range c.Children {
		copied.Children = append(copied.Children, child.copyInto(j))
	}
	return &copied
}
