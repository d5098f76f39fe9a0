package faults

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachSabotageStillFitsTheCode(t *testing.T) {
	for name, sabotage := range Sabotages {
		_, _, err := sabotage.apply()
		assert.NoError(t, err, name)
		assert.Subset(t, Kinds(), sabotage.Kinds, name)
	}
}

func TestASeedFixesTheFaultsAndTheFirstOnesCoverEveryKind(t *testing.T) {
	deal := func(seed uint64) (names []string) {
		deck, err := shuffle(rand.New(rand.NewPCG(seed, 0)), nil, 100)
		require.NoError(t, err)
		for _, k := range deck {
			names = append(names, k.name)
		}
		return names
	}
	assert.Equal(t, deal(1), deal(1))
	assert.NotEqual(t, deal(1), deal(2))
	assert.ElementsMatch(t, Kinds(), deal(3)[:len(kinds)])
}
