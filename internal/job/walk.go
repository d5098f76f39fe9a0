package job

import (
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/plugin"
)

// Benthos has a walker of its own, but it stops at a component that it does not know, and passes over merge keys.

var kinds = []Kind{InputKind, BufferKind, ProcessorKind, OutputKind, CacheKind, RateLimitKind, TracerKind}

func (j *Job) componentList(kind Kind, path string, node *yaml.Node) []*Component {
	return j.components(plugin.FieldSpec{Type: string(kind), Kind: "array"}, path, node)
}

// components finds the components in node, which is the value of the field f.
func (j *Job) components(f plugin.FieldSpec, path string, node *yaml.Node) (found []*Component) {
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
			found = append(found, j.components(element, path+"."+strconv.Itoa(i), item)...)
		}
	case "map":
		for key, item := range entries(node) {
			found = append(found, j.components(element, path+"."+key, item)...)
		}
	default:
		if slices.Contains(kinds, Kind(f.Type)) {
			if component := j.component(Kind(f.Type), path, node); component != nil {
				found = append(found, component)
			}
		}
		for _, inner := range f.Children {
			found = append(found, j.components(inner, path+"."+inner.Name, child(node, inner.Name))...)
		}
	}
	return found
}

// component reads one component and those nested in it. It gives nil where node names none.
func (j *Job) component(kind Kind, path string, node *yaml.Node) *Component {
	name := nameOf(kind, node)
	if name == "" {
		return nil
	}
	found := &Component{Kind: kind, Name: name, File: j.File, Path: path, Line: node.Line, job: j, node: node, fields: child(node, name)}
	if isNull(found.fields) {
		found.fields = child(node, "plugin") // the older spelling, beside `type`
	}
	if label := child(node, "label"); label != nil {
		found.Label = label.Value
	}
	spec, _ := plugin.SpecOf(string(kind), name) // Nothing is known to nest in an unknown component.
	found.Children = append(j.components(spec, path+"."+name, found.fields), j.componentList(ProcessorKind, path+".processors", child(node, "processors"))...)
	return found
}

// nameOf gives the `type` of a component, or else the key that names one, preferably a known one.
func nameOf(kind Kind, node *yaml.Node) (name string) {
	if named := child(node, "type"); named != nil {
		return named.Value
	}
	for key := range entries(node) {
		if _, known := plugin.SpecOf(string(kind), key); known {
			return key
		}
		if name == "" && !slices.Contains([]string{"label", "processors", "plugin"}, key) {
			name = key
		}
	}
	return name
}
