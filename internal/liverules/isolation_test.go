package liverules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/rules/fault"
)

func TestEachIsolatedFailureCountsForItsRuleAndTheRecordOnce(t *testing.T) {
	failed := func(rule string, kind fault.Kind) record.Record {
		return record.Record{Rule: rule, Err: &fault.Error{Rule: rule, Kind: kind}}
	}
	r := newRun()
	r.count(&record.Entry{}, []record.Record{failed("a", fault.Type), failed("b", fault.Type), {Rule: "c"}, failed("d", fault.Kept)})
	var all totals
	all.add(&r)
	var view View
	all.copyInto(&view)
	require.Equal(t, []TopicCounts{{Records: 1, Failed: 1}}, view.Topics)
	require.Equal(t, []Flow{{Path{Rule: "c"}, 1}}, view.Flows)
	require.Len(t, view.Failures, 2)
}

func TestOneOfSeveralProcessorsAnswersForWhatIsOwed(t *testing.T) {
	load := func(p *Processor, id string) {
		set, err := rules.Compile([]byte(`[{"id":"`+id+`"}]`), rules.Env{})
		require.NoError(t, err)
		p.state.Store(&State{Rules: set})
	}
	first, second := &Processor{}, &Processor{}
	load(first, "a")
	load(second, "b")
	ledger := &Ledger{Processors: func() []*Processor { return []*Processor{first, second} }}
	shares := func(owed record.Owed) []record.Owed {
		return []record.Owed{ledger.Share(t.Context(), first, owed), ledger.Share(t.Context(), second, owed)}
	}
	b, gone := record.Owed{Rules: []string{"b"}}, record.Owed{Rules: []string{"gone"}}
	require.Equal(t, []record.Owed{{}, b}, shares(b))
	require.Equal(t, []record.Owed{gone, {}}, shares(gone))
	require.Equal(t, []record.Owed{{}, {Failed: "b"}}, shares(record.Owed{Failed: "b"}))
	require.Equal(t, []record.Owed{{Except: []string{"a"}}, {}}, shares(record.Owed{Except: []string{"a"}, Failed: "b"}))
	load(second, "c")
	require.Equal(t, []record.Owed{{}, b}, shares(b), "it stays with the processor that had the rule")
}
