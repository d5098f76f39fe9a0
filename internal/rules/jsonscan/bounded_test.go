package jsonscan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFullTapeListsMembersOnlyWhenAsked(t *testing.T) {
	filler := "[" + strings.Repeat("0,", 4*boundedNodes) + "0]"
	for _, seed := range seeds {
		text := `{"before":` + strings.TrimPrefix(seed, "\ufeff") + `, "filler":` + filler + `,"after":` + strings.TrimPrefix(seed, "\ufeff") + `}`
		var whole Tape
		wholeRoot, err := whole.Scan(text)
		require.Nil(t, err)
		bounded := Tape{Bounded: true}
		root, err := bounded.Scan(text)
		require.Nil(t, err)
		require.LessOrEqual(t, len(bounded.Nodes), boundedNodes+1)

		var compare func(want Node, node uint32)
		compare = func(want Node, node uint32) {
			if bounded.Nodes[node].Flags&Unlisted != 0 {
				bounded.List(text, node)
			}
			got := bounded.Nodes[node]
			if text[got.Key:got.KeyEnd] != text[want.Key:want.KeyEnd] || got.Start != want.Start || got.End != want.End ||
				got.Count != want.Count || got.Flags != want.Flags || got.KeyPrint != want.KeyPrint {
				t.Fatalf("%s: got %+v, want %+v", seed, got, want)
			}
			for i := range want.Count {
				compare(whole.Nodes[want.First+i], got.First+i)
			}
		}
		compare(whole.Nodes[wholeRoot], uint32(root))
	}
}

func TestAFullTapeStillFindsEveryError(t *testing.T) {
	text := "[" + strings.Repeat("0,", 2*boundedNodes) + `{"a":01}]`
	_, err := (&Tape{Bounded: true}).Scan(text)
	require.NotNil(t, err)
	assert.Equal(t, len(text)-3, err.Offset)
}

func TestElementsAreTheSameWhereverTheWindowEnds(t *testing.T) {
	const tail = `12.5e+10, true,{"\ud83d\ude00":"上\ud83d\ude00"} ,[null, -1],"x"`
	for shift := range len(tail) + 4 {
		for _, end := range []string{"]", `,"` + strings.Repeat("b", 3*windowSize) + `"]`, `,tru]` + strings.Repeat(" ", 50)} {
			text := `["` + strings.Repeat("a", windowSize-shift) + `",` + tail + end
			var tape Tape
			var got []json.RawMessage
			err := tape.EachElement(text, func(node int) error {
				got = append(got, json.RawMessage(text[tape.Nodes[node].Start:tape.Nodes[node].End]))
				return nil
			})
			if _, wantErr := new(Tape).Scan(text); wantErr != nil {
				require.Equal(t, wantErr, err, shift)
				continue
			}
			var want []json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(text), &want))
			require.NoError(t, err, shift)
			require.Equal(t, want, got, shift)
		}
	}
}
