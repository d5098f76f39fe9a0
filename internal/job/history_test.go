package job

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJobsThatCouldShareANameShareNoHistory(t *testing.T) {
	const (
		source = `{sql_poll: {driver: mysql, dsn: "u:secret@tcp(db)/a", query: SELECT 1, snapshot: true}}`
		input  = `kafka_txn: {seed_brokers: [k], topics: [in], consumer_group: g}`
		output = `kafka_txn: {seed_brokers: [k], transactional_id: etl}`
		rules  = `rules: {source: ` + source + `}`
		config = "input: {" + input + "}\npipeline: {processors: [" + rules + "]}\noutput: {" + output + "}"
	)
	subjects := func(replacements ...string) (names []string) {
		j, err := Parse("job.yaml", []byte(strings.NewReplacer(replacements...).Replace(config)))
		require.NoError(t, err)
		for history := range maps.Values(j.histories()) {
			names = append(names, history.Subject)
		}
		return slices.Sorted(slices.Values(names))
	}
	require.Equal(t, []string{"-@etl"}, subjects(), "it is a stored format")
	require.Equal(t, []string{"-@etl"}, subjects("(db)", "(other)"), "the group says whose it is")
	require.Empty(t, subjects("source: "+source, "inline: [id: a]"))
	require.Empty(t, subjects(input, "stdin: {}", output, "stdout: {}"))

	behindStock := subjects(input, "stdin: {}")
	require.Equal(t, []string{"-@etl~d6f15044"}, behindStock)
	require.Equal(t, behindStock, subjects(input, "stdin: {}", "secret", "rotated"))
	require.NotEqual(t, behindStock, subjects(input, "stdin: {}", "(db)/a", "(db)/b"))
	require.NotEqual(t, behindStock, subjects(input, "file: {paths: [a]}"))
	require.NotEqual(t, subjects(output, "stdout: {}"), subjects(output, "stdout: {}", "[in]", "[other]"))
	require.Len(t, slices.Compact(subjects(rules, rules+", "+strings.Replace(rules, "SELECT 1", "SELECT 2", 1))), 2)
}
