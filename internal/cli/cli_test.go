package cli_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

const (
	kafkaIn   = "input:\n  kafka_txn: {seed_brokers: ['${BROKERS}'], topics: [in], consumer_group: g}\n"
	kafkaOut  = "output:\n  kafka_txn: {seed_brokers: ['${BROKERS}'], transactional_id: t, topic: out}\n"
	buffered  = "buffer:\n  memory: {}\n"
	viaDedupe = "pipeline:\n  processors: [ {resource: once} ]\n"
	dedupe    = "processor_resources:\n  - {label: once, dedupe: {cache: seen, key: k}}\ncache_resources:\n  - {label: seen, memory: {}}\n"
)

// brokers starts a broker, and gives the variable that names it.
func brokers(t *testing.T) string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "out"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return "BROKERS=" + cluster.ListenAddrs()[0]
}

func awaitReadiness(t *testing.T, r *harness.Replica, want int) (body string) {
	t.Helper()
	harness.Eventually(t, "/ready to give "+http.StatusText(want), func() bool {
		var status int
		status, body = r.Get("/ready")
		return status == want
	})
	return body
}

func TestEachWayOfGivingAnUnsafeConfigIsRefused(t *testing.T) {
	t.Parallel()
	safe, unsafe := harness.File(t, "safe.yaml", kafkaIn+kafkaOut), harness.File(t, "unsafe.yaml", kafkaIn+kafkaOut+buffered)
	user, resources := harness.File(t, "user.yaml", kafkaIn+viaDedupe+kafkaOut), harness.File(t, "resources.yaml", dedupe)
	manual := harness.File(t, "manual.md", "# Title\n\n```yaml\n"+kafkaIn+kafkaOut+buffered+"```\n")
	const quiet, refused = "--set=http.enabled=false", "unsafe.yaml:6: buffer (memory) is unsafe here: it acknowledges"
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"run":                 {[]string{"run", quiet, unsafe}, refused},
		"chilled":             {[]string{"run", quiet, "--chilled", unsafe}, refused},
		"no command":          {[]string{quiet, "-c", unsafe}, refused},
		"set":                 {[]string{"run", quiet, "--set", "buffer.memory.limit=99", safe}, "buffer (memory) is unsafe"},
		"resource file":       {[]string{"run", quiet, "-r", resources, user}, "resources.yaml:2: processor_resources.0 (dedupe) is unsafe"},
		"resource flag first": {[]string{"-r", resources, "run", quiet, user}, "(dedupe) is unsafe"},
		"streams":             {[]string{"streams", quiet, filepath.Dir(unsafe)}, refused},
		"streams resources":   {[]string{"streams", quiet, "-o", resources, user}, "(dedupe) is unsafe"},
		"lint":                {[]string{"lint", safe, unsafe}, refused},
		"lint tree":           {[]string{"lint", filepath.Dir(unsafe) + "/..."}, refused},
		"lint resources":      {[]string{"lint", "-r", resources, user}, "(dedupe) is unsafe"},
		"lint markdown":       {[]string{"lint", manual}, "manual.md:9: buffer (memory) is unsafe"},
		"watcher":             {[]string{"run", quiet, "-w", safe}, "--watcher cannot be used with kafka_txn"},
	} {
		t.Run(name, func(t *testing.T) {
			output, code := harness.Command(t, c.args, brokers(t))
			assert.Equal(t, 1, code)
			assert.Contains(t, output, c.want)
		})
	}
	output, code := harness.Command(t, []string{"lint", "--skip-env-var-check", safe})
	assert.Zero(t, code, output)
}

func TestTheLogSaysWhetherBatchesArePacked(t *testing.T) {
	t.Parallel()
	harness.Run(t, kafkaIn+kafkaOut, brokers(t)).AwaitLog("Batches are packed")
	harness.Run(t, kafkaIn+"pipeline: {processors: [noop: {}]}\n"+kafkaOut, brokers(t)).
		AwaitLog("Batches are not packed: .* pipeline.processors.0 is noop")
}

func TestTheDefaultsAreLoopbackAndPrometheus(t *testing.T) {
	t.Parallel()
	output, _ := harness.Command(t, []string{"echo", harness.File(t, "empty.yaml", "http: {enabled: true}")})
	assert.Contains(t, output, "address: 127.0.0.1:4195")

	r := harness.Run(t, "input: {generate: {mapping: root = 1, interval: 10ms}}\noutput: {drop: {}}")
	harness.Eventually(t, "metrics", func() bool { return r.Metric("output_sent") > 0 && r.Metric("go_goroutines") > 0 })
	assert.JSONEq(t, `{"statuses": [{"label": "", "path": "input", "connected": true}, {"label": "", "path": "output", "connected": true}]}`,
		awaitReadiness(t, r, http.StatusOK))
}

// Benthos alone would wait for the whole shutdown_timeout, which is far beyond the harness's patience.
func TestAShutGateIsNotReadyAndDoesNotHoldUpSIGTERM(t *testing.T) {
	t.Parallel()
	r := harness.Run(t, `
shutdown_timeout: 1h
input: {generate: {mapping: root = "held", interval: 10ms}}
pipeline: {processors: [ {rules: {source: {inproc: never}}} ]}
output: {stdout: {}}
`)
	r.AwaitLog("The gate is shut")
	assert.Regexp(t, `"waiting_for":\["[^"]*rules`, awaitReadiness(t, r, http.StatusServiceUnavailable))
	r.Stop()
	assert.NotRegexp(t, "(?m)^held$|failed", r.Log())
}

