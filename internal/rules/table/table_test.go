package table

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules/value"
)

func find(table *Table, key string) string {
	var arena value.Arena
	arena.Reset(value.MaxSteps)
	return table.Find(&arena, arena.Text(key))
}

func TestARowIsFoundHoweverItAndItsKeyAreSpelled(t *testing.T) {
	rows := map[string]string{
		"a":    `{"id":"a","x":"b"}`,
		"":     `{"id":"","x":1}`,
		"12":   "{ \"id\" : 12\n}",
		"7":    `{"id":7.00}`,
		`q"é`:  `{"id":"q\"\u00e9"}`,
		"late": `{"x":"` + strings.Repeat("x", 300) + `","id":"late"}`,
		"long": `{"id":"long","x":"` + strings.Repeat("x", 70_000) + `"}`,
		"full": `{"x":[` + strings.Repeat("0,", 300_000) + `0],"id":"full"}`,
	}
	snapshot := "[{}"
	for _, row := range rows {
		snapshot += ", " + row
	}
	table, err := Load([]byte(snapshot+"]"), "id")
	require.NoError(t, err)
	for key, row := range rows {
		assert.Equal(t, row, find(table, key), key)
	}
	assert.Equal(t, rows["7"], find(table, "7.00"))
	for _, key := range []string{"1", "b", `a","x":"b`} {
		assert.Empty(t, find(table, key), key)
	}
}

func TestALargeTableAddsOnlyAnIndexToItsSnapshot(t *testing.T) {
	const rows = 200_000
	snapshot := []byte("[{}")
	for i := range rows {
		snapshot = fmt.Appendf(snapshot, `,{"id":%d,"name":"customer number %[1]d","city":"Wellington"}`, i)
	}
	snapshot = append(snapshot, ']')
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	table, err := Load(snapshot, "id")
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12*rows))
	for i := range rows {
		require.Contains(t, find(table, fmt.Sprint(i)), fmt.Sprintf(`number %d"`, i))
	}
}
