package jsonscan

import "slices"

// buildBitmap gives one bit for each byte of src. The bit is set for a special byte: a quote, a backslash, a control
// character or a byte that is not ASCII. The scanner can then find the end of most strings without a loop.
func buildBitmap(bitmap []byte, src string) []byte {
	const padding = 16 // nextSpecial reads eight bytes at any offset up to the end
	size := len(src)/8 + padding
	bitmap = slices.Grow(bitmap[:0], size)[:size]
	whole := len(src) &^ 15
	fillBlocks(bitmap, src[:whole])

	var tail [16]byte // zero bytes are special, so the padding stops a scan at the end of src
	copy(tail[:], src[whole:])
	fillBlocks(bitmap[whole/8:], string(tail[:]))
	return bitmap
}

const ones, low, top = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080

// fillWords is the portable version of fillBlocks. It takes eight bytes at a time.
func fillWords(bitmap []byte, src string) {
	for i := range len(src) / 8 {
		w := word(src[i*8:])
		bitmap[i] = byte((needsEscape(w) | w&top) >> 7 * 0x0102040810204080 >> 56) // gathers a bit from each byte
	}
}

// needsEscape sets the top bit of each byte of w that is a quote, a backslash or a control character.
func needsEscape(w uint64) uint64 {
	ascii := w & low // so that no sum carries into the next byte
	plain := ((ascii ^ ones*'"') + low) & ((ascii ^ ones*'\\') + low) & (ascii + ones*(0x80-' '))
	return ^(plain | w) & top
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
