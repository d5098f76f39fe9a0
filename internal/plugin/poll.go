package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/txn"
)

// Poll holds the settings of a poll input.
type Poll struct {
	*poll.Poller                             // with no source yet
	Open         func() (poll.Source, error) // It does not connect. With a Cursor, it gives a cursor.Reader.
	Cursor       *Cursor                     // nil if each poll reads every row
}

// Cursor says where a poll's cursor begins and where it is stored. One of CommitWith and Cache is set.
type Cursor struct {
	kafka.Cursor // its place under CommitWith; the key is the input's label, also in a cache
	Columns      cursor.Columns
	Start        cursor.Start
	CommitWith   string // the label of an output
	Cache        string
}

// Store gives the store of a cursor that has a Cache. It overrides the cache's default life, which may be minutes:
// a cursor that expired would repeat or skip the table.
func (c *Cursor) Store(res *service.Resources) (*CacheEntry, error) {
	return NewCacheEntry(res, c.Cache, c.Key, new(10*365*24*time.Hour))
}

// PollFields gives the fields that all polls have: interval, initial_delay, snapshot and timeout.
func PollFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField("interval").
			Description("The time from the start of one poll to the start of the next, or a cron line, with seconds optional and in UTC unless it begins with `TZ=`. With a cron line, only a snapshot or a cursor is also polled at start. Polls never overlap or pile up. A poll that fails is tried again within 5 seconds.").
			Example("30s").Example("*/5 * * * *").Example("TZ=Europe/Berlin 0 6 * * MON-FRI").Default("5s"),
		service.NewDurationField("initial_delay").Description("How long to wait before the first poll.").Default("0s"),
		service.NewBoolField("snapshot").
			Description("Emit one message for each poll, a JSON array of every row, as the `rules` processor wants from its sources. A failed poll emits nothing. Otherwise each row is a message.").
			Default(false),
		service.NewDurationField("timeout").
			Description("A poll that makes no progress for this long is cut off and tried again. Waits for the pipeline and for open transactions do not count.").
			Default("30s"),
	}
}

// Poll reads the fields that PollFields gives.
func (f *Fields) Poll(open func() (poll.Source, error)) *Poll {
	res := f.Conf.Resources()
	p := &poll.Poller{
		InitialDelay: f.Duration("initial_delay"), Timeout: f.Duration("timeout"), Snapshot: f.Flag("snapshot"),
		Log: res.Logger(), Meter: NewMeter(res),
	}
	var err error
	p.Schedule, err = poll.ParseSchedule(f.Text("interval"))
	f.Check("interval", err)
	if p.Timeout <= 0 {
		f.Refuse("timeout", "timeout must be longer than zero")
	}
	if p.InitialDelay < 0 {
		f.Refuse("initial_delay", "initial_delay cannot be negative")
	}
	return &Poll{Poller: p, Open: open}
}

// Check tries the poll against its store, within its timeout, and changes nothing.
func (p *Poll) Check(ctx context.Context) error {
	source, err := p.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	if p.Cursor != nil {
		source.(cursor.Reader).Seek(p.Cursor.Start.After)
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	return source.Check(ctx)
}

func (p *Poll) start(h *Host) (_ service.BatchInput, err error) {
	if p.Source, err = p.Open(); err != nil {
		return nil, err
	}
	if p.Cursor == nil {
		return newPollingInput(h, p.Poller, p.Run), nil
	}
	reader := p.Source.(cursor.Reader)
	p.Eager, p.Cursor.JobsWarning = true, &h.runtime.jobsWarning
	if p.Cursor.CommitWith != "" {
		return closingInput{reader: reader, BatchInput: h.Coordinate(p.Cursor.CommitWith, func(output *kafka.Output) txn.Config {
			sink := p.Cursor.PollSink(output, p.Log, p.Meter)
			source := &cursor.Committed{
				Reader: reader, Poller: p.Poller, Start: p.Cursor.Start, TransactionalID: output.TransactionalID, StepAside: sink.StepAside,
				Peek: func(ctx context.Context) ([]byte, error) { return p.Cursor.Load(ctx, output.Connection) },
			}
			return txn.Config{Job: p.Cursor.Key, Source: source, Sink: sink, Log: p.Log, Meter: p.Meter}
		})}, nil
	}
	store, err := p.Cursor.Store(h.res)
	if err != nil {
		reader.Close()
		return nil, fmt.Errorf("cursor.cache: %w", err)
	}
	cached := &cursor.Cached{Reader: reader, Store: store, Start: p.Cursor.Start}
	p.Source = cached
	return newPollingInput(h, p.Poller, func(ctx context.Context, deliver poll.Deliver) error { return cached.Run(ctx, p.Poller, deliver) }), nil
}

// closingInput closes a poll's reader after the input that has used it.
type closingInput struct {
	service.BatchInput
	reader cursor.Reader
}

func (in closingInput) Close(ctx context.Context) error {
	defer in.reader.Close()
	return in.BatchInput.Close(ctx)
}
