package poll

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASnapshotIsWholeHoweverMuchOfThePreviousOneItRepeats(t *testing.T) {
	previous := bytes.Repeat([]byte("0123456789"), pieceBytes/4)
	untouched := slices.Clone(previous)
	for name, c := range map[string]struct {
		text   []byte
		shared bool
	}{
		"the same":       {untouched, true},
		"a prefix":       {untouched[:1000], true},
		"longer":         {slices.Concat(previous, []byte("more")), false},
		"changed first":  {slices.Concat([]byte("x"), previous), false},
		"changed midway": {slices.Concat(previous[:pieceBytes+5], []byte("x"), previous), false},
	} {
		for _, rowBytes := range []int{70, 2 * pieceBytes} {
			s := snapshotText{previous: previous}
			for row := range slices.Chunk(c.text, rowBytes) {
				s.add(row)
			}
			whole := s.whole()
			assert.True(t, bytes.Equal(c.text, whole), name)
			assert.Equal(t, c.shared, &whole[0] == &previous[0], name)
			assert.True(t, bytes.Equal(untouched, previous), name)
		}
	}
}
