package plugin

// This file and the others named internals_* hold all that leans on what Benthos does not promise. Each piece has a test, in internals_test.go or named
// beside it, that fails when a release of Benthos changes what it leans on.

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

var errBenthosChanged = errors.New("Sluice does not work with this version of Benthos: use the one that its go.mod names") //nolint:staticcheck // it starts with a name

// manager is the part that we use of what stands behind service.Resources. Its own type cannot be named from here.
type manager interface {
	Path() []string
	RegisterEndpoint(path, description string, handler http.HandlerFunc)
}

func managerOf(res *service.Resources) (manager, error) {
	if unwrap := reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap"); unwrap.IsValid() {
		if m, ok := unwrap.Call(nil)[0].Interface().(manager); ok {
			return m, nil
		}
	}
	return nil, errBenthosChanged
}

// placeOf says where in which stream a component is being built.
func placeOf(res *service.Resources) (place, error) {
	m, err := managerOf(res)
	if err != nil {
		return place{}, err
	}
	at := place{label: res.Label(), path: m.Path()}
	if len(at.path) == 0 { // It is outside of any stream, as in a unit test.
		return at, nil
	}
	stream := reflect.Indirect(reflect.ValueOf(m)).FieldByName("stream")
	if stream.Kind() != reflect.String {
		return place{}, errBenthosChanged
	}
	at.stream = stream.String()
	return at, nil
}

// inProcessor says whether the component stands inside a processor, as the source of the rules mostly does.
func (at place) inProcessor() bool {
	return slices.Contains(at.path, "processors") || slices.Contains(at.path, "processor_resources")
}

// buildOutput builds the output resource with that label, if there is one. Benthos would do so only at its first use,
// which then reports any error. TestStreamsMayShareResources holds it to Benthos.
func buildOutput(res *service.Resources, label string) {
	if res.HasOutput(label) {
		_ = res.AccessOutput(context.Background(), label, func(*service.ResourceOutput) {})
	}
}

// BuildInput is buildOutput for an input resource.
func BuildInput(res *service.Resources, label string) {
	if res.HasInput(label) {
		_ = res.AccessInput(context.Background(), label, func(*service.ResourceInput) {})
	}
}

// StreamID gives the id under which `streams` runs a file, from its path below the folder that was named.
// TestEachStreamCommitsItsCursorWithItsOwnOutput holds it to Benthos.
func StreamID(relativePath string) string {
	id := strings.TrimSuffix(strings.TrimSuffix(relativePath, ".yaml"), ".yml")
	return strings.ReplaceAll(id, string(filepath.Separator), "_")
}

// RunningStreams gives a function that lists the ids of the streams of `streams` that have not yet ended. Call that only
// during a stop: the summary's own method then waits for a lock, and that same lock keeps the streams from changing.
// TestAShutGateCutsNoOtherStreamShort holds it to Benthos.
func RunningStreams(summary *service.RunningStreamSummary) (func() []string, error) {
	streams := reflect.ValueOf(summary).Elem().FieldByName("c")
	if streams.Kind() == reflect.Interface {
		streams = reflect.Indirect(streams.Elem()).FieldByName("streams")
	}
	if streams.Kind() != reflect.Map {
		return nil, errBenthosChanged
	}
	byID := reflect.ValueOf(reflect.NewAt(streams.Type(), streams.Addr().UnsafePointer()).Elem().Interface())
	return func() (ids []string) {
		for id, status := range byID.Seq2() {
			if s, known := status.Interface().(interface{ IsRunning() bool }); !known || s.IsRunning() {
				ids = append(ids, id.String())
			}
		}
		return ids
	}, nil
}

// RegisterEndpoint adds a path to Benthos's HTTP server.
func RegisterEndpoint(res *service.Resources, path, description string, handler http.HandlerFunc) error {
	m, err := managerOf(res)
	if err == nil {
		m.RegisterEndpoint(path, description, handler)
	}
	return err
}

