package liverules

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source delivers snapshots.
type Source interface {
	// Next waits for a snapshot. It gives io.EOF once the source has ended; any other error refuses one snapshot.
	Next(ctx context.Context) ([]byte, error)
	// Close may be called while Next waits.
	Close(ctx context.Context) error
}

// Polled is a Source that may be one of Sluice's own polls.
type Polled interface {
	// Poll gives nil if it is none.
	Poll() Poll
}

// Poll is the poll behind a source.
type Poll interface {
	// PollNow has the next poll begin as soon as the current one has ended.
	PollNow()
	// Began says when the latest poll began. The next begins only once Source.Next is called again.
	Began() time.Time
	// Failing says whether the latest poll that ended has failed.
	Failing() bool
}

// pollOf gives nil for a source that is no poll of Sluice's.
func pollOf(source Source) Poll {
	if polled, may := source.(Polled); may {
		return polled.Poll()
	}
	return nil
}

// Status is which snapshot of a document is in force, and what has been refused since.
type Status struct {
	Name      string    // "rules" or "table users"
	Version   string    // empty until a snapshot is in force
	Rows      int       // the rules or table rows in it
	Since     time.Time // when it came into force
	Confirmed time.Time // when the source last sent it
	Cached    bool      // it came from the cache or the history, and the source has not yet confirmed it
	Final     bool      // the source has ended, so no other will come
	Refusal   error     // why the source's latest snapshot, or a part of it, is not in force
	RefusedAt time.Time // when that snapshot first came
	Held      int       // how many changes the Refusal holds, which may yet come into force
}

// Age is how long the source has not confirmed the snapshot in force. One that can never change does not age.
func (s Status) Age() time.Duration {
	if s.Version == "" || s.Final && !s.Cached {
		return 0
	}
	return time.Since(s.Confirmed)
}

// versionDigits is how many hex digits of a hash the float of a metric holds exactly.
const versionDigits = 12

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// errNotWhole reads the same for every line or row of a source that is split, so that it is logged once.
var errNotWhole = errors.New("not a whole JSON array: it does not start with [ and end with ]; " +
	"to send it in one message, a `file` source needs `scanner: {to_the_end: {}}`, and a poll needs `snapshot: true`")

// asUTF8 gives a snapshot as UTF-8, whichever byte order mark an editor saved it with. It catches the usual mistake
// in a source's config before a parser reports it as a syntax error.
func asUTF8(data []byte) (_ []byte, err error) {
	if len(data) > 0 && data[0] >= utf8.RuneSelf { // Otherwise there is no byte order mark, and no need to copy a large table
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, err
		}
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) || !bytes.HasSuffix(bytes.TrimSpace(data), []byte("]")) {
		return nil, errNotWhole
	}
	return data, nil
}
