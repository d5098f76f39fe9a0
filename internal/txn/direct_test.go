package txn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

func TestARejectedRecordFailsNoOtherWithItsValue(t *testing.T) {
	alike := func() *record.Entry { return &record.Entry{Key: []byte("key"), Value: []byte("value")} }
	rejected, sameCall, laterCall := alike(), alike(), alike()
	sink := &fakeSink{rejects: func(r Result) bool { return r.Original == rejected && !r.DeadLetter }}
	d := NewDirect(sink, noLog, nil)
	defer d.Close()

	require.NoError(t, d.Write(t.Context(), copiesOf(rejected, sameCall)))
	require.NoError(t, d.Write(t.Context(), copiesOf(laterCall)))

	committed := sink.state().committed
	require.Len(t, committed, 3)
	for i, original := range []*record.Entry{rejected, sameCall, laterCall} {
		require.Same(t, original, committed[i].Original)
		require.Equal(t, original == rejected, committed[i].DeadLetter, "result %d", i)
	}
}
