// Package job reads a config as one typed description of a job, without building any component, and checks it. Every
// command works from that description. Unset variables, faulty fields and unknown components matter only to a command
// that needs the component they are in.
package job

import (
	"fmt"
	"os"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/plugin"
)

// Job is one stream with the resources that it may use.
type Job struct {
	File string

	// The tree of components. Each is nil where the file leaves it out.
	Input, Buffer, Output, Tracer *Component
	Processors                    []*Component // of the pipeline
	Resources                     []*Component

	// Sluice's own components, with their settings.
	Inputs    []*Input  // whose records the stream carries
	Outputs   []*Output // to which it writes
	AllInputs []*Input  // also the sources of rules and tables, and resources that nothing uses
	Rules     []*Rules  // wherever they stand

	root *yaml.Node
}

// Read reads a config, and the resource files that the globs name.
func Read(path string, resourceGlobs ...string) (*Job, error) {
	j, err := readTree(path)
	if err != nil {
		return nil, err
	}
	return j, j.complete(resourceGlobs)
}

// Parse is Read for the text of a config. The file's name serves for messages.
func Parse(file string, text []byte, resourceGlobs ...string) (*Job, error) {
	j, err := parseTree(file, text)
	if err != nil {
		return nil, err
	}
	return j, j.complete(resourceGlobs)
}

// FromBenthos reads the config that Benthos is about to run, as its root ParsedConfig gives it: with the overrides
// of --set, and also when it came through a pipe.
func FromBenthos(file string, root any, resourceGlobs ...string) (*Job, error) {
	node, err := nodeOf(root)
	if err != nil {
		return nil, err
	}
	j, err := newTree(file, node)
	if err != nil {
		return nil, err
	}
	return j, j.complete(resourceGlobs)
}

// ReadStream reads a file of `streams`. Benthos gives it the resources of the main config, j, in place of its own.
func (j *Job) ReadStream(path string) (*Job, error) {
	stream, err := readTree(path)
	if err != nil {
		return nil, err
	}
	stream.Resources = nil
	stream.adopt(j.Resources)
	return stream, stream.complete(nil)
}

func readTree(path string) (*Job, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseTree(path, text)
}

func parseTree(file string, text []byte) (*Job, error) {
	if err := checkEnvQuoting(file, text); err != nil {
		return nil, err
	}
	text, err := substitute(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	document, err := DecodeYAML(file, text)
	if err != nil {
		return nil, err
	}
	return newTree(file, document)
}

func newTree(file string, root *yaml.Node) (*Job, error) {
	// Decoding refuses an anchor that holds itself or that multiplies, which expand would follow for ever.
	if err := root.Decode(new(any)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	root = expand(root)
	j := &Job{File: file, root: root}
	single := func(kind Kind) *Component { return j.component(kind, string(kind), child(root, string(kind))) }
	j.Input, j.Buffer, j.Output, j.Tracer = single(InputKind), single(BufferKind), single(OutputKind), single(TracerKind)
	j.Processors = j.componentList(ProcessorKind, "pipeline.processors", child(root, "pipeline", "processors"))
	for _, kind := range []Kind{InputKind, ProcessorKind, OutputKind, CacheKind, RateLimitKind} {
		j.Resources = append(j.Resources, j.componentList(kind, kind.resourcesField(), child(root, kind.resourcesField()))...)
	}
	return j, nil
}

// complete adds the resources of other files to the tree, and then reads the settings of Sluice's components.
func (j *Job) complete(resourceGlobs []string) error {
	paths, err := plugin.Glob(resourceGlobs...)
	if err != nil {
		return err
	}
	for _, path := range paths {
		file, err := readTree(path)
		if err != nil {
			return err
		}
		j.adopt(file.Resources)
	}
	j.readSettings()
	return nil
}

// adopt makes the resources of another file available to this job, and this job's to them.
func (j *Job) adopt(resources []*Component) {
	for _, resource := range resources {
		j.Resources = append(j.Resources, resource.copyInto(j))
	}
}

// stream lists the top components that a record passes, from the input to the output.
func (j *Job) stream() []*Component {
	tops := slices.Concat([]*Component{j.Input, j.Buffer}, j.Processors, []*Component{j.Output})
	return filter(tops, func(c *Component) bool { return c != nil })
}

// All lists every component, each before those nested in it: the stream from input to output, then the resources.
func (j *Job) All() (all []*Component) {
	for _, top := range slices.Concat(j.stream(), j.Resources) {
		all = top.appendTree(all)
	}
	return all
}

// Resource gives the resource with that label, or nil.
func (j *Job) Resource(kind Kind, label string) *Component {
	for _, resource := range j.Resources {
		if resource.Kind == kind && resource.Label == label {
			return resource
		}
	}
	return nil
}

// filter gives a new list of the items that keep wants.
func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
