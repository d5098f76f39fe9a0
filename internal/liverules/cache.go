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
)

// Cache holds one value: the last good snapshot, in the form that encode gives it.
type Cache interface {
	// Load gives nil if there is none.
	Load(ctx context.Context) ([]byte, error)
	Save(ctx context.Context, value []byte) error
}

const (
	// CacheAfter is how long the source has to send a good snapshot before the cached one is used.
	CacheAfter = 10 * time.Second
	// saveAgainAfter keeps an unchanged snapshot from expiring: Benthos's caches default to a life of 5 minutes.
	saveAgainAfter = 4 * time.Minute
	cacheTimeout   = 10 * time.Second
	storedFormat   = 1
)

// header is the first line of a stored value. The snapshot follows it, byte for byte.
type header struct {
	Format  int       `json:"sluice_snapshot"`
	Digest  string    `json:"sha256"`
	SavedAt time.Time `json:"saved_at"`
}

// saved is what the cache is known to hold.
type saved struct {
	digest string
	at     time.Time
}

func encode(data []byte, digest string, now time.Time) []byte {
	line, _ := json.Marshal(header{storedFormat, digest, now.UTC().Truncate(time.Second)})
	return slices.Concat(line, []byte("\n"), data)
}

func decode(stored []byte) (head header, data []byte, err error) {
	line, data, _ := bytes.Cut(stored, []byte("\n"))
	switch {
	case json.Unmarshal(line, &head) != nil || head.Format == 0:
		return head, nil, errors.New("its value is not a snapshot that Sluice saved")
	case head.Format != storedFormat:
		return head, nil, fmt.Errorf("its value has format %d, and this version of Sluice reads format %d", head.Format, storedFormat)
	case head.Digest != digestOf(data):
		return head, nil, errors.New("its value was cut off or edited")
	}
	return head, data, nil
}

// save stores a snapshot that is in force. After a failure, the next delivery tries again.
func (l *loader) save(ctx context.Context, data []byte, digest string) {
	if l.Cache == nil || l.saved.digest == digest && time.Since(l.saved.at) < saveAgainAfter {
		return
	}
	// A stop lets the write finish, or a short run would never fill the cache.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cacheTimeout)
	defer cancel()
	if len(data) >= large {
		debug.FreeOSMemory() // The copy for the cache takes the place of the old table.
	}
	if err := l.Cache.Save(ctx, encode(data, digest, time.Now())); err != nil {
		l.warn("Cannot save %s in the cache: %v", l.name, err)
		return
	}
	l.saved = saved{digest, time.Now()}
}

// fallBack tries the cache until some snapshot is in force. Another replica may fill it meanwhile.
func (l *loader) fallBack(ctx context.Context) {
	for l.currentStatus().Version == "" {
		select {
		case <-ctx.Done():
			return
		case <-time.After(CacheAfter):
		}
		if l.currentStatus().Version != "" {
			return
		}
		if err := l.restore(ctx); err != nil && ctx.Err() == nil {
			l.warn("Cannot take %s from the cache: %v", l.name, err)
		}
	}
}

func (l *loader) restore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	stored, err := l.Cache.Load(ctx)
	if err != nil || stored == nil {
		return cmp.Or(err, errors.New("none has been saved there"))
	}
	head, data, err := decode(stored)
	if err != nil {
		return err
	}
	l.installing.Lock()
	defer l.installing.Unlock()
	if l.currentStatus().Version != "" { // the source came first after all
		return nil
	}
	if err := l.install(data, head.Digest, head.SavedAt, true); err != nil {
		return err
	}
	l.log.Warnf("The source of %s has sent no good snapshot: running on the cached one, saved at %s",
		l.name, head.SavedAt.Format(time.RFC3339))
	return nil
}

func (l *loader) warn(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); l.throttle.Once(line) {
		l.log.Warnf("%s", line)
	}
}