func TestAStockPipelineKeepsItsTimeToDrain(t *testing.T) {
	t.Parallel()
	r := harness.Run(t, `
input: {generate: {mapping: root = "drained", interval: 1h}}
pipeline: {processors: [ {log: {message: begun}}, {sleep: {duration: 2500ms}} ]}
output: {stdout: {}}
`)
	r.AwaitLog("begun")
	awaitReadiness(t, r, http.StatusOK)
	r.Stop()
	assert.Regexp(t, "(?m)^drained$", r.Log())
}

func TestAComponentThatFailsForGoodEndsTheProcessWithCode1(t *testing.T) {
	t.Parallel()
	db := polltest.SQLite(t)
	db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)")
	otherColumns := harness.File(t, "orders", `{"sluice_cursor":1,"columns":["at"],"after":[0]}`)
	output, code := harness.Command(t, []string{"run", harness.File(t, "job.yaml", `
shutdown_timeout: 1h
http: {enabled: false}
input: {label: orders, sql_poll: {driver: sqlite, dsn: "${DSN}", query: SELECT * FROM t, cursor: {columns: [id], cache: disk}}}
output: {drop: {}}
cache_resources: [{label: disk, file: {directory: "${DIR}"}}]
`)}, "DSN="+db.DSN, "DIR="+filepath.Dir(otherColumns))
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "stopped: the stored cursor is on the columns [at]")
}

func TestLintLoadsInlineRulesAndTables(t *testing.T) {
	t.Parallel()
	path := harness.File(t, "job.yaml", `pipeline: { processors: [ { rules: { inline: [ { id: big, filter: this.n > > 1 } ],
  tables: { twice: { key: id, inline: [ id: 1, id: 1 ] } } } } ] }`)
	output, code := harness.Command(t, []string{"lint", path})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, `rule "big", filter at 1:10`)
	assert.Contains(t, output, "the table twice is refused")
}

func TestTheSchemaCanBeListedAsCUE(t *testing.T) {
	t.Parallel()
	output, code := harness.Command(t, []string{"list", "--format", "cue"})
	assert.Zero(t, code)
	assert.Contains(t, output, "The rules themselves")
}

func TestEveryCommandRefusesANegationThatYAMLDrops(t *testing.T) {
	t.Parallel()
	const rest = "[{id: rest, filter: ! matched}]"
	job := func(rows string) string {
		return harness.File(t, "job.yaml", "http: {enabled: false}\npipeline: {processors: [rules: {inline: "+rows+"}]}")
	}
	bad, good, rows := job(rest), job("[id: all]"), harness.File(t, "job.yaml", "\n"+rest)
	for _, args := range [][]string{
		{"run", bad}, {"-c", bad}, {"lint", bad}, {"doctor", bad}, {"rules", "try", bad}, {"rules", "check", good, "--file", rows}, {"rules", "diff", good, rows},
	} {
		output, code := harness.Command(t, args)
		assert.Equal(t, 1, code, args)
		assert.Contains(t, output, "job.yaml:2: filter starts with !", args)
	}
}

func TestATemplateCannotHideAGuardedInputFromTheCheck(t *testing.T) {
	t.Parallel()
	template := harness.File(t, "template.yaml", `
name: orders
type: input
mapping: 'root.kafka_txn = {"seed_brokers": [env("BROKERS")], "topics": ["in"], "consumer_group": "g"}'
`)
	job := harness.File(t, "job.yaml", "http: {enabled: false}\ninput: {orders: {}}\n"+buffered+kafkaOut)
	output, code := harness.Command(t, []string{"run", "-t", template, job}, brokers(t))
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "with this input written out")
}

func TestASecretOfDigitsIsTakenAndNeverShown(t *testing.T) {
	t.Parallel()
	const digits = "314159265358979"
	path := harness.File(t, "job.yaml", `
http: {enabled: false}
console: {password: ${DIGITS} }
input: {generate: {mapping: root = "x", count: 1, interval: ""}}
pipeline: {processors: [rules: {inline: [{id: r, transform: 'hmacSHA256(raw, secret("p")) == hmacSHA256(raw, secret("quoted"))'}], secrets: {p: ${DIGITS} , quoted: "${DIGITS}"}}]}
`)
	output, code := harness.Command(t, []string{"run", path}, "DIGITS=0"+digits)
	assert.Zero(t, code, output)
	assert.Regexp(t, "(?m)^true$", output)

	sasl := harness.File(t, "sasl.yaml", "input: {kafka_txn: {sasl: [{mechanism: PLAIN, username: u, password: ${DIGITS} , token: ${DIGITS} }]}}")
	for _, config := range []string{path, sasl} {
		output, code = harness.Command(t, []string{"echo", config}, "DIGITS="+digits)
		assert.Zero(t, code, output)
		assert.Contains(t, output, "SECRET_SCRUBBED")
		assert.NotContains(t, output, digits)
	}
}

func TestLintAndRunAgreeOnTheFieldsOfRules(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"source: null, inline: [id: r]":           "",
		"source: null":                            "set either source or inline",
		"inline: [id: r], tables: {t: {key: id}}": "tables.t: set either source or inline",
		"inline: [id: r], timeout: 0s":            "timeout must be above zero",
	} {
		path := harness.File(t, "job.yaml", "http: {enabled: false}\npipeline: {processors: [rules: {"+fields+"}]}")
		for _, command := range []string{"lint", "run"} {
			output, code := harness.Command(t, []string{command, path})
			assert.Equal(t, want == "", code == 0, "%s %s: %s", command, fields, output)
			assert.Contains(t, output, want)
		}
	}
}
