package job

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// uses holds a use of each stock processor, and one more for each field that changes its decision.
var uses = []string{
	"archive: {format: lines}", "benchmark: {}", "bloblang: root = this.n", "bounds_check: {max_part_size: 7}",
	"branch: {processors: [noop: {}], result_map: root.copy = this.n}", "catch: [noop: {}]", "command: {name: cat}",
	"cache: {resource: c, operator: add, key: '${! this.n }'}", "cache: {resource: c, operator: set, key: '${! this.n }'}",
	"cache: {resource: c, operator: get, key: k}", "cache: {resource: c, operator: delete, key: k}",
	"processors: [cache: {resource: c, operator: exists, key: '${! meta(\"id\") }'}, cache: {resource: c, operator: set, key: '${! meta(\"id\") }'}]",
	"processors: [cache: {resource: c, operator: get, key: '${! meta(\"id\") }'}, cache: {resource: c, operator: set, key: '${! meta(\"id\") }'}]",
	"cached: {cache: c, key: '${! this.n }', processors: [mapping: root = throw(\"no\")]}",
	"cached: {cache: c, key: '${! this.n }', skip_on: errored(), processors: [mapping: root = throw(\"no\")]}",
	"cached: {cache: c, key: '${! this.n }', skip_on: errored() && this.n > 9, processors: [mapping: root = throw(\"no\")]}",
	"compress: {algorithm: gzip}", "decompress: {algorithm: gzip}", "dedupe: {cache: c, key: '${! this.n }'}",
	"for_each: [bounds_check: {max_part_size: 7}]", "grok: {expressions: ['%{WORD:n}']}", "group_by: [check: this.n > 1]",
	"group_by_value: {value: '${! this.n % 2 }'}", "http: {url: SERVER}", "http: {url: SERVER/one, batch_as_multipart: true}",
	"insert_part: {content: x}", "jmespath: {query: 'n'}", "jq: {query: .n}", `json_schema: {schema: '{"type": "array"}'}`,
	"log: {message: seen}", "mapping: root = this.n", "metric: {type: counter, name: seen}", "mutation: root.copy = this.n", "noop: {}",
	"parallel: {processors: [select_parts: {parts: [0]}]}", "parse_log: {format: syslog_rfc5424}", "rate_limit: {resource: r}", "resource: p",
	"retry: {processors: [noop: {}]}", "select_parts: {parts: [0]}", "sleep: {duration: 1ns}", "split: {}", "subprocess: {name: cat}",
	"switch: [{check: this.n > 1, processors: [mapping: root = 0]}]", "sync_response: {}", "try: [mapping: root = this.n]", "unarchive: {format: json_map}",
	"while: {check: this.n < 5, processors: [mutation: root.n = this.n + 1]}",
	"for_each: [while: {check: this.n < 5, processors: [mutation: root.n = this.n + 1]}]",
	"workflow: {branches: {a: {processors: [noop: {}], result_map: root.copy = this.n}}}",
}

const stockResources = "cache_resources: [{label: c, memory: {}}]\nrate_limit_resources: [{label: r, local: {}}]\nprocessor_resources: [{label: p, noop: {}}]\n"

// A record must get the same results whichever others share its batch, and also when it is read again.
func TestAStockProcessorIsRefusedExactlyIfItsResultsAreChance(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path != "/one" {
			_, _ = w.Write(body)
		}
	}))
	defer server.Close()
	for _, use := range uses {
		use = strings.ReplaceAll(use, "SERVER", server.URL)
		first := runProcessor(t, use, [][]int{{1, 2, 30}})
		steady := slices.Equal(first, runProcessor(t, use, [][]int{{1}, {2}, {30}})) &&
			slices.Equal(slices.Sorted(slices.Values(slices.Repeat(first, 2))), runProcessor(t, use, [][]int{{1, 2, 30}, {1, 2, 30}}))
		assert.Equal(t, steady, len(stream{processors: use, more: stockResources}.parse(t).Unsafe()) == 0, "%s gives %q", use, first)
	}
	for _, decision := range processorDecisions {
		for _, name := range decision.Names {
			tried := slices.ContainsFunc(uses, func(use string) bool { return strings.HasPrefix(use, name+":") })
			assert.True(t, tried || name == "rules" || name == "crash", "no use of %s is tried", name) // `crash` ends the process.
		}
	}
}

