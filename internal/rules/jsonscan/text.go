package jsonscan

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have a short escape, and the letter of each.
const (
	escapedChars  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

// escape decodes the escape that s starts with. The size is 0 if it is invalid. A lone surrogate is returned unchanged.
func escape(s string) (r rune, size int) {
	if c := at(s, 1); c == '"' {
		return '"', 2
	} else if i := strings.IndexByte(escapeLetters, c); i >= 0 {
		return rune(escapedChars[i]), 2
	}
	r, ok := hexEscape(s)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := hexEscape(s[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func hexEscape(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// AppendUnescaped appends the text of a scanned string, given without its quotes. It is never longer than s.
// Half of a surrogate pair becomes three bytes that are not UTF-8.
func AppendUnescaped(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...)
		}
		r, size := escape(s[i:])
		dst = append(dst, s[:i]...)
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		s = s[i+size:]
	}
}

// AppendQuoted appends text, which must be UTF-8, as a JSON string. It escapes only what JSON requires.
func AppendQuoted(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		i := plainLength(text)
		dst = append(dst, text[:i]...)
		if i == len(text) {
			return append(dst, '"')
		}
		c := text[i]
		if short := strings.IndexByte(escapedChars, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[i+1:]
	}
}

// plainLength counts the leading bytes that need no escape.
func plainLength(text string) (i int) {
	for i+8 <= len(text) && needsEscape(word(text[i:])) == 0 {
		i += 8
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// AppendCompact appends scanned JSON without the white space between its tokens.
func AppendCompact(dst []byte, src string) []byte {
	done := 0
	for i := 0; i < len(src); i++ {
		if c := src[i]; c == '"' {
			for i++; src[i] != '"'; i++ {
				if src[i] == '\\' {
					i++
				}
			}
		} else if c <= ' ' {
			dst, done = append(dst, src[done:i]...), i+1
		}
	}
	return append(dst, src[done:]...)
}
