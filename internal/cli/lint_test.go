package cli_test

import (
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
	for config, refusal := range map[string]string{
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
		assert.Equal(t, refusal == "", code == 0, "%s: %s", config, output)
		assert.Contains(t, output, refusal, config)
	}
}

func TestDoctorRefusesAConsoleThatCannotRun(t *testing.T) {
	t.Parallel()
	output, code := harness.Command(t, []string{"doctor", harness.File(t, "job.yaml", ticking+"console: {password: WrongPw}")})
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "console.password is too easy to guess")
	assert.NotContains(t, output, "WrongPw")
}
