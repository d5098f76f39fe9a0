package replaycmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
)

// pass sends the records of one work through the job's processors and output. It is the source of a coordinator.
type pass struct {
	*setup
	work  work
	from  *kafka.Peeker // reads the work's extents
	unit  string        // names the items in the lines of progress
	tally *tally

	onlyLooks bool   // Nothing is written.
	stored    []byte // the position, as last committed; a pass that only looks starts from it

	// overwrite is asked about each result that would replace an earlier one in its target.
	overwrite func(*txn.Result, txn.Slot) (superseded bool, _ error)
	// observe, if set, gets all results in place of the sink, and must leave none of them failed.
	observe      func(context.Context, []txn.Result, txn.Session, txn.Overwriter) error
	beforeCommit func(context.Context) error

	runtime     *plugin.Runtime
	ledger      *ledger // of the current attempt
	unconfirmed *commit // It has failed, and may have gone through all the same.
	done        chan struct{}
	finished    bool // done is closed
	refused     atomic.Pointer[error]
}

// run ends once the last item has committed.
func (p *pass) run(ctx context.Context) error {
	p.done = make(chan struct{})
	p.logLevel.Set(slog.LevelWarn)
	p.stall.moved()
	stream, err := p.buildStream(ctx)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(context.Background()) }()
	defer stream.StopWithin(5 * time.Second) //nolint:errcheck // What counts has been committed or aborted by then.
	for tick := time.Tick(time.Second); ; {
		select {
		case <-p.done:
			return nil
		case <-tick:
			if err := p.stall.check(p.runtime.Awaited()); err != nil {
				return err
			}
			p.tally.printProgress(p.notes, p.unit)
		case <-ctx.Done():
			return errors.New("interrupted: the same command goes on from here")
		case <-p.runtime.Failed():
			if refused := p.refused.Load(); refused != nil {
				return *refused
			}
			return p.runtime.Failure()
		case err := <-ended:
			return errors.Join(errors.New("the pipeline stopped"), err)
		}
	}
}

// buildStream builds the job's stream with the pass in place of its input.
func (p *pass) buildStream(ctx context.Context) (*service.Stream, error) {
	const inputName = "sluice_past_records"
	config, err := p.job.ConfigWithInput(inputName)
	if err != nil {
		return nil, err
	}
	env := service.NewEnvironment()
	err = env.RegisterBatchInput(inputName, service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		host, err := plugin.NewHost(res)
		return host.Coordinate("", p.config), err
	})
	if err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetLogger(p.slog)
	if err := builder.SetYAML(config); err != nil {
		return nil, err
	}
	stream, err := builder.Build()
	if err != nil {
		return nil, err
	}
	p.runtime = plugin.RuntimeOf(stream.Resources())
	p.runtime.Describe(p.job.CommandStream())
	// Benthos would build a resource at its first record, and the pass reads none until it knows all the rules.
	for _, resource := range p.job.Resources {
		if res := stream.Resources(); resource.Kind == job.ProcessorKind && res.HasProcessor(resource.Label) {
			if err := res.AccessProcessor(ctx, resource.Label, func(*service.ResourceProcessor) {}); err != nil {
				return nil, fmt.Errorf("%s: %w", resource, err)
			}
		}
	}
	return stream, nil
}

// config gives the settings of the coordinator that writes to output. It rejects the targets that the job would.
func (p *pass) config(output *kafka.Output) txn.Config {
	reads := func(topic string) bool { return !p.bridges && p.reads(topic) || topic == p.cursor.Topic }
	inner := output.ResultSink(reads, true)
	if !p.onlyLooks {
		writing := p.cursor.Sink(output, reads, p.log, nil)
		writing.BeforeCommit, inner = p.beforeCommit, writing
	}
	return txn.Config{Job: p.name, Source: p, Sink: sink{inner, p}, Log: p.log, OnSetback: p.stall.noteSetback}
}

var errCursorHeld = errors.New("another replay or backfill of this job is running")

// Open implements txn.Source.
func (p *pass) Open(ctx context.Context, from record.Positions) (txn.Reader, error) {
	stored, held := from[record.Partition{}]
	if !held {
		p.log.Warnf("Another replay or backfill of this job is running; waiting for it to end")
		p.stall.noteSetback(errCursorHeld)
		return &reader{ledger: p.ledger, ended: true}, nil
	}
	if c := p.unconfirmed; c != nil && bytes.Equal(c.position, stored.Cursor) {
		p.committed(c)
	}
	p.unconfirmed = nil
	at, err := parsePosition(stored.Cursor)
	if err != nil {
		return nil, p.refuse(err)
	}
	rules, err := p.awaitRules(ctx)
	if err != nil {
		return nil, err
	}
	todo, err := p.work.begin(ctx, at, rules)
	if errors.As(err, new(refusal)) {
		return nil, p.refuse(err)
	} else if err != nil {
		return nil, err
	}
	p.stored, p.ledger.at, p.ledger.enabled = stored.Cursor, at, rules.enabled()
	p.stall.gotCursor()
	p.tally.begin(length(todo...))
	return &reader{pass: p, ledger: p.ledger, todo: todo}, nil
}

// refuse gives the error that ends the pass with this cause. The command tells the cause, so the log need not.
func (p *pass) refuse(cause error) error {
	p.logLevel.Set(slog.LevelError + 1)
	p.refused.Store(&cause)
	return txn.Fatalf("%w", cause)
}

func (p *pass) committed(c *commit) {
	p.stored = c.position
	p.tally.add(c.items, c.results)
	p.stall.moved()
	if c.isLast && !p.finished {
		p.finished = true
		close(p.done)
	}
}
