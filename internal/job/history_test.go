package job

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// subjects gives the names of a config's histories, after some replacements in it.
func subjects(t *testing.T, config string, replacements ...string) (names []string) {
	j, err := Parse("job.yaml", []byte(strings.NewReplacer(replacements...).Replace(config)))
	require.NoError(t, err)
	for history := range maps.Values(j.histories()) {
		names = append(names, history.Subject)
	}
	slices.Sort(names)
	return names
}

func TestJobsThatCouldShareANameShareNoHistory(t *testing.T) {
	const (
		source = `{sql_poll: {driver: mysql, dsn: "u:secret@tcp(db)/a", query: SELECT 1, snapshot: true}}`
		input  = `kafka_txn: {seed_brokers: [k], topics: [in], consumer_group: g}`
		output = `kafka_txn: {seed_brokers: [k], transactional_id: etl}`
		rules  = `rules: {source: ` + source + `}`
		config = "input: {" + input + "}\npipeline: {processors: [" + rules + "]}\noutput: {" + output + "}"
	)
	require.Equal(t, []string{"-@etl"}, subjects(t, config), "it is a stored format")
	require.Equal(t, []string{"-@etl"}, subjects(t, config, "(db)", "(other)"), "the group says whose it is")
	require.Empty(t, subjects(t, config, "source: "+source, "inline: [id: a]"))
	require.Empty(t, subjects(t, config, input, "stdin: {}", output, "stdout: {}"))

	behindStock := subjects(t, config, input, "stdin: {}")
	require.Equal(t, []string{"-@etl~d6f15044"}, behindStock)
	require.Equal(t, behindStock, subjects(t, config, input, "stdin: {}", "secret", "rotated"))
	require.NotEqual(t, behindStock, subjects(t, config, input, "stdin: {}", "(db)/a", "(db)/b"))
	require.NotEqual(t, behindStock, subjects(t, config, input, "file: {paths: [a]}"))
	require.NotEqual(t, subjects(t, config, output, "stdout: {}"), subjects(t, config, output, "stdout: {}", "[in]", "[other]"))
	require.Len(t, slices.Compact(subjects(t, config, rules, rules+", "+strings.Replace(rules, "SELECT 1", "SELECT 2", 1))), 2)
}
