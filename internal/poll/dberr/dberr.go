// Package dberr holds the errors that all database clients have in common. It imports no driver and no other
// package of Sluice, so that any client can use it.
package dberr

import (
	"errors"
	"strings"
)

// ErrUnreachable is wrapped by the error of a client that cannot connect or log in.
var ErrUnreachable = errors.New("cannot connect to the database")

// Fault is an error that a person has to fix. Remedy tells them how.
type Fault struct {
	Cause, Remedy string
	// Unsafe says that polling could skip rows unnoticed. It keeps the input from starting.
	Unsafe bool
}

func (f *Fault) Error() string { return f.Cause + ": " + f.Remedy }

// BadAddress is the error for a field that holds a password and does not parse. It replaces the parser's own
// error, which may quote the password.
func BadAddress(field, example string) error {
	return &Fault{
		Cause:  field + " cannot be read, and is not shown since it may hold a password",
		Remedy: "write it as " + example,
	}
}

// SpillsPassword says whether a URL has a password with an unescaped @, /, ? or # in it. A parser reads the rest of
// such a password as the host or the database name, which then appears in error messages.
func SpillsPassword(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	last := strings.LastIndexByte(rest, '@')
	return isURL && last >= 0 && strings.Contains(rest[:last], ":") && strings.ContainsAny(rest[:last], "@/?#")
}

// EscapeHint is added to the example of a URL that is passed to BadAddress.
const EscapeHint = ", with any of @ / ? # % in the password percent-encoded"
