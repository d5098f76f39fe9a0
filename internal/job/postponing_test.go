package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARecordIsPostponedOnlyIfItsFirstPassLeavesNoTrace(t *testing.T) {
	const poll, stock = "sql_poll: {}", "stdout: {}"
	for s, want := range map[stream]bool{
		{processors: "{split: {}}, {rules: {}}"}:                                true,
		{processors: "{mapping: root = this}, {rules: {}}", output: stock}:      true,
		{processors: "{rules: {}}, {split: {}}", output: stock}:                 true,
		{processors: "{split: {}}, {rules: {}}", output: stock}:                 false,
		{processors: "{rules: {}}, {split: {}}, {rules: {}}", output: stock}:    false,
		{processors: "{for_each: [{rules: {}}]}", output: stock}:                false,
		{output: stock + ", processors: [{rules: {}}]"}:                         false,
		{input: poll, processors: "{rules: {}}, {dedupe: {}}"}:                  true,
		{input: poll, processors: "{dedupe: {}}, {rules: {}}"}:                  false,
		{input: poll, processors: "{try: [{cache: {}}]}, {rules: {}}"}:          false,
		{input: poll + ", processors: [{dedupe: {}}]", processors: "rules: {}"}: false,
	} {
		assert.Equal(t, want, s.parse(t).Stream("").MayPostpone, "%+v", s)
	}
}
