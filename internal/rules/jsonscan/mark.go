package jsonscan

import "slices"

// mark gives a bit for each byte of src, set where a string cannot simply go on: at a quote, a backslash, a control
// character or a byte past ASCII. With it the scanner finds the end of most strings in a few instructions, with no loop.
func mark(marks []byte, src string) []byte {
	const padding = 16 // nextMark reads eight bytes at any offset up to the end
	size := len(src)/8 + padding
	marks = slices.Grow(marks[:0], size)[:size]
	whole := len(src) &^ 15
	markBlocks(marks, src[:whole])

	var tail [16]byte // its zeros are marks, so a scan stops at the end
	copy(tail[:], src[whole:])
	markBlocks(marks[whole/8:], string(tail[:]))
	return marks
}

const ones, low, top = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080

// markWords is markBlocks for any CPU, eight bytes at a time.
func markWords(marks []byte, src string) {
	for i := range len(src) / 8 {
		w := word(src[i*8:])
		marks[i] = byte((special(w) | w&top) >> 7 * 0x0102040810204080 >> 56) // gathers a bit from each byte
	}
}

// special sets the top bit of each byte of w that is a quote, a backslash or a control character.
func special(w uint64) uint64 {
	ascii := w & low // so that no sum carries into the next byte
	plain := ((ascii ^ ones*'"') + low) & ((ascii ^ ones*'\\') + low) & (ascii + ones*(0x80-' '))
	return ^(plain | w) & top
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
