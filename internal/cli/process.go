package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
)

// process follows one run of the command line through Benthos's hooks, which come in the order of this file.
type process struct {
	ctx        context.Context // Benthos runs under it: to cancel it forces a stop
	close      context.CancelFunc
	readMetric func(name string) []*dto.Metric

	command   invocation // zero for one that reads no config through Benthos
	variables usedVariables
	res       *service.Resources
	runtime   *plugin.Runtime
	streams   []stream
	ready     readiness
	stopper   *stopper // nil for a command that runs no stream
}

// stream is a job that `run` or `streams` runs.
type stream struct {
	*job.Job
	id string // empty under `run`
}

func (s stream) isOurs() bool { return s.StoresPosition() || len(s.Outputs) > 0 }

func (p *process) flagsParsed(flags *cli.Context) error {
	p.command = invocation{flags}
	return p.command.checkQuoting()
}

// configParsed comes under `run` and `streams`, before any stream is built.
func (p *process) configParsed(conf *service.ParsedConfig) error {
	if err := p.variables.refuseUnchecked(p.command.mainFile()); err != nil {
		return err
	}
	main, err := p.command.mainJob(conf)
	if err != nil {
		return err
	}
	if p.streams, err = p.command.streams(main); err != nil {
		return err
	}
	if err := p.checkStreams(); err != nil {
		return err
	}
	if debugging, _ := conf.FieldBool("http", "debug_endpoints"); !debugging {
		runtime.MemProfileRate = 0 // Nobody could fetch the profile, and its sampling takes 2% of the time.
	}
	p.res, p.runtime = conf.Resources(), plugin.RuntimeOf(conf.Resources())
	p.describeStreams()
	p.stopper = newStopper(conf, p.runtime)
	p.ready.runtime, p.ready.manyStreams = p.runtime, p.command.is("streams")
	if err := p.ready.mount(p.res); err != nil {
		return err
	}
	if p.hasStreamsAPI() {
		if err := plugin.WrapStreamEndpoint(p.res, maskingSecrets); err != nil {
			return err
		}
	}
	return p.startConsole(main)
}

func (p *process) hasStreamsAPI() bool { return p.command.is("streams") && !p.command.Bool("no-api") }

func (p *process) checkStreams() error {
	var errs []error
	for _, s := range p.streams {
		errs = slices.Concat(errs, unsafeIn(s.Job), s.SourceFaults())
		if len(errs) == 0 && s.isOurs() && p.command.watches() {
			return fmt.Errorf("%s: --watcher cannot be used with kafka_txn or a stored cursor, because it rebuilds the stream from a config "+
				"that nothing has checked. Remove the flag: rules reload without it, and a restart loses nothing", s.File)
		}
	}
	return errors.Join(errs...)
}

// unsafeIn gives an error for each way in which a job would lose or double records.
func unsafeIn(j *job.Job) (errs []error) {
	for _, unsafe := range j.Unsafe() {
		errs = append(errs, unsafe)
	}
	return errs
}

// describeStreams tells the components what the configs say, and the user what follows from that.
func (p *process) describeStreams() {
	var described []plugin.Stream
	var inputs []*job.Input
	log := p.res.Logger()
	for _, s := range p.streams {
		described, inputs = append(described, s.Stream(s.id)), append(inputs, s.AllInputs...)
	}
	p.runtime.Describe(described...)
	if !slices.ContainsFunc(inputs, (*job.Input).StoresPosition) {
		p.runtime.ForbidUncheckedInputs() // Such an input could now come only out of a template.
	}
	for i, s := range p.streams {
		if s.id != "" && s.StoresPosition() { // At its first use, an input resource might already count as unchecked.
			for _, label := range described[i].Resources {
				plugin.BuildInput(p.res, label)
			}
		}
	}
	switch {
	case !slices.ContainsFunc(p.streams, stream.isOurs): // Packing means nothing to a stock pipeline.
	case described[0].Packed:
		log.Info("Batches are packed: one message carries many records, because the whole pipeline is Sluice's own")
	case p.command.is("streams"):
		log.Info("Batches are not packed: each record is a message, because this is streams mode")
	default:
		log.Infof("Batches are not packed: each record is a message, because %s", p.streams[0].PackingObstacle())
	}
}

func (p *process) streamStarted(summary *service.RunningStreamSummary) (err error) {
	if err := p.forbidUncheckedChanges(); err != nil {
		return err
	}
	running := func() []string { return []string{""} }
	if p.command.is("streams") {
		if running, err = plugin.RunningStreams(summary); err != nil {
			return err
		}
	}
	p.ready.stream.Store(summary)
	p.stopper.watch(p.ctx, running, p.close)
	return nil
}

// forbidUncheckedChanges protects the streams that were checked. Benthos builds later ones, for its API or its watcher,
// from configs that it does not show us.
func (p *process) forbidUncheckedChanges() error {
	hasAPI := p.hasStreamsAPI()
	if hasAPI || p.command.watches() {
		p.runtime.ForbidUncheckedInputs()
	}
	if !hasAPI || !slices.ContainsFunc(p.streams, stream.StoresPosition) {
		return nil
	}
	return plugin.RegisterEndpoint(p.res, "/resources/{type}/{id}", "Refused: a stream with kafka_txn or a stored cursor may use the resource.",
		func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "A stream with kafka_txn or a stored cursor may use this resource, and a change to it could not be checked. Edit its file, and restart.", http.StatusForbidden)
		})
}

// finish comes after a command that gave no error, or that has printed its errors itself, as `lint` does.
func (p *process) finish(code int) error {
	if p.stopper != nil {
		return p.stopper.outcome()
	}
	if p.command.Context == nil || !p.command.is("lint") {
		return nil
	}
	jobs, err := p.command.linted()
	if err != nil && code != 0 && !job.IsQuotingError(err) {
		return nil // Benthos has said why it cannot be read.
	}
	errs := []error{err}
	for _, j := range jobs {
		errs = slices.Concat(errs, unsafeIn(j), j.Faults(false))
		for _, rules := range j.Rules {
			if _, refused := rules.Offline().Load(p.ctx); refused != nil {
				errs = append(errs, fmt.Errorf("%s: %w", rules, cmdutil.RulesError(refused)))
			}
		}
	}
	return errors.Join(errs...)
}
