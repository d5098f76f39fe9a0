package fault

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// LineColumn gives the position as a line and a character in it, both from 1.
func (e *Error) LineColumn() (line, column int) {
	text := []rune(e.Text)
	line, column = 1, 1
	for _, r := range text[:min(max(e.Position-1, 0), len(text))] {
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
	}
	return line, column
}

// Caret gives two lines: the rule's text around the position, and a caret under it. With no position it is empty.
func (e *Error) Caret() string {
	if e.Position == 0 || e.Text == "" {
		return ""
	}
	const reach = 60
	line, column := e.LineColumn()
	text := []rune(strings.Map(printable, strings.Split(e.Text, "\n")[line-1]))
	before, after := string(text[max(column-1-reach, 0):column-1]), string(text[column-1:min(column-1+reach, len(text))])
	if column-1 > reach {
		before = "..." + before
	}
	if column-1+reach < len(text) {
		after += "..."
	}
	return strings.TrimRight(before+after, " ") + "\n" + strings.Repeat(" ", cells(before)) + "^"
}

// Render gives the error for a person at a terminal: place and cause, the caret, then the hint. It shows Detail.
func (e *Error) Render() string {
	text := e.location() + cmp.Or(e.Detail, e.Cause)
	if caret := e.Caret(); caret != "" {
		text += "\n    " + strings.ReplaceAll(caret, "\n", "\n    ")
	}
	if e.Hint != "" {
		text += "\n  hint: " + e.Hint
	}
	return text
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// cells is how wide a terminal draws text.
func cells(text string) (n int) {
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		}
		n++
	}
	return n
}
