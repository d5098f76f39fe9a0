package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/tests/harness"
)

func TestLintRefusesWhatCannotRun(t *testing.T) {
	t.Parallel()
	const (
		poll  = "sql_poll: {driver: sqlite, dsn: '${UNSET}', query: q"
		kafka = "input: {kafka_txn: {seed_brokers: ['${UNSET}'], consumer_group: g, delivery: at_least_once, topics: "
		rules = "pipeline: {processors: [rules: {"
	)
	for config, want := range map[string]string{
		"console: {password: WrongPw}":                                                 "console.password is too easy to guess",
		"console: {address: '0.0.0.0:1'}":                                              "would show the rules and tables to the network",
		"console: {address: '0.0.0.0:1', password: '${UNSET}'}":                        "",
		"console: {password: WrongPw, enabled: false}":                                 "",
		"input: {" + poll + ", interval: 5000}}":                                       "(sql_poll): interval: ",
		"input: {" + poll + ", timeout: 0s}}":                                          "timeout must be longer than zero",
		"input: {" + poll + ", interval: '${UNSET}'}}":                                 "",
		kafka + "[events-*]}}":                                                         "set regexp_topics: true",
		kafka + "['events-.*'], regexp_topics: true}}":                                 "",
		kafka + "['a,b']}}":                                                            "",
		rules + "source: {" + poll + "}}}]}":                                           "source: set snapshot: true",
		rules + "source: {" + poll + ", snapshot: true}}}]}":                           "",
		rules + "source: {" + poll + "}, processors: [mapping: root = this.rules]}}]}": "",
		rules + "inline: [id: r], tables: {t: {key: id, source: {" + poll + "}}}}}]}":  "tables.t: source: set snapshot: true",
	} {
		output, code := harness.Command(t, []string{"lint", "--skip-env-var-check", harness.File(t, "job.yaml", config)})
		assert.Equal(t, want == "", code == 0, "%s: %s", config, output)
		assert.Contains(t, output, want, config)
	}
}

func TestLintAndDoctorTellEachFaultOnce(t *testing.T) {
	t.Parallel()
	const (
		poll   = "input: {sql_poll: {driver: sqlite, dsn: a.db, query: q, "
		input  = "input: {kafka_txn: {seed_brokers: ['${BROKERS}'], topics: [in], consumer_group: g, "
		output = "output: {kafka_txn: {seed_brokers: ['${BROKERS}'], transactional_id: t, "
	)
	env := brokers(t)
	for config, faults := range map[string][]string{
		input + "max_batch_records: 0}}":                                                {"must be at least 1"},
		input + "max_batch_records: many}}":                                             {"line 1: cannot unmarshal"},
		output + "compression: zip}}":                                                   {"not a valid option"},
		output + "compression: LZ4}}":                                                   {"there is no such compression"},
		output + "allowed_topics: a}}":                                                  {"expected array value"},
		poll + "timeout: soon}}":                                                        {"invalid duration"},
		poll + "intervall: 1s, timeout: 0s}}":                                           {"intervall", "timeout must be longer than zero"},
		"input: {sql_poll: {driver: sqlite, query: q}}":                                 {"field dsn is required"},
		"pipeline: {processors: [rules: {inline: [id: r], tables: {t: {inline: []}}}]}": {"field key is required"},
		"pipeline:\n  processors:\n    - rules:\n        inline:\n          - {id: a}\n\n          - {id: 007}": {"line 7: 007 is not a plain number"},
	} {
		path := harness.File(t, "job.yaml", config)
		for _, command := range []string{"lint", "doctor"} {
			told, code := harness.Command(t, []string{command, path}, env)
			assert.Equal(t, 1, code, "%s: %s", command, config)
			assert.Equal(t, len(faults), strings.Count(told, path+":")+strings.Count(told, path+"("), "%s: %s", command, told)
			for _, fault := range faults {
				assert.Contains(t, told, fault, command)
			}
		}
	}
}

func TestDoctorTellsTheFaultyFieldOfAResourceFile(t *testing.T) {
	t.Parallel()
	resources := harness.File(t, "resources.yaml", "input_resources: [{label: rows, sql_poll: {driver: sqlite, query: q}}]")
	output, code := harness.Command(t, []string{"doctor", "-r", resources, harness.File(t, "job.yaml", "input: {resource: rows}")})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "resources.yaml:1: input_resources.0 (sql_poll): dsn: must not be empty")
}

func TestCursorNamesAFieldThatCannotBeRead(t *testing.T) {
	t.Parallel()
	path := harness.File(t, "job.yaml", "input: {label: a, sql_poll: {snapshot: maybe, cursor: {columns: [id], cache: disk}}}")
	output, code := harness.Command(t, []string{"cursor", "show", path})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "field 'snapshot'")
}

func TestDoctorRefusesAConsoleThatCannotRun(t *testing.T) {
	t.Parallel()
	output, code := harness.Command(t, []string{"doctor", harness.File(t, "job.yaml", ticking+"console: {password: WrongPw}")})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "console.password is too easy to guess")
	assert.NotContains(t, output, "WrongPw")
}
