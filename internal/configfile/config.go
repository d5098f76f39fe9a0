// Package configfile reads a Benthos config as a tree of components, without building any of them. A command takes
// the part that it needs; unset variables and unknown components elsewhere in the file do not matter to it.
package configfile

import (
	"fmt"
	"os"
	"slices"

	"gopkg.in/yaml.v3"
)

// Config is a config file together with its resource files.
type Config struct {
	File string
	// Each of these is nil where the file leaves it out.
	Input, Buffer, Output, Tracer *Component
	Processors                    []*Component // of the pipeline
	Resources                     []*Component

	root *yaml.Node
}

// Read reads a config and the resource files that the globs name.
func Read(path string, resourceGlobs ...string) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	return config, config.ReadResources(resourceGlobs...)
}

// Parse reads the text of a config. The file's name serves for messages.
func Parse(file string, text []byte) (*Config, error) {
	if err := checkPastes(file, text); err != nil {
		return nil, err
	}
	text, err := substitute(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	document, err := Decode(file, text)
	if err != nil {
		return nil, err
	}
	return fromNode(file, document)
}

// FromParsed reads the config that Benthos is about to run, as its root ParsedConfig gives it: with the overrides
// of --set, and also when it came through a pipe.
func FromParsed(file string, root any) (*Config, error) {
	node, err := nodeOf(root)
	if err != nil {
		return nil, err
	}
	return fromNode(file, node)
}

func fromNode(file string, root *yaml.Node) (*Config, error) {
	// Decoding refuses an anchor that holds itself or that multiplies, which expand would follow for ever.
	if err := root.Decode(new(any)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	root = expand(root)
	config := &Config{File: file, root: root}
	single := func(kind Kind) *Component {
		return config.component(nil, kind, string(kind), child(root, string(kind)))
	}
	list := func(kind Kind, path string, node *yaml.Node) []*Component {
		return config.components(nil, field{Type: string(kind), Kind: "array"}, path, node)
	}
	config.Input, config.Buffer, config.Output, config.Tracer = single(Input), single(Buffer), single(Output), single(Tracer)
	config.Processors = list(Processor, "pipeline.processors", child(child(root, "pipeline"), "processors"))
	for _, kind := range []Kind{Input, Processor, Output, Cache, RateLimit} {
		config.Resources = append(config.Resources, list(kind, kind.resourcesField(), child(root, kind.resourcesField()))...)
	}
	return config, nil
}

// ReadResources adds the resources of the files that the globs name.
func (c *Config) ReadResources(globs ...string) error {
	paths, err := Glob(globs...)
	if err != nil {
		return err
	}
	for _, path := range paths {
		file, err := Read(path)
		if err != nil {
			return err
		}
		c.Adopt(file.Resources)
	}
	return nil
}

// Adopt makes the resources of another file available to this config, and this config's to them.
func (c *Config) Adopt(resources []*Component) {
	for _, resource := range resources {
		c.Resources = append(c.Resources, resource.copyInto(c, nil))
	}
}

// All lists every component, each before those nested in it: the stream from input to output, then the resources.
func (c *Config) All() []*Component {
	var all []*Component
	for _, top := range slices.Concat([]*Component{c.Input, c.Buffer}, c.Processors, []*Component{c.Output}, c.Resources) {
		all = top.appendTree(all)
	}
	return all
}

// Find lists the components of a kind that have one of the names, wherever they are nested.
func (c *Config) Find(kind Kind, names ...string) []*Component {
	return slices.DeleteFunc(c.All(), func(found *Component) bool { return !found.Is(kind, names...) })
}

// Section gives a top-level section that is no component, such as `console`, so that its fields can be read as one's.
func (c *Config) Section(name string) *Component {
	return &Component{File: c.File, Name: name, Path: name, config: c, fields: child(c.root, name)}
}

// Resource gives the resource with that label, or nil.
func (c *Config) Resource(kind Kind, label string) *Component {
	for _, resource := range c.Resources {
		if resource.Kind == kind && resource.Label == label {
			return resource
		}
	}
	return nil
}
