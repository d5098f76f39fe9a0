package liverules

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/liverules/history"
)

// Cache holds one value: the last good snapshot, after a header.
type Cache interface {
	// Load gives nil if there is none.
	Load(ctx context.Context) ([]byte, error)
	Save(ctx context.Context, value []byte) error
}

const (
	// saveAgainAfter keeps an unchanged snapshot from expiring: Benthos's caches default to a life of 5 minutes.
	saveAgainAfter = 4 * time.Minute
	cacheTimeout   = 10 * time.Second

	plainFormat = 1
	heldFormat  = 2 // has held changes, which a release that ignored them would undo
)

// header is the first line of a stored value. The snapshot follows it, byte for byte.
type header struct {
	Format  int       `json:"sluice_snapshot"`
	Digest  string    `json:"sha256"`
	SavedAt time.Time `json:"saved_at"`

	Rows int              `json:"rows,omitempty"` // of a table; the first release left it out
	Held []history.Change `json:"held,omitempty"` // beside the rules in force
}

// saved is what the cache is known to hold.
type saved struct {
	header string // as save was given it
	at     time.Time
}

func decode(stored []byte) (head header, data []byte, err error) {
	line, data, _ := bytes.Cut(stored, []byte("\n"))
	switch {
	case json.Unmarshal(line, &head) != nil || head.Format == 0:
		return head, nil, errors.New("its value is not a snapshot that Sluice saved")
	case head.Format > heldFormat:
		return head, nil, fmt.Errorf("its value has format %d, and this version of Sluice reads formats up to %d", head.Format, heldFormat)
	case head.Digest != digestOf(data):
		return head, nil, errors.New("its value was cut off or edited")
	}
	return head, data, nil
}

// save stores a snapshot that is in force, as of now unless the header has a time. After a failure, the next delivery tries again.
func (d *document) save(ctx context.Context, head header, data []byte) {
	head.Format = plainFormat
	if len(head.Held) > 0 {
		head.Format = heldFormat
	}
	given, _ := json.Marshal(head) // It holds only texts, numbers and a time.
	if d.Cache == nil || d.saved.header == string(given) && time.Since(d.saved.at) < saveAgainAfter {
		return
	}
	// A stop lets the write finish, or a short run would never fill the cache.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cacheTimeout)
	defer cancel()
	if len(data) >= large {
		debug.FreeOSMemory() // The copy for the cache takes the place of the old table.
	}
	head.SavedAt = cmp.Or(head.SavedAt, time.Now()).UTC().Truncate(time.Second)
	line, _ := json.Marshal(head)
	if err := d.Cache.Save(ctx, slices.Concat(line, []byte("\n"), data)); err != nil {
		d.warn("Cannot save %s in the cache: %v", d.name, err)
		return
	}
	d.saved = saved{string(given), time.Now()}
}

func (d *document) loadCached(ctx context.Context) (header, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	stored, err := d.Cache.Load(ctx)
	if err != nil || stored == nil {
		return header{}, nil, cmp.Or(err, errors.New("none has been saved there"))
	}
	return decode(stored)
}

// runsOnRemembered notes that what is in force has not come from the source.
func (d *document) runsOnRemembered(which string, at time.Time) {
	d.update(func(s *Status) { s.Cached, s.Confirmed = true, at })
	d.report()
	d.log.Warnf("The source of %s has sent no good snapshot: running on %s at %s", d.name, which, at.Format(time.RFC3339))
}
