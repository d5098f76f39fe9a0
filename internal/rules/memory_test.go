package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules"
)

func TestALargeRecordGivesTheSameValuesAndLeavesNothingInItsRunner(t *testing.T) {
	for code, want := range map[string]string{
		`[this.id, this.last.a[1]]`:   `[1,3]`,
		`len(map(this.list, # ?? 1))`: `500000`,
		`omit(this, "list")`:          `{"id":1,"last":{"a":[2,3]}}`,
		`len(raw) > 0`:                `true`,
	} {
		set := compile(t, row{"transform": code})
		held := heldBy(func() any {
			runner := set.NewRunner()
			result := runner.Apply(nil, input(`{"id":1,"list":`+listOf(500_000, "1234567")+`,"last":{"a":[2, 3]}}`))[0]
			require.NoError(t, result.Err, code)
			assert.Equal(t, want, string(result.Value), code)
			return runner
		})
		assert.Less(t, held, 1e6, code)
	}
}

func TestARecordThatIsRefusedRoomHasNeitherResultsNorCounts(t *testing.T) {
	for name, rule := range map[string]row{
		"large results": {"explode": "1..this", "transform": `"` + strings.Repeat("a", 100) + `"`},
		"heavy":         {"transform": "sum(1..this * 200)"},
	} {
		for _, allowed := range []bool{false, true} {
			runner, asked := compile(t, row{"id": "first", "transform": "1"}, rule).NewRunner(), 0
			in := input("1000")
			in.Room = &rules.Room{Bytes: 10_000, MayExceed: func() bool { asked++; return allowed }}
			results, matched := runner.Apply(nil, in), int64(0)
			runner.DrainCounts(func(_ string, counts rules.Counts) { matched += counts.Matched })
			assert.Equal(t, 1, asked, name)
			assert.Equal(t, !allowed, in.Room.Refused(), name)
			if allowed {
				assert.Equal(t, apply(compile(t, row{"id": "first", "transform": "1"}, rule), input("1000")), results, name)
				assert.EqualValues(t, 2, matched, name)
			} else {
				assert.Empty(t, results, name)
				assert.Zero(t, matched, name)
			}
		}
	}
}
