// Package redissource polls one Redis key, or the keys under a pattern.
package redissource

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/telemetry"
)

// Config says what to read. One of Key and Pattern is set.
type Config struct {
	Options      *redis.Options
	Key, Pattern string
	Shape
	Log telemetry.Logger
}

// Source reads all that its Config names at each poll.
type Source struct {
	conf   Config
	client *redis.Client // It is nil until the first use.
	empty  telemetry.Throttle
}

// New checks the config. It does not connect yet.
func New(conf Config) (*Source, error) {
	if (conf.Key == "") == (conf.Pattern == "") {
		return nil, errors.New("set either key or pattern")
	}
	// The client's own timeout and retries are turned off, since the poll loop does both.
	conf.Options.ReadTimeout, conf.Options.MaxRetries, conf.Options.DialerRetries = -1, -1, 1
	conf.Options.DialerRetryTimeout = time.Millisecond
	return &Source{conf: conf}, nil
}

// Poll implements poll.Source.
func (s *Source) Poll(ctx context.Context, out *poll.Rows) error {
	empty := true
	err := s.read(ctx, out.Progress, func(row []byte) error {
		empty = false
		return out.Add(row)
	})
	if err == nil && empty && s.empty.Once("") {
		s.conf.Log.Warnf("Redis has nothing under %q, so there are no rows. An empty collection and a mistyped name look alike.", s.conf.Key+s.conf.Pattern)
	}
	return err
}

// Check implements poll.Source.
func (s *Source) Check(ctx context.Context) error {
	return s.read(ctx, func() {}, func([]byte) error { return nil })
}

func (s *Source) read(ctx context.Context, progress func(), add func([]byte) error) (err error) {
	if s.client == nil {
		options := *s.conf.Options
		s.client = redis.NewClient(&options)
	}
	client := s.client
	release := context.AfterFunc(ctx, func() { _ = client.Close() }) // The client ignores a cancelled context.
	defer func() {
		if !release() || err != nil {
			s.Close()
		}
	}()
	if err := client.Ping(ctx).Err(); err != nil && !redis.HasErrorPrefix(err, "NOPERM") {
		return fmt.Errorf("%w: %w", dberr.ErrUnreachable, err)
	}
	r := reading{client: client, progress: progress, rows: &rowWriter{Shape: s.conf.Shape, add: add}}
	if s.conf.Key != "" {
		return r.key(ctx, s.conf.Key)
	}
	return r.pattern(ctx, s.conf.Pattern)
}

// Close implements poll.Source.
func (s *Source) Close() {
	if s.client != nil {
		_ = s.client.Close()
		s.client = nil
	}
}
