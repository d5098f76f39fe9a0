//go:build real

package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/process"
)

func TestExactlyOnceHoldsThroughEveryKindOfFault(t *testing.T) {
	binary, err := process.Sluice()
	require.NoError(t, err)
	report, err := Run(t.Context(), Options{
		Binary: binary, Seed: rand.Uint64(), Faults: len(kinds), Records: 50_000, Rate: 1000, Every: time.Second,
		Logs: t.TempDir(), Journal: t.Output(),
	})
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}
