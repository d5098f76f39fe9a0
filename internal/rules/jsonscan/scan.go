package jsonscan

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// topLevel is passed to members in place of a closing bracket, to scan a single value.
const topLevel = 0

// members scans from the first member of a list or object to just past its closing bracket. This is the hottest loop
// of the process, so it handles plain strings itself and calls out only for the rest.
func (t *Tape) members(i int, closer byte, depth int) int {
	src, bitmap := t.src, t.bitmap
	for {
		var key, keyEnd int
		if closer == '}' {
			if at(src, i) != '"' {
				if i = t.skipSpace(i); at(src, i) != '"' {
					return t.expected(i, "a key in double quotes")
				}
			}
			key = i + 1
			if keyEnd = nextSpecial(bitmap, key); at(src, keyEnd) != '"' {
				if keyEnd = t.restOfKey(keyEnd); keyEnd < 0 {
					return -1
				}
			}
			if i = keyEnd + 1; at(src, i) != ':' {
				if i = t.skipSpace(i); at(src, i) != ':' {
					return t.expected(i, "a colon")
				}
			}
			i++
		}

		c := at(src, i)
		if c <= ' ' {
			i = t.skipSpace(i)
			c = at(src, i)
		}
		start, count := i, 0
		var spelling Flags
		switch {
		case c == '"':
			if i = nextSpecial(bitmap, i+1); at(src, i) != '"' {
				if i, spelling = t.restOfString(i); i < 0 {
					return -1
				}
			}
			i++
		case c-'0' <= 9 || c == '-':
			i = t.number(i)
		case c == '{' || c == '[':
			i, count, spelling = t.container(i, c+2, depth+1) // in ASCII, a closing bracket is its opening bracket plus 2
		default:
			i = t.word(i)
		}
		if i < 0 {
			return -1
		}
		if len(t.open)+len(t.Nodes) < t.maxNodes || depth == t.listedDepth {
			t.open = append(t.open, Node{})
			node := &t.open[len(t.open)-1] // filled in place: copying a node right after its small fields were written stalls the CPU
			node.Key, node.KeyEnd, node.Start, node.End = uint32(key), uint32(keyEnd), uint32(start), uint32(i)
			node.First, node.Count = uint32(len(t.Nodes)-count), uint32(count)
			node.Flags, node.KeyPrint = spelling, Fingerprint(src[key:keyEnd])
		} else {
			t.unlisted++
		}

		if closer == topLevel {
			return i
		}
		if c = at(src, i); c <= ' ' {
			i = t.skipSpace(i)
			c = at(src, i)
		}
		i++
		if c == closer {
			return i
		}
		if c != ',' {
			return t.expected(i-1, "a comma or "+string(rune(closer)))
		}
	}
}

func (t *Tape) container(i int, closer byte, depth int) (end, count int, flags Flags) {
	if depth > MaxDepth {
		t.err = &SyntaxError{Offset: i, Problem: fmt.Sprintf("nested more than %d deep", MaxDepth), TooDeep: true}
		return -1, 0, 0
	}
	outer, spaces, escapedKeys, unlisted := len(t.open), t.spaces, t.escapedKeys, t.unlisted
	i++
	if at(t.src, i) <= ' ' {
		i = t.skipSpace(i)
	}
	if at(t.src, i) == closer {
		end = i + 1
	} else if end = t.members(i, closer, depth); end < 0 {
		return -1, 0, 0
	}
	if t.spaces != spaces {
		flags |= Spaced
	}
	if t.escapedKeys != escapedKeys {
		flags |= EscapedKeys
	}
	count = len(t.open) - outer
	t.Nodes, t.open = append(t.Nodes, t.open[outer:]...), t.open[:outer]
	if t.unlisted != unlisted {
		flags |= Unlisted
		count += t.unlisted - unlisted
		t.unlisted = unlisted
	}
	return end, count, flags
}

// restOfString continues from a special byte inside a string, and gives the offset of the closing quote.
func (t *Tape) restOfString(i int) (int, Flags) {
	var flags Flags
	for {
		switch c := at(t.src, i); {
		case c == '"':
			return i, flags
		case c == '\\':
			r, size := escape(t.src[i:])
			if size == 0 {
				return t.fail(i, "a bad escape"), 0
			}
			flags |= Escaped
			if utf16.IsSurrogate(r) {
				flags |= Unpaired
			}
			i += size
		case c >= utf8.RuneSelf:
			for at(t.src, i) >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(t.src[i:])
				if size == 1 {
					return t.fail(i, "bytes that are not UTF-8"), 0
				}
				i += size
			}
		case c < ' ':
			return t.expected(i, "a closing quote, not a control character"), 0
		}
		i = nextSpecial(t.bitmap, i)
	}
}

func (t *Tape) restOfKey(i int) int {
	end, flags := t.restOfString(i)
	if flags&Unpaired != 0 {
		return t.fail(i, "half of a character in a key")
	}
	if flags&Escaped != 0 {
		t.escapedKeys++
	}
	return end
}

func (t *Tape) number(i int) int {
	end := numberEnd(t.src, i)
	if end < 0 {
		return t.expected(-end, "a digit")
	}
	return end
}

// IsNumber says whether text is a number as JSON spells them.
func IsNumber(text string) bool { return text != "" && numberEnd(text, 0) == len(text) }

// numberEnd gives the end of the number at i. If a digit is missing, it gives that offset as a negative number.
func numberEnd(src string, i int) int {
	if src[i] == '-' {
		i++
	}
	end := i + 1
	if at(src, i) != '0' {
		if end = digitsEnd(src, i); end == i {
			return -i
		}
	}
	if at(src, end) == '.' {
		i = end + 1
		if end = digitsEnd(src, i); end == i {
			return -i
		}
	}
	if at(src, end)|0x20 == 'e' {
		if i = end + 1; at(src, i) == '+' || at(src, i) == '-' {
			i++
		}
		if end = digitsEnd(src, i); end == i {
			return -i
		}
	}
	return end
}

// digitsEnd tests eight bytes at a time, because the CPU mispredicts the end of a loop over single digits.
func digitsEnd(src string, i int) int {
	for ; i+8 <= len(src); i += 8 {
		w := word(src[i:]) ^ ones*'0'
		if others := (w&low + ones*(0x80-10) | w) & top; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for uint(i) < uint(len(src)) && src[i]-'0' <= 9 {
		i++
	}
	return i
}

func (t *Tape) word(i int) int {
	switch rest := t.src[i:]; {
	case strings.HasPrefix(rest, "true"), strings.HasPrefix(rest, "null"):
		return i + 4
	case strings.HasPrefix(rest, "false"):
		return i + 5
	}
	return t.expected(i, "a value")
}

func (t *Tape) skipSpace(i int) int {
	start := i
	for isSpace(at(t.src, i)) {
		i++
	}
	if i > start {
		t.spaces++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// at gives the byte at i, or 0 past the end. No token holds a 0, so callers need no bounds check.
func at(src string, i int) byte {
	if uint(i) < uint(len(src)) {
		return src[i]
	}
	return 0
}

// nextSpecial gives the offset of the first special byte from i on, or i+56 if that comes sooner.
func nextSpecial(bitmap []byte, i int) int {
	return i + bits.TrailingZeros64(binary.LittleEndian.Uint64(bitmap[i>>3:i>>3+8])>>(i&7)|1<<56)
}
