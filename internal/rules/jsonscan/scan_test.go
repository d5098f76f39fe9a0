package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestErrorsNameTheProblemAndItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		``:                       "no text at byte 0",
		` `:                      "cut off at byte 1",
		`{"a":1`:                 "cut off at byte 6",
		`{"a":"x`:                "cut off at byte 7",
		`{"a":1,}`:               "expected a key in double quotes at byte 7",
		`{"a" 1}`:                "expected a colon at byte 5",
		`[1,]`:                   "expected a value at byte 3",
		`[1}`:                    "expected a comma or ] at byte 2",
		`[01]`:                   "expected a comma or ] at byte 2",
		`[1.]`:                   "expected a digit at byte 3",
		`[-]`:                    "expected a digit at byte 2",
		`"\x"`:                   "a bad escape at byte 1",
		`"\u12g4"`:               "a bad escape at byte 1",
		"\"a\nb\"":               "expected a closing quote, not a control character at byte 2",
		"\"\xe4\xb8\"":           "bytes that are not UTF-8 at byte 1",
		"\xff\xfe{\x00}\x00":     "UTF-16 where UTF-8 is wanted at byte 0",
		`{"\ud83d":1}`:           "half of a character in a key at byte 2",
		"1\x00":                  "more text after the value at byte 1",
		strings.Repeat("[", 1e6): "nested more than 512 deep at byte 512",
	} {
		_, err := new(Tape).Scan(text)
		if assert.NotNil(t, err, "%.20q", text) {
			assert.Equal(t, want, err.Error(), "%.20q", text)
		}
	}
}

func TestTheBitmapIsTheSameOnEveryCPU(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 1<<14)
	for i := range text {
		text[i] = byte(r.IntN(256))
	}
	want := make([]byte, len(text)/8)
	for i, c := range text {
		if c == '"' || c == '\\' || c < ' ' || c >= utf8.RuneSelf {
			want[i/8] |= 1 << (i % 8)
		}
	}
	for _, fill := range []func([]byte, string){fillBlocks, fillWords} {
		got := make([]byte, len(want))
		fill(got, string(text))
		assert.Equal(t, want, got)
	}
}

var seeds = []string{
	`{"a":1,"b":[true,false,null,{"c":-0.5e+3}],"a":"x"}`, "\ufeff [ 1 ,\r\n\t{ } , [ ] ] ", `{"\u0061\n":"\ud83d\ude00 \ud83d \"\\\/上海"}`,
	`"` + strings.Repeat("long text ", 20) + `\""`, `18446744073709551616.000`, `[[[[[]]]],{"":{"":0}}]`,
}

// The seeds at every alignment, cut at every length and with bytes changed: what the fuzzer does, in every run.
func TestAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	const alphabet = "\"\\{}[]:, \n\x00u0e-.tdf\xe4"
	var tape Tape
	for _, seed := range seeds {
		for i := range len(seed) + 1 {
			compareWithStandard(t, &tape, strings.Repeat(" ", i)+seed)
			compareWithStandard(t, &tape, seed[:i])
			for range 20 {
				compareWithStandard(t, &tape, seed[:i]+string(alphabet[r.IntN(len(alphabet))])+seed[min(i+r.IntN(2), len(seed)):])
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	var tape Tape
	f.Fuzz(func(t *testing.T, text string) { compareWithStandard(t, &tape, text) })
}

func compareWithStandard(t *testing.T, tape *Tape, text string) {
	plain := []byte(strings.TrimPrefix(text, "\ufeff"))
	elements := 0
	listErr := tape.EachElement(text, func(int) error { elements++; return nil })
	tape.Reset()
	root, err := tape.Scan(text)
	if err != nil && (err.TooDeep || strings.HasPrefix(err.Problem, "half of")) { // limits of our own
		return
	}
	if valid := json.Valid(plain) && utf8.Valid(plain); valid != (err == nil) {
		t.Fatalf("%q: valid is %t, but Scan gives %v", text, valid, err)
	}
	if err != nil {
		require.Error(t, listErr, "%q", text)
		return
	}
	var want any
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&want))
	require.Equal(t, want, decode(t, tape, text, uint32(root)), "%q", text)
	list, isList := want.([]any)
	require.Equal(t, isList, listErr == nil, "%q", text)
	require.Len(t, list, elements, "%q", text)
}

func decode(t *testing.T, tape *Tape, src string, at uint32) any {
	n := tape.Nodes[at]
	raw := src[n.Start:n.End]
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, []byte(raw)))
	require.Equal(t, compact.String(), string(AppendCompact(nil, raw)))
	require.Equal(t, compact.Len() < len(raw), n.Flags&Spaced != 0)
	switch raw[0] {
	case '"':
		text := string(AppendUnescaped(nil, raw[1:len(raw)-1]))
		require.Equal(t, strings.Contains(raw, `\`), n.Flags&Escaped != 0)
		require.Equal(t, !utf8.ValidString(text), n.Flags&Unpaired != 0)
		if n.Flags&Unpaired == 0 {
			raw = string(AppendQuoted(nil, text))
		}
		require.NoError(t, json.Unmarshal([]byte(raw), &text))
		return text
	case '[', '{':
		list, object := []any{}, map[string]any{}
		for i := n.First; i < n.First+n.Count; i++ {
			member, key := decode(t, tape, src, i), src[tape.Nodes[i].Key:tape.Nodes[i].KeyEnd]
			require.Equal(t, Fingerprint(key), tape.Nodes[i].KeyPrint)
			if n.Flags&EscapedKeys != 0 {
				key = string(AppendUnescaped(nil, key))
			}
			list, object[key] = append(list, member), member
		}
		if raw[0] == '[' {
			return list
		}
		return object
	case 'n':
		return nil
	case 't', 'f':
		return raw == "true"
	}
	require.True(t, IsNumber(raw))
	return json.Number(raw)
}
