package table

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/sluice/sluice/internal/rules/value"
)

// index finds the rows of a text by their keys, with open addressing. It takes 10 bytes for each key.
type index struct {
	text  string
	slots []slot
	seed  maphash.Seed
	// spilled holds what does not fit a slot, as for a long row or for a key that the row spells in another way.
	// Each entry is the row's start, the row's size and the key's size as varints, and then the key.
	spilled []byte
}

type slot struct {
	start uint32 // of the row in text or, if size is 0, of its entry in spilled
	size  uint16
	keyAt uint8 // from the row's start
	tag   uint8 // of the key's hash, so that a search seldom reads another row; 0 in a free slot
}

func newIndex(text string, keys int) *index {
	return &index{text: text, slots: make([]slot, keys+keys/4+1), seed: maphash.MakeSeed()}
}

// add says whether the key is new. The row must be a part of the text.
func (x *index) add(key, row string) bool {
	s, tag, taken := x.search(key)
	if taken != "" {
		return false
	}
	start, keyAt := offsetOf(row, x.text), offsetOf(key, row)
	if len(row) <= math.MaxUint16 && 0 < keyAt && keyAt <= math.MaxUint8 && int(keyAt) < len(row) && keyIn(row, int(keyAt)) == key {
		*s = slot{uint32(start), uint16(len(row)), uint8(keyAt), tag}
		return true
	}
	*s = slot{start: uint32(len(x.spilled)), tag: tag}
	for _, n := range []int{int(start), len(row), len(key)} {
		x.spilled = binary.AppendUvarint(x.spilled, uint64(n))
	}
	x.spilled = append(x.spilled, key...)
	return true
}

// find gives a key's row, or "".
func (x *index) find(key string) string {
	_, _, row := x.search(key)
	return row
}

// search gives the key's slot and row, or else the free slot where it belongs.
func (x *index) search(key string) (_ *slot, tag uint8, row string) {
	hash := maphash.String(x.seed, key)
	tag = max(uint8(hash), 1)
	for i, _ := bits.Mul64(hash, uint64(len(x.slots))); ; i++ {
		if i == uint64(len(x.slots)) {
			i = 0
		}
		switch s := &x.slots[i]; s.tag {
		case 0:
			return s, tag, ""
		case tag:
			if found, row := x.read(*s); found == key {
				return s, tag, row
			}
		}
	}
}

func (x *index) read(s slot) (key, row string) {
	if s.size > 0 {
		row = x.text[s.start:][:s.size]
		return keyIn(row, int(s.keyAt)), row
	}
	entry := x.spilled[s.start:]
	next := func() uint64 {
		n, width := binary.Uvarint(entry)
		entry = entry[width:]
		return n
	}
	start, size, keySize := next(), next(), next()
	return value.View(entry[:keySize]), x.text[start:][:size]
}

// keyIn gives the number, or the text up to the next quote, that begins at that offset of a row.
func keyIn(row string, at int) string {
	if row[at-1] == '"' {
		key, _, _ := strings.Cut(row[at:], `"`)
		return key
	}
	end := at
	for row[end] > ' ' && row[end] != ',' && row[end] != '}' {
		end++
	}
	return row[at:end]
}

// offsetOf gives where part begins in whole. If it is no part of it, the offset is past the end.
func offsetOf(part, whole string) uintptr {
	return uintptr(unsafe.Pointer(unsafe.StringData(part))) - uintptr(unsafe.Pointer(unsafe.StringData(whole)))
}
