package job

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsolationNeedsDeadLettersAndOneProcessor(t *testing.T) {
	const (
		byRule   = `{rules: {inline: [{id: a}], isolation: rule}}`
		byRecord = `{rules: {inline: [{id: b}]}}`
		letters  = `{kafka_txn: {seed_brokers: [b], transactional_id: t, dead_letter_topic: dead}}`
	)
	unsafe := func(processors, output string) []Unsafe {
		return parse(t, fmt.Sprintf("{input: {stdin: {}}, pipeline: {processors: [%s]}, output: %s}", processors, output)).Unsafe()
	}
	refused := func(processors, output, remedy string) {
		t.Helper()
		found := unsafe(processors, output)
		require.Len(t, found, 1)
		require.Contains(t, found[0].Remedy, remedy)
	}
	require.Empty(t, unsafe(byRule+","+byRecord, letters))
	require.Empty(t, unsafe(byRecord, `{stdout: {}}`))
	refused(byRule, `{stdout: {}}`, "Set `dead_letter_topic`")
	refused(byRule, `{kafka_txn: {seed_brokers: [b], transactional_id: t}}`, "Set `dead_letter_topic`")
	refused(byRule+", {try: ["+byRule+"]}", letters, "Set `isolation: record` on all but one")
}