// ReadyRoute is /ready, spelled as a pattern. The first route that matches wins, whereas a handler under the plain path
// would be replaced each time that Benthos builds a stream. TestAShutGateIsNotReadyAndDoesNotHoldUpSIGTERM holds it to Benthos.
const ReadyRoute = "/{probe:ready}"

// registerWithVerbatimRows registers a processor whose rows are read as they were written. Benthos decodes an untyped
// field into Go maps and floats, which would sort a row's columns and turn 19.90 into 19.9. For a type that it does not
// know, it hands over the YAML, but `list --format cue` panics on such a type. So Benthos gets the untyped field to
// describe, of which it keeps a copy, and then the unknown type in the spec that it parses by.
func registerWithVerbatimRows(name string, specWith func(rows func(name string) *service.ConfigField) *service.ConfigSpec, construct service.BatchProcessorConstructor) {
	spec := specWith(service.NewAnyField)
	service.MustRegisterBatchProcessor(name, spec, construct)
	*spec = *specWith(verbatimField)
}

func verbatimField(name string) *service.ConfigField {
	return declareField(service.NewInternalField, FieldSpec{Name: name, Type: "verbatim", Kind: "scalar"})
}

// SecretField declares a text that is hidden wherever the config is shown. Do not use the Secret method in its place:
// that fails on a secret which YAML takes for a number, stops the start, and quotes the secret in the error.
// TestASecretOfDigitsIsTakenAndNeverShown holds it to Benthos.
func SecretField(name string) *service.ConfigField { return secretField(name, "scalar") }

func secretField(name, kind string) *service.ConfigField {
	const scrubber = `root = if this == null { "" } else if this != "" { "!!!SECRET_SCRUBBED!!!" }`
	return declareField(service.NewInternalField, FieldSpec{Name: name, Type: "string", Kind: kind, IsSecret: true, Scrubber: scrubber})
}

// Lint gives the required fields that Benthos's linter misses in a component's YAML, and whether it finds any other fault.
func Lint(kind string, component []byte) (missing []string, faulty bool) {
	lints, _ := service.GlobalEnvironment().NewComponentConfigLinter().SetSkipEnvVarCheck(true).LintYAML(kind, component)
	for _, lint := range lints {
		if lint.Type == service.LintMissing {
			missing = append(missing, strings.TrimSuffix(strings.TrimPrefix(lint.What, "field "), " is required"))
		} else {
			faulty = true
		}
	}
	return missing, faulty
}

// FieldSpec is the part that we use of Benthos's own description of a field, as its JSON has it.
type FieldSpec struct {
	Name     string
	Type     string // "object", "string" and so on, or a kind of component such as "input"
	Kind     string // "scalar", "array", "2darray" or "map"
	Children []FieldSpec
	Scrubber string
	IsSecret bool `json:"is_secret"`
}

// declareField is generic because Spec is a type that Benthos does not export.
func declareField[Spec any](newField func(Spec) *service.ConfigField, field FieldSpec) *service.ConfigField {
	var spec Spec
	text, _ := json.Marshal(field)
	_ = json.Unmarshal(text, &spec)
	return newField(spec)
}

// SpecOf gives the fields of any registered component of a kind, such as "input". It gives false for an unknown one.
// TestComponentsAreFoundHoweverTheyAreSpelled holds it to Benthos.
func SpecOf(kind, name string) (FieldSpec, bool) {
	env := service.GlobalEnvironment()
	view, known := map[string]func(string) (*service.ConfigView, bool){
		"input": env.GetInputConfig, "buffer": env.GetBufferConfig, "processor": env.GetProcessorConfig, "output": env.GetOutputConfig,
		"cache": env.GetCacheConfig, "rate_limit": env.GetRateLimitConfig, "tracer": env.GetTracerConfig,
	}[kind](name)
	var spec struct{ Config FieldSpec }
	if known {
		text, _ := view.FormatJSON()
		_ = json.Unmarshal(text, &spec)
	}
	return spec.Config, known
}
