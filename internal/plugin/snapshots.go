package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/liverules"
)

// inputSource takes each message of a Benthos input as a snapshot.
type inputSource struct {
	read   func(context.Context) (service.MessageBatch, service.AckFunc, error)
	close  func(context.Context) error
	unread service.MessageBatch
	ack    service.AckFunc // of the batch that unread is left of

	resource string // the label of the input resource that it reads, if it does
	poll     liverules.Poll
}

// Poll implements liverules.Polled.
func (s *inputSource) Poll() liverules.Poll { return s.poll }

// Next acks a batch only when it is asked for more. So a command that reads one snapshot commits and deletes nothing.
func (s *inputSource) Next(ctx context.Context) (_ []byte, err error) {
	for len(s.unread) == 0 {
		if s.ack != nil {
			// A refused snapshot is acked too, since it would be no better the second time. A stop waits for this ack.
			_ = s.ack(context.WithoutCancel(ctx), nil)
		}
		s.unread, s.ack = nil, nil // or they would keep a large table's text in memory until the next one
		if s.unread, s.ack, err = s.read(ctx); errors.Is(err, service.ErrEndOfInput) {
			return nil, io.EOF
		} else if err != nil {
			return nil, err
		}
	}
	msg := s.unread[0]
	s.unread = s.unread[1:]
	if err := msg.GetError(); err != nil {
		return nil, fmt.Errorf("a processor of the source failed: %w", err)
	}
	return msg.AsBytes()
}

// Close hands back what the input has read ahead, since it does not stop while a batch is out.
func (s *inputSource) Close(ctx context.Context) error {
	go func() {
		for {
			_, ack, err := s.read(ctx)
			if err != nil {
				return
			}
			_ = ack(ctx, context.Canceled)
		}
	}()
	return s.close(ctx)
}

// OpenResources builds resources for a command that runs no stream. Its config has only the *_resources fields.
func OpenResources(config string, log *slog.Logger) (res *service.Resources, stop func(context.Context) error, err error) {
	builder := service.NewResourceBuilder()
	builder.DisableLinting()
	builder.SetLogger(log)
	if err := builder.AddYAML(config); err != nil {
		return nil, nil, err
	}
	return builder.Build()
}

// OpenSource starts the input resource with that label, for a command that reads one snapshot. The source fails when
// the input logs an error, since an input has no other way to report one, and would try again for ever.
func OpenSource(config, label string) (liverules.Source, error) {
	healthy, fail := context.WithCancelCause(context.Background())
	res, stop, err := OpenResources(config, slog.New(failOnError{slog.DiscardHandler, fail}))
	if err != nil {
		return nil, err
	}
	var input *service.ResourceInput
	if err := res.AccessInput(healthy, label, func(found *service.ResourceInput) { input = found }); err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // Benthos would name a path that is not the one in the config.
	}
	return &inputSource{close: stop, read: func(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(healthy, cancel)()
		batch, ack, err := input.ReadBatch(ctx)
		if err != nil {
			err = cmp.Or(context.Cause(healthy), err)
		}
		return batch, ack, err
	}}, nil
}

type failOnError struct {
	slog.Handler
	fail context.CancelCauseFunc
}

func (h failOnError) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}
func (h failOnError) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h failOnError) WithGroup(string) slog.Handler      { return h }

func (h failOnError) Handle(_ context.Context, line slog.Record) error {
	h.fail(fmt.Errorf("its source logged: %s", strings.TrimSpace(line.Message)))
	return nil
}
