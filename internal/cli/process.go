package cli

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/cli/rulescmd"
	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/safety"
)

// process follows one run of the command line through Benthos's hooks, which come in the order of this file.
type process struct {
	ctx   context.Context // Benthos runs under it: to cancel it forces a stop
	close context.CancelFunc

	command   invocation // zero for one that reads no config through Benthos
	variables usedVariables
	res       *service.Resources
	guarded   bool // a stream has an input that safety guards
	ready     readiness
	stopper   stopper
}

func newProcess(ctx context.Context) *process {
	p := &process{}
	p.ctx, p.close = context.WithCancel(ctx)
	return p
}

func (p *process) flagsParsed(flags *cli.Context) error {
	p.command = invocation{flags}
	return p.command.refuseMisread()
}

// configParsed comes under `run` and `streams`, after the resources are built and before any stream is.
func (p *process) configParsed(conf *service.ParsedConfig) error {
	if err := p.variables.refuseUnchecked(p.command.mainFile()); err != nil {
		return err
	}
	streams, err := p.command.streams(conf)
	if err != nil {
		return err
	}
	if err := refuseUnsafe(streams); err != nil {
		return err
	}
	if p.command.watches() {
		if err := refuseWatcher(streams); err != nil {
			return err
		}
	}
	if debugging, _ := conf.FieldBool("http", "debug_endpoints"); !debugging {
		runtime.MemProfileRate = 0 // nobody could fetch the profile, and its sampling takes 2% of the time
	}
	res := conf.Resources()
	p.res, p.guarded = res, slices.ContainsFunc(streams, safety.Guarded)
	if !slices.ContainsFunc(streams, safety.Mentions) {
		bridge.Seal(res) // a guarded input could only come out of a template, in a stream that was not judged
	}
	for _, stream := range streams {
		if finding := safety.UnhandledFailures(stream); finding != "" {
			res.Logger().Warnf("%s. %s", finding, safety.FailuresRemedy)
		}
	}
	p.choosePacking(res, streams)
	p.stopper.configure(conf, len(streams) > 0 && !slices.ContainsFunc(streams, func(s *configfile.Config) bool { return !safety.Replayable(s) }))
	p.ready.manyStreams = p.command.is("streams")
	if err := p.ready.mount(res); err != nil {
		return err
	}
	return p.startConsole(conf)
}

func (p *process) choosePacking(res *service.Resources, streams []*configfile.Config) {
	if !slices.ContainsFunc(streams, func(s *configfile.Config) bool { return safety.Guarded(s) || len(safety.Writers(s)) > 0 }) {
		return // a stock pipeline, to which this means nothing
	}
	obstacle := "this is streams mode"
	if !p.command.is("streams") {
		obstacle = safety.PackingObstacle(streams[0])
	}
	if obstacle != "" {
		res.Logger().Infof("Batches are not packed: each record is a message, because %s", obstacle)
		return
	}
	bridge.PermitPacking(res)
	res.Logger().Info("Batches are packed: one message carries many records, because the whole pipeline is Sluice's own")
}

func (p *process) streamStarted(stream *service.RunningStreamSummary) error {
	if err := p.seal(); err != nil {
		return err
	}
	p.ready.stream.Store(stream)
	p.stopper.watch(p.ctx, p.close)
	return nil
}

// seal keeps the streams that were checked as they are, and guarded inputs out of any that come later: Benthos
// builds those from configs that it does not show us.
func (p *process) seal() error {
	hasAPI := p.command.is("streams") && !p.command.Bool("no-api")
	if !hasAPI && !p.command.watches() {
		return nil
	}
	bridge.Seal(p.res)
	if !hasAPI || !p.guarded {
		return nil
	}
	return registerEndpoint(p.res, "/resources/{type}/{id}", "Refused: a stream with kafka_txn or a stored cursor may use the resource.",
		func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "A stream with kafka_txn or a stored cursor may use this resource, and a change to it could not be checked. Edit its file, and restart.", http.StatusForbidden)
		})
}

// finish comes after a command that gave no error, or that has printed its errors itself, as `lint` does.
func (p *process) finish(code int) error {
	if p.command.Context == nil || !p.command.is("lint") {
		return p.stopper.outcome()
	}
	configs, err := p.command.linted()
	if err != nil && code != 0 && !errors.Is(err, configfile.ErrMisread) {
		return nil // Benthos has said why it cannot be read
	}
	if err != nil {
		return err
	}
	return errors.Join(refuseUnsafe(configs), lintFields(configs), rulescmd.Lint(configs))
}
