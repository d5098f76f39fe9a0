package cli

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// process follows one run of the command line through Benthos's hooks, which come in the order of this file.
type process struct {
	ctx   context.Context // Benthos runs under it: to cancel it forces a stop
	close context.CancelFunc

	flags   *cli.Context // nil for a command that reads no config through Benthos
	ready   readiness
	stopper stopper
}

func newProcess(ctx context.Context) *process {
	p := &process{}
	p.ctx, p.close = context.WithCancel(ctx)
	return p
}

func (p *process) flagsParsed(flags *cli.Context) error {
	p.flags = flags
	return nil
}

// configParsed comes under `run` and `streams`, after the resources are built and before any stream is.
func (p *process) configParsed(conf *service.ParsedConfig) error {
	p.stopper.configure(conf, false)
	p.ready.manyStreams = p.flags.Command.Name == "streams"
	if err := p.ready.mount(conf.Resources()); err != nil {
		return err
	}
	// The console starts here and ends with p.ctx. Its config field belongs in schema, and promexport.Registry has
	// the metrics.
	return nil
}

func (p *process) streamStarted(stream *service.RunningStreamSummary) error {
	p.ready.stream.Store(stream)
	p.stopper.watch(p.ctx, p.close)
	return nil
}

// finish comes after a command that Benthos saw no error in.
func (p *process) finish() error {
	return p.stopper.outcome()
}
