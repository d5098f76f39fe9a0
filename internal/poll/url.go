package poll

import "strings"

// BadAddress is the error for a field that holds a password and does not parse. It stands in for the parser's own
// error, which may quote the password.
func BadAddress(field, example string) error {
	return &Fault{
		Cause:  field + " cannot be read, and is not shown since it may hold a password",
		Remedy: "write it as " + example,
	}
}

// SpillsPassword says whether a URL has a password with a bare @, /, ? or # in it. A parser takes the rest of such a
// password for the host or the database, which errors do show.
func SpillsPassword(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	last := strings.LastIndexByte(rest, '@')
	return isURL && last >= 0 && strings.Contains(rest[:last], ":") && strings.ContainsAny(rest[:last], "@/?#")
}

// EscapeHint ends the example of a URL.
const EscapeHint = ", with any of @ / ? # % in the password percent-encoded"
