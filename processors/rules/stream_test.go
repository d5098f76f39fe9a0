package rules

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

// runStream sends the number 1 through processors, in a plain Benthos stream that has a file cache called saved.
func runStream(t *testing.T, dir, processors string) (out []string, _ error) {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
input: { generate: { count: 1, mapping: root = 1 } }
pipeline: { threads: 4, processors: %s }
output: { drop: {} }
cache_resources: [ { label: saved, file: { directory: %q } } ]
logger: { level: none }
`, processors, dir)))
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
		value, err := msg.AsBytes()
		out = append(out, string(value))
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	err = stream.Run(t.Context())
	return out, err
}

func cached(label, rows string) string {
	return fmt.Sprintf(`{ label: %q, rules: { cache: saved, source: { generate: { count: 1, mapping: 'root = %s' } },
    tables: { "a/b": { key: id, source: { generate: { count: 1, mapping: 'root = []' } } } } } }`, label, rows)
}

func TestAfterARestartEachProcessorRunsOnItsOwnCachedRules(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		out, err := runStream(t, dir, "["+cached("", `[{"id":1,"transform":"this + 1"}]`)+","+cached("second", `[{"id":1,"transform":"this * 10"}]`)+"]")
		require.NoError(t, err)
		require.Equal(t, []string{"20"}, out)

		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		var got, want []string
		for _, file := range files {
			got = append(got, file.Name())
		}
		for _, key := range []string{"sluice.-.rules", "sluice.-.table.a%2Fb", "sluice.second.rules", "sluice.second.table.a%2Fb"} {
			want = append(want, key, key+"@copy")
		}
		require.Equal(t, want, got)

		start := time.Now()
		out, err = runStream(t, dir, "["+cached("", `"broken"`)+","+cached("second", `deleted()`)+"]")
		require.NoError(t, err)
		require.Equal(t, []string{"20"}, out)
		require.GreaterOrEqual(t, time.Since(start), 10*time.Second)
	})
}

func TestProcessorsThatWouldShareCacheKeysAreRefused(t *testing.T) {
	_, err := runStream(t, t.TempDir(), "["+cached("", `[{"id":1}]`)+","+cached("", `[{"id":2}]`)+"]")
	require.ErrorContains(t, err, "give each a label of its own")
}

// slow is a processor that takes its time. The stock `sleep` would fail its record when it is closed.
type slow struct{}

func (slow) Process(_ context.Context, msg *service.Message) (service.MessageBatch, error) {
	time.Sleep(200 * time.Millisecond)
	return service.MessageBatch{msg}, nil
}

func (slow) Close(context.Context) error { return nil }

// The input ends with its second record, while the first sleeps in one thread. The other thread is then idle, and closes
// the processors. This runs in real time: the threads meet at a mutex, where the clock of synctest stands still.
func TestARecordNeverPassesAShutGateAfterAnIdleThreadHasClosedIt(t *testing.T) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("slow", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
		return slow{}, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: { read_until: { check: this == 2, input: { generate: { count: 2, interval: "", mapping: root = counter() } } } }
pipeline:
  threads: 2
  processors:
    - mapping: root = if this == 2 { deleted() }
    - slow: {}
    - rules:
        source:
          generate: { count: 1, mapping: 'root = [{"id": "r", "transform": "this * 10"}]' }
          processors: [ sleep: { duration: 500ms } ]
output: { drop: {} }
logger: { level: none }
`))
	var out []string
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
		value, err := msg.AsBytes()
		out = append(out, fmt.Sprintf("%s, error: %v", value, msg.GetError()))
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	require.NoError(t, stream.Run(ctx))
	require.Equal(t, []string{"10, error: <nil>"}, out)
}

// forgetful is a cache that keeps nothing.
type forgetful struct{ service.Cache }

func (forgetful) Get(context.Context, string) ([]byte, error)               { return nil, service.ErrKeyNotFound }
func (forgetful) Set(context.Context, string, []byte, *time.Duration) error { return nil }
func (forgetful) Close(context.Context) error                               { return nil }

func TestLoadersThatStartTogetherShareOneCache(t *testing.T) {
	var built atomic.Int32
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterCache("slow", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Cache, error) {
		built.Add(1)
		time.Sleep(100 * time.Millisecond) // in which the other loader comes
		return forgetful{}, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: { generate: { count: 1, mapping: root = 1 } }
pipeline: { processors: [ `+cached("", `[{"id":1}]`)+` ] }
output: { drop: {} }
cache_resources: [ { label: saved, slow: {} } ]
logger: { level: none }
`))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	require.EqualValues(t, 1, built.Load())
}
