package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/plugin"
)

// Input is one of Sluice's inputs. Call Check before its settings are used to connect.
type Input struct {
	*Component
	plugin.Input
}

// Output is one of Sluice's outputs. Call Check before its settings are used to connect.
type Output struct {
	*Component
	plugin.Output
}

// Rules is a rules processor.
type Rules struct {
	*Component
	settings plugin.Rules
}

func (j *Job) readSettings() {
	for _, c := range j.All() {
		if declared, ours := plugin.DeclaredInput(c.Name); ours && c.Kind == InputKind {
			c.input = &Input{c, readFields(c, declared)}
			j.AllInputs = append(j.AllInputs, c.input)
		} else if declared, ours := plugin.DeclaredOutput(c.Name); ours && c.Kind == OutputKind {
			c.output = &Output{c, readFields(c, declared)}
		} else if c.Is(ProcessorKind, plugin.RulesName) {
			c.rules = &Rules{c, readFields(c, plugin.DeclaredRules())}
			j.Rules = append(j.Rules, c.rules)
		}
	}
	for _, c := range filter(reach(j.Input, InputKind), isOurInput) {
		j.Inputs = append(j.Inputs, c.input)
	}
	for _, c := range filter(reach(j.Output, OutputKind), isOurOutput) {
		j.Outputs = append(j.Outputs, c.output)
	}
}

func isOurInput(c *Component) bool  { return c.input != nil }
func isOurOutput(c *Component) bool { return c.output != nil }
func isRules(c *Component) bool     { return c.rules != nil }

// readFields reads as much as it can. A text keeps the placeholder of an unset variable, but a number or a flag cannot
// hold one, so the second try leaves such values out. The last try gives the defaults.
func readFields[Settings any](c *Component, declared plugin.Declaration[Settings]) (settings Settings) {
	for _, c.read = range []*yaml.Node{c.fields, withoutUnset(c.fields)} {
		text := []byte("{}")
		if !isNull(c.read) {
			text, _ = yaml.Marshal(c.read) // It was parsed from YAML.
		}
		if settings, c.faults, c.unreadable = declared.FromYAML(c.Label, string(text)); c.unreadable == nil {
			return settings
		}
	}
	settings, _, _ = declared.FromYAML(c.Label, "{}")
	return settings
}

// locate says where an error of the component's fields is, and turns the lines of readFields's text into the file's.
func (c *Component) locate(err error) error {
	var written yaml.Node
	text, _ := yaml.Marshal(c.read)
	_ = yaml.Unmarshal(text, &written)
	return fmt.Errorf("%s: %s", c, strings.NewReplacer(linePairs(expand(&written), c.read)...).Replace(err.Error()))
}

// Check gives the first thing that is wrong with the settings of one of Sluice's components: a variable that is not set,
// or a faulty field. With names, it looks only at those fields.
func (c *Component) Check(names ...string) error {
	matters := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	var unset []string
	for name, value := range entries(c.fields) {
		if matters(name) {
			unset = append(unset, unsetIn(value)...)
		}
	}
	if err := c.refuseUnset(unset); err != nil {
		return err
	}
	if c.unreadable != nil {
		return c.locate(c.unreadable)
	}
	for _, fault := range c.faults {
		if name, _, _ := strings.Cut(fault.Field, "."); matters(name) {
			return c.locate(fault)
		}
	}
	return nil
}

func (c *Component) refuseUnset(names []string) error {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("%s: set the environment variable %s", c, strings.Join(slices.Compact(names), " and "))
}

// UnsetVariables names the variables that the job's components use, and that are not set.
func (j *Job) UnsetVariables() (names []string) {
	for _, c := range j.All() {
		names = append(names, unsetIn(c.fields)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Console gives the settings of the console, and whether it is to be served.
func (j *Job) Console() (_ console.Config, enabled bool) {
	settings, http := &Component{fields: child(j.root, "console")}, &Component{fields: child(j.root, "http")}
	isOn := func(section *Component) bool { return section.text("enabled") == "" || section.flag("enabled") }
	return console.Config{Address: cmp.Or(settings.text("address"), console.DefaultAddress), Password: settings.text("password")}, isOn(settings) && isOn(http)
}

// CommitsWith gives the output whose label an input's cursor.commit_with names, or nil.
func (j *Job) CommitsWith(input *Input) *Output {
	for _, output := range j.Outputs {
		if label := input.CommitWith(); label != "" && !differ(output.Label, label) {
			return output
		}
	}
	return nil
}

// OnlyInput gives the stream's input if that is one of Sluice's and is written in place, and otherwise nil.
func (j *Job) OnlyInput() *Input {
	if j.Input == nil {
		return nil
	}
	return j.Input.input
}

// SeesInputAsRead says whether a rules processor is the first to get the records of the input. An earlier processor
// might change their topic.
func (j *Job) SeesInputAsRead(r *Rules) bool {
	return slices.Index(j.Processors, r.Component) == 0 && j.Input != nil && len(j.Input.Children) == 0
}

// UnstagedOutput gives the first output, anywhere in the job, that writes by itself, or nil if there is none.
func (j *Job) UnstagedOutput() *Component {
	for _, c := range j.All() {
		if c.Kind == OutputKind && writesByItself(c) {
			return c
		}
	}
	return nil
}

// Stream gives what the running components need to know of the job.
func (j *Job) Stream(id string) plugin.Stream {
	inputs, outputs := filter(reach(j.Input, InputKind), isLeaf), reach(j.Output, OutputKind)
	stream := plugin.Stream{
		ID: id, HasOutput: len(j.Outputs) > 0, AllStaged: len(j.Outputs) > 0 && !slices.ContainsFunc(outputs, writesByItself),
		StockInputs: len(filter(inputs, isOurInput)) < len(inputs),
		Replayable:  len(inputs) > 0 && len(filter(inputs, storesPosition)) == len(inputs),
		Packed:      id == "" && j.PackingObstacle() == "",
	}
	inPlace, _ := j.usedRules()
	stream.MayPostpone, stream.RulesInPlace, stream.Histories = j.mayPostpone(stream.AllStaged), len(inPlace), j.histories()
	if stream.HasOutput {
		stream.Output = j.Outputs[0].Label
		stream.HasOutput = id == "" || stream.Output != "" || slices.Contains(j.Output.Tree(), j.Outputs[0].Component)
	}
	for _, resource := range needs(j.stream()...) {
		for _, c := range filter(resource.Tree(), func(c *Component) bool { return c.Label != "" || isOurInput(c) || isRules(c) }) {
			stream.Resources = append(stream.Resources, c.Label)
		}
	}
	return stream
}
