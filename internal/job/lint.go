package job

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/plugin"
)

// Faults gives what is wrong with the fields of Sluice's components and of the console, as `run` would find it. It leaves out
// what Benthos's linter reports, what an unset variable leaves open and, unless local is set, what may be this machine's fault alone.
func (j *Job) Faults(local bool) (errs []error) {
	if settings, enabled := j.Console(); enabled && !HasUnset(settings.Address) {
		if _, err := settings.Resolve(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", j.File, err))
		}
	}
	for _, c := range j.All() {
		linted := !local || c.File == j.File // `doctor` lints no resource file.
		if c.unreadable != nil && (!linted || !c.linterReports("")) {
			errs = append(errs, c.locate(c.unreadable))
		}
		for _, fault := range c.faults {
			name, _, _ := strings.Cut(fault.Field, ".")
			if (local || !fault.Local) && len(unsetIn(child(c.fields, name))) == 0 && (!linted || !c.linterReports(name)) {
				errs = append(errs, c.locate(fault))
			}
		}
	}
	return append(errs, j.SourceFaults()...)
}

// linterReports says whether Benthos's linter finds fault with one field or, if the name is empty, with any.
func (c *Component) linterReports(name string) bool {
	fields := c.fields
	if value := child(fields, name); value != nil {
		fields = withValue(nil, name, value) // The others are then missing, which is no fault of this one.
	}
	text, _ := yaml.Marshal(map[string]*yaml.Node{c.Name: fields})
	missing, faulty := plugin.Lint(string(c.Kind), text)
	switch {
	case name == "":
		return faulty || len(missing) > 0
	case fields == c.fields: // The field is left out.
		return slices.Contains(missing, name)
	}
	return faulty
}

// SourceFaults finds the sources of rules and tables that would never send a snapshot: polls that send their rows one by
// one, with no processor that could gather them.
func (j *Job) SourceFaults() (errs []error) {
	for _, r := range j.Rules {
		for _, source := range filter(r.Children, isOurInput) {
			if poll := source.input.Poll; poll != nil && !poll.Snapshot && len(source.Children) == 0 && !HasUnset(source.text("snapshot")) {
				field := strings.Replace(strings.TrimPrefix(source.Path, r.Path+"."+r.Name+"."), ".source", ": source", 1)
				errs = append(errs, fmt.Errorf("%s: %s: %w", r, field, plugin.ErrNoSnapshot))
			}
		}
	}
	return errs
}
