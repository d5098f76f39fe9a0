package configfile

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// field is the part of a Benthos field spec that tells where components nest. Benthos has a walker of its own, but
// it stops at a component that it does not know and passes over merge keys.
type field struct {
	Name     string
	Type     string // "object", "string" and so on, or a Kind
	Kind     string // "scalar", "array", "2darray" or "map"
	Children []field
}

// components finds the components in node, which is the value of f.
func (c *Config) components(parent *Component, f field, path string, node *yaml.Node) (found []*Component) {
	if isNull(node) {
		return nil
	}
	element := f
	element.Kind = "scalar"
	switch f.Kind {
	case "2darray":
		element.Kind = "array"
		fallthrough
	case "array":
		for i, item := range node.Content {
			found = append(found, c.components(parent, element, path+"."+strconv.Itoa(i), item)...)
		}
	case "map":
		for key, item := range entries(node) {
			found = append(found, c.components(parent, element, path+"."+key, item)...)
		}
	default:
		if _, nests := specLookups[Kind(f.Type)]; nests {
			if component := c.component(parent, Kind(f.Type), path, node); component != nil {
				found = append(found, component)
			}
		}
		for _, inner := range f.Children {
			found = append(found, c.components(parent, inner, path+"."+inner.Name, child(node, inner.Name))...)
		}
	}
	return found
}

// component reads one component and those nested in it. It gives nil where node names none.
func (c *Config) component(parent *Component, kind Kind, path string, node *yaml.Node) *Component {
	name := nameOf(kind, node)
	if name == "" {
		return nil
	}
	found := &Component{
		Kind: kind, Name: name, File: c.File, Path: path, Line: node.Line, Parent: parent,
		config: c, node: node, fields: child(node, name),
	}
	if isNull(found.fields) {
		found.fields = child(node, "plugin") // the older spelling, beside `type`
	}
	if label := child(node, "label"); label != nil {
		found.Label = label.Value
	}
	var spec struct{ Config field }
	_ = json.Unmarshal(specJSON(kind, name), &spec) // nothing is known to nest in an unknown component
	found.Children = append(c.components(found, spec.Config, path+"."+name, found.fields),
		c.components(found, field{Type: string(Processor), Kind: "array"}, path+".processors", child(node, "processors"))...)
	return found
}

// nameOf gives the `type` of a component, or else the key that names one, preferably a known one.
func nameOf(kind Kind, node *yaml.Node) (name string) {
	if named := child(node, "type"); named != nil {
		return named.Value
	}
	for key := range entries(node) {
		if _, known := specLookups[kind](key); known {
			return key
		}
		if name == "" && !slices.Contains([]string{"label", "processors", "plugin"}, key) {
			name = key
		}
	}
	return name
}

var specLookups = map[Kind]func(name string) (*service.ConfigView, bool){
	Input:     service.GlobalEnvironment().GetInputConfig,
	Buffer:    service.GlobalEnvironment().GetBufferConfig,
	Processor: service.GlobalEnvironment().GetProcessorConfig,
	Output:    service.GlobalEnvironment().GetOutputConfig,
	Cache:     service.GlobalEnvironment().GetCacheConfig,
	RateLimit: service.GlobalEnvironment().GetRateLimitConfig,
	Tracer:    service.GlobalEnvironment().GetTracerConfig,
}

// specJSON gives the spec of a registered component, and nil for any other.
func specJSON(kind Kind, name string) []byte {
	view, known := specLookups[kind](name)
	if !known {
		return nil
	}
	spec, _ := view.FormatJSON()
	return spec
}
