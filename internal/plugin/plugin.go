// Package plugin is all that stands between Benthos and Sluice's logic. It reads the fields of components into typed
// settings, runs inputs from those settings, and carries records through a pipeline as messages. Components find each
// other through one value, the Runtime. What leans on Benthos's internals is in internals.go.
package plugin

import (
	"errors"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/txn"
)

// Input holds the settings of one of Sluice's inputs. One of Consumer and Poll is set, and that decides its traits.
type Input struct {
	Consumer *kafka.Consumer
	Poll     *Poll
	Limits   txn.Limits
}

// StoresPosition says whether the input commits whatever is acknowledged, and reads again whatever is not.
func (in Input) StoresPosition() bool { return in.Consumer != nil || in.Poll.Cursor != nil }

// CommitWith gives the label of the output that the input's config ties it to, if it does.
func (in Input) CommitWith() string {
	if in.Poll == nil || in.Poll.Cursor == nil {
		return ""
	}
	return in.Poll.Cursor.CommitWith
}

// Output holds the settings of one of Sluice's outputs.
type Output struct {
	Kafka           *kafka.Output
	Topic           string // as it is written, so it may be interpolated; empty leaves it to the rules
	PackingObstacle string // why it needs a message for each record, if it does
}

// Declaration is how an input or an output makes itself known: to Benthos, and to the commands that read a config.
type Declaration[Settings any] struct {
	Name   string
	Spec   *service.ConfigSpec // without the fields
	Fields []*service.ConfigField
	Read   func(*Fields) Settings // It connects to nothing, and gives settings even where a field is faulty.
}

// The declarations by name. They are all made while the program starts.
var (
	inputs  = map[string]Declaration[Input]{}
	outputs = map[string]Declaration[Output]{}
)

// InputNames lists Sluice's inputs.
func InputNames() []string { return slices.Sorted(maps.Keys(inputs)) }

// OutputNames lists Sluice's outputs.
func OutputNames() []string { return slices.Sorted(maps.Keys(outputs)) }

// RegisterInput registers an input, which runs as its settings say.
func RegisterInput(d Declaration[Input]) {
	service.MustRegisterBatchInput(d.Name, d.Spec.Fields(d.Fields...), func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		settings, host, err := d.construct(conf, res)
		switch {
		case err != nil:
			return nil, err
		case settings.StoresPosition() && host.runtime.uncheckedForbidden.Load():
			return nil, errors.New("a stream that comes from the streams API, --watcher or a template cannot be checked for components that lose records, " +
				"so it cannot use this input: put the stream in a file, with this input written out, and restart")
		case settings.Poll != nil:
			return settings.Poll.start(host)
		}
		return host.Coordinate("", func(output *kafka.Output) txn.Config {
			consumer := settings.Consumer
			consumer.Output, consumer.JobsWarning = output, &host.runtime.jobsWarning
			return txn.Config{Job: consumer.Group, Source: consumer, Sink: consumer.Sink(), Limits: settings.Limits, Log: consumer.Log, Meter: consumer.Meter}
		}), nil
	})
	inputs[d.Name] = d.lenient()
}

// RegisterOutput registers an output that has a field called batching. It writes one batch at a time, or the batches
// of a stock input would overtake each other.
func RegisterOutput(d Declaration[Output], newShaper func(*Fields, *kafka.Output) Shaper) {
	service.MustRegisterBatchOutput(d.Name, d.Spec.Fields(d.Fields...), func(conf *service.ParsedConfig, res *service.Resources) (_ service.BatchOutput, policy service.BatchPolicy, inFlight int, err error) {
		settings, host, err := d.construct(conf, res)
		if err != nil {
			return nil, policy, 0, err
		}
		fields := &Fields{Conf: conf}
		shaper := newShaper(fields, settings.Kafka)
		policy, err = conf.FieldBatchPolicy("batching")
		fields.Check("batching", err)
		if fields.Err() != nil {
			return nil, policy, 0, fields.Err()
		}
		return newOutput(host, settings, shaper), policy, 1, nil
	})
	outputs[d.Name] = d.lenient()
}

func (d Declaration[Settings]) construct(conf *service.ParsedConfig, res *service.Resources) (Settings, *Host, error) {
	fields := &Fields{Conf: conf, Res: res, Label: res.Label()}
	settings := d.Read(fields)
	host, err := NewHost(res)
	return settings, host, errors.Join(fields.Err(), err)
}

// lenient gives the declaration with no required field, so that a command can read a config that lacks some.
func (d Declaration[Settings]) lenient() Declaration[Settings] {
	d.Spec = service.NewConfigSpec()
	for _, field := range d.Fields {
		d.Spec.Field(field.Optional())
	}
	return d
}

// FromYAML reads the fields of a component that is not running. It gives an error only if they cannot be parsed at all.
func (d Declaration[Settings]) FromYAML(label, text string) (settings Settings, faults []FieldError, err error) {
	conf, err := d.Spec.ParseYAML(text, nil)
	if err != nil {
		return settings, nil, err
	}
	fields := &Fields{Conf: conf, Res: conf.Resources(), Label: label}
	settings = d.Read(fields)
	return settings, fields.faults, nil
}

// DeclaredInput gives the declaration of an input, if it is one of Sluice's.
func DeclaredInput(name string) (Declaration[Input], bool) {
	d, ours := inputs[name]
	return d, ours
}

// DeclaredOutput gives the declaration of an output, if it is one of Sluice's.
func DeclaredOutput(name string) (Declaration[Output], bool) {
	d, ours := outputs[name]
	return d, ours
}
