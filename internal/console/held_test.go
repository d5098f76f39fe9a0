package console

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/tests/fakes"
)

func TestAHeldChangeIsToldFromARefusedSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := make(fakes.Source)
		f := withConfig(t, liverules.Config{Rules: liverules.Document{Open: func() (liverules.Source, error) { return source, nil }}})
		after := func(rows string) snapshot {
			source <- rows
			synctest.Wait()
			return f.state().Processors[0].Snapshots[0]
		}

		shown := after(`[{"id": "a", "filter": "1 >> 2"}]`)
		assert.NotNil(t, shown.Refusal, "with no rule in force, nothing takes effect meanwhile")
		assert.Zero(t, shown.Held)

		after(`[{"id": "a"}, {"id": "old"}]`)
		after(`[{"id": "a", "filter": "1 >> 2"}, {"id": "old"}]`)
		shown = after(`[{"id": "a", "filter": "1 >> 2"}, {"id": "new", "filter": "1 >> 2"}]`)
		assert.Nil(t, shown.Refusal)
		require.Len(t, shown.Changes, 2)
		assert.Equal(t, []string{"new", "old"}, shown.Changes[0].Rules.IDs)
		assert.Equal(t, []string{"old"}, shown.Changes[0].Withdrawn.IDs)
		assert.Equal(t, "new", shown.Changes[0].Refusal.Faults[0].Rule)
		assert.Equal(t, []string{"a"}, shown.Changes[1].Rules.IDs)

		shown = after(`[{"id"`)
		assert.NotNil(t, shown.Refusal)
		assert.Equal(t, 2, shown.Held)

		shown = after(`[{"id": "a"}, {"id": "new"}]`)
		assert.Nil(t, shown.Refusal)
		assert.Empty(t, shown.Changes)
	})
}
