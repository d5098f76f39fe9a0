//go:build real

package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/servers"
)

func TestExactlyOnceHoldsThroughEveryKindOfFault(t *testing.T) {
	t.Parallel()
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

func TestFiveOwnersShareATableAmidKillsAndFreezes(t *testing.T) {
	t.Parallel()
	binary, err := process.Sluice()
	require.NoError(t, err)
	report, err := RunOwners(t.Context(), Options{
		Binary: binary, Seed: rand.Uint64(), Faults: 5, Kinds: []string{"kill", "freeze"}, Rate: 200, Every: 4 * time.Second,
		SharedKafka: harness.Env(t, servers.KafkaVariable), SharedMySQL: harness.Env(t, servers.MySQL.Variable),
		Logs: t.TempDir(), Journal: t.Output(),
	})
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}
