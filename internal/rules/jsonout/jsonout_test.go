package jsonout_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules/jsonout"
)

func TestTextReadsBackOrIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", `"`, `\`, "\n", "\x00", "\x1f", "\x7f", "é", "上", "😀", "\u2028", "\xc3", "\xa9"}
	for range 20_000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		written, err := jsonout.Text([]byte(" "), text)
		if !utf8.ValidString(text) {
			require.ErrorIs(t, err, jsonout.ErrNotUTF8, "%q", text)
			continue
		}
		var read string
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(written, &read))
		require.Equal(t, text, read)
	}
}

func TestFloatsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		for bits, f := range map[int]float64{32: float64(math.Float32frombits(random.Uint32())), 64: math.Float64frombits(random.Uint64())} {
			written := jsonout.Float(nil, f, bits)
			require.True(t, json.Valid(written), "%s", written)
			if read, err := strconv.ParseFloat(string(written), bits); !math.IsNaN(f) {
				require.NoError(t, err)
				require.Equal(t, f, read)
			}
		}
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	for digits, want := range map[string]string{"1.50": "1.50", "0001.50": "1.50", "000": "0", "00.5": "0.5", "-0.0": "-0.0", "NaN": `"NaN"`, "-Infinity": `"-Infinity"`} {
		written, err := jsonout.Number(nil, digits)
		require.NoError(t, err)
		assert.Equal(t, want, string(written))
	}
}
