// Package dberr holds the errors that all database clients have in common. It imports no driver and no other
// package of Sluice, so that any client can use it.
package dberr

import (
	"errors"
	"strings"
)

// ErrUnreachable begins the error of a source that cannot connect or log in.
var ErrUnreachable = errors.New("cannot connect to the database")

// Fault is an error that a person has to mend, and how.
type Fault struct {
	Cause, Remedy string
	// Unsafe says that polling would skip rows in silence. It keeps the input from starting.
	Unsafe bool
}

func (f *Fault) Error() string { return f.Cause + ": " + f.Remedy }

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
