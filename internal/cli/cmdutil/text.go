package cmdutil

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules"
)

// Printable spells out what a terminal would obey or garble. Records and rules are other people's text.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Count gives a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins names with commas, and only counts those after the first so many.
func List(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// RulesError joins the errors of loading rules and tables, with a caret under the place of each bad rule.
func RulesError(errs []error) error {
	for i, err := range errs {
		faults, refused := errors.AsType[rules.Errors](err)
		if !refused {
			continue
		}
		var text strings.Builder
		for _, fault := range faults {
			for line := range strings.SplitSeq(fault.Render()+"\n", "\n") {
				text.WriteString(Printable(line) + "\n")
			}
		}
		errs[i] = fmt.Errorf("%sthe rules are refused: %s", &text, Count(len(faults), "fault"))
	}
	return errors.Join(errs...)
}