// runProcessor gives the sorted results of batches of {"n":…}.
func runProcessor(t *testing.T, processor string, batches [][]int) (results []string) {
	var mu sync.Mutex
	send := start(t, "pipeline: {processors: ["+processor+"]}\noutput: {drop: {}}\n"+stockResources, func(builder *service.StreamBuilder) error {
		return builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
			mu.Lock()
			defer mu.Unlock()
			value, err := msg.AsBytes()
			results = append(results, fmt.Sprint(string(value), " failed: ", msg.GetError() != nil))
			return err
		})
	})
	for _, batch := range batches {
		require.NoError(t, send(batch...), processor)
	}
	slices.Sort(results)
	return results
}

// start runs a stream until the test ends. Its function sends a batch, and gives the answer.
func start(t *testing.T, config string, more func(*service.StreamBuilder) error) func(...int) error {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML("input: {generate: {mapping: root = deleted(), interval: 1h}}\n"+config), config)
	builder.SetLogger(slog.New(slog.DiscardHandler))
	produce, err := builder.AddBatchProducerFunc()
	require.NoError(t, err)
	require.NoError(t, more(builder))
	built, err := builder.Build()
	require.NoError(t, err)
	go func() { _ = built.Run(t.Context()) }() // It ends with the test's context.
	t.Cleanup(func() { _ = built.StopWithin(0) })
	return func(numbers ...int) error {
		var batch service.MessageBatch
		for _, n := range numbers {
			msg := service.NewMessage(fmt.Appendf(nil, `{"n":%d}`, n))
			msg.MetaSetMut("id", n)
			batch = append(batch, msg)
		}
		return produce(t.Context(), batch)
	}
}

// Each output gets a receiver that keeps nothing, or not all. It must not acknowledge the batch.
func TestAStockOutputIsRefusedExactlyIfItAcknowledgesWhatIsNotKept(t *testing.T) {
	deaf, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer deaf.Close()
	failing := httptest.NewServer(http.NotFoundHandler())
	defer failing.Close()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "obstacle"), nil, 0o600))
	const caches = "cache_resources: [{label: nowhere, noop: {}}, {label: blocked, file: {directory: DIR/obstacle}}]"
	for _, output := range []string{
		"subprocess: {name: sleep, args: ['1']}", "socket: {network: tcp, address: '" + deaf.Addr().String() + "'}",
		"http_client: {url: '" + failing.URL + "', retries: 0}", "http_client: {url: '" + failing.URL + "', drop_on: [404]}",
		"file: {path: DIR/obstacle/out}", "file: {path: DIR/last, codec: all-bytes}", "cache: {target: nowhere}", "cache: {target: blocked}",
		"reject: full", "drop_on: {error: true, output: {reject: full}}", "fallback: [reject: full, drop: {}]", "fallback: [reject: full, reject: full]",
		"retry: {max_retries: 1, backoff: {initial_interval: 1ms}, output: {reject: full}}", "reject_errored: {reject: full}",
		"switch: {cases: [{check: 'false', output: {drop: {}}}, {check: 'false', output: {drop: {}}}]}",
	} {
		s := stream{output: strings.ReplaceAll(output, "DIR", dir), more: strings.ReplaceAll(caches, "DIR", dir)}
		send := start(t, "output: {"+s.output+"}\n"+s.more, func(*service.StreamBuilder) error { return nil })
		assert.Equal(t, send(1, 2) == nil, len(s.parse(t).Unsafe()) > 0, output)
	}
}
