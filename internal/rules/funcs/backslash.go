package funcs

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/rules/fault"
)

// MySQL and shells drop a single backslash, so \d{11} arrives as d{11}. That is a valid pattern which finds nothing,
// and a rule that masks with it lets everything through. The checks in this file know such a pattern by its shape.

var (
	// inert is a part whose letters cannot have lost a backslash: a quote, an escape, a named class, flags or a group's name.
	inert = regexp.MustCompile(`(?s)w\{3\}(\\\.|\[\.\])|\\Q.*?(\\E|$)|\\[pPx]\{[^}]*\}|\\[pP]?.|\[:\^?[a-z]+:\]|\(\?(P?<\w+>|[a-zA-Z-]*[:)])`)

	class      = regexp.MustCompile(`\[\^?(\]?[^\]]*)\]([+*{]?)`)
	classRange = regexp.MustCompile(`[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d`)

	// lostEverywhere holds within a class too. In it and in lostOutsideClass, the group that matches is what had the backslash.
	lostEverywhere   = regexp.MustCompile(`([pP])\{[A-Z]\w*\}|(x)\{\d*[a-fA-F][\da-fA-F]*\}`)
	lostOutsideClass = regexp.MustCompile(strings.Join([]string{
		`([dwsDWS])\{\d`,
		`(?:^|[^\pL])([dwsDWS])[+*]`,
		`([dwsDWS])\+(?:$|[^\pL])`, // but not within a word, as in pas+word
		`(s)\*[=:]`,
		`[})](s)\?[(\x00]`,
		`(?:^|[^\pL])(d)(?:dd+|d[^\pL]dd+)(?:$|[^\pL])`,
		`^\(?([dwsDWS])\)?$`,
		`^\^([+*])`,
	}, "|"))
)

// checkBackslashes refuses a pattern that would make far more sense with a backslash that it lacks.
func checkBackslashes(pattern string) error {
	lost := lostEscape(inert.ReplaceAllString(pattern, "\x00"))
	if lost == "" {
		return nil
	}
	return fault.New(fault.Argument, `the pattern seems to have lost a backslash: it has %s where \%[1]s would fit`, lost).
		Hinted(`MySQL drops a single one, so type \\%s in an INSERT; if the letter itself is meant, write (?:%[1]s)`, lost)
}

func lostEscape(pattern string) string {
	for _, found := range class.FindAllStringSubmatch(pattern, -1) {
		if lost := lostInClass(found[1], found[2] != ""); lost != "" {
			return lost
		}
	}
	found := lostEverywhere.FindStringSubmatch(pattern)
	if found == nil {
		found = lostOutsideClass.FindStringSubmatch(class.ReplaceAllString(pattern, "\x00"))
	}
	if found == nil {
		return ""
	}
	return strings.Join(found[1:], "")
}

// lostInClass finds [w.]+ and [dXx], but not a choice of letters such as [smhd] or [Ss].
func lostInClass(members string, repeated bool) string {
	rest := classRange.ReplaceAllString(members, "\x00")
	at := strings.IndexAny(rest, "dwsDWS")
	isOtherLetter := func(r rune) bool { return unicode.IsLetter(r) && !strings.ContainsRune("dwsDWSxX", r) }
	if at < 0 || strings.ContainsFunc(rest, isOtherLetter) || !repeated && strings.Trim(rest, "dwsDWS") == "" {
		return ""
	}
	return rest[at : at+1]
}
