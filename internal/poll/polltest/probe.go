package polltest

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/tests/fakes"
	"github.com/sluice/sluice/tests/harness"
)

// Poller gives a poller with a timeout that a busy machine does not reach.
func Poller(source poll.Source) *poll.Poller {
	return &poll.Poller{Source: source, Timeout: harness.Patience, Log: &fakes.Log{}}
}

// Once polls one time, and gives the rows that were delivered, also before a failure.
func Once(ctx context.Context, poller *poll.Poller) (rows []string, err error) {
	_, err = poller.Once(ctx, func(_ context.Context, batch []*record.Entry) error {
		for _, row := range batch {
			rows = append(rows, string(row.Value))
		}
		return nil
	})
	return rows, err
}

// Column gives one column of each row, as JSON.
func Column(t testing.TB, name string, rows []string) (values []string) {
	t.Helper()
	for _, row := range rows {
		var columns map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(row), &columns), row)
		values = append(values, string(columns[name]))
	}
	return values
}

// Stream is a Benthos stream in this process, whose output and log a test can read.
type Stream struct {
	t      testing.TB
	stream *service.Stream

	mu      sync.Mutex
	rows    []string
	log     strings.Builder
	runtime *plugin.Runtime // nil until the output is built
}

// Run starts a stream from a config that has no output.
func Run(t testing.TB, config string) *Stream {
	t.Helper()
	s := build(t, config)
	go func() { _ = s.stream.Run(context.Background()) }()
	t.Cleanup(func() {
		_ = s.stream.StopWithin(harness.Patience)
		if t.Failed() {
			t.Log(s.Log())
		}
	})
	return s
}

// StartError gives the error with which a config fails to start.
func StartError(t testing.TB, config string) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	return build(t, config).stream.Run(ctx)
}

func build(t testing.TB, config string) *Stream {
	t.Helper()
	s, env := &Stream{t: t}, service.NewEnvironment()
	require.NoError(t, env.RegisterBatchOutput("probe", service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.runtime = plugin.RuntimeOf(res)
			return probe{s}, service.BatchPolicy{}, 1, nil
		}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config+"\noutput: {probe: {}}"))
	builder.SetLogger(slog.New(slog.NewTextHandler(s, nil)))
	var err error
	s.stream, err = builder.Build()
	require.NoError(t, err)
	return s
}

type probe struct{ *Stream }

func (probe) Connect(context.Context) error { return nil }
func (probe) Close(context.Context) error   { return nil }

func (s probe) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := batch[0].GetError(); err != nil { // lets a config refuse a batch
		return err
	}
	for _, msg := range batch {
		row, _ := msg.AsBytes()
		s.rows = append(s.rows, string(row))
	}
	return nil
}

func (s *Stream) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

// Log gives the log so far.
func (s *Stream) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.ReplaceAll(s.log.String(), `\"`, `"`)
}

// AwaitLog waits for the log to hold a text.
func (s *Stream) AwaitLog(text string) {
	s.t.Helper()
	harness.Eventually(s.t, "the log to say "+text, func() bool { return strings.Contains(s.Log(), text) })
}

// AwaitFailure waits for a component to fail for good, and gives the cause.
func (s *Stream) AwaitFailure() (cause error) {
	s.t.Helper()
	harness.Eventually(s.t, "a component to fail", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.runtime != nil {
			cause = s.runtime.Failure()
		}
		return cause != nil
	})
	return cause
}

// Rows gives the messages so far.
func (s *Stream) Rows() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rows)
}

// Await waits for n messages, and gives the first n.
func (s *Stream) Await(n int) []string {
	s.t.Helper()
	harness.Eventually(s.t, "more messages", func() bool { return len(s.Rows()) >= n })
	return s.Rows()[:n]
}

// Stop ends the stream in order.
func (s *Stream) Stop() {
	s.t.Helper()
	require.NoError(s.t, s.stream.StopWithin(harness.Patience))
}
