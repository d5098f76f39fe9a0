package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Cache holds one value: the last good snapshot, in the form that encode gives it.
type Cache interface {
	Get(ctx context.Context) ([]byte, error)
	Set(ctx context.Context, value []byte) error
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
func (l *Loader) save(ctx context.Context, data []byte, digest string) {
	if l.Cache == nil || l.saved.digest == digest && time.Since(l.saved.at) < saveAgainAfter {
		return
	}
	// A stop lets the write finish, or a short run would never fill the cache.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cacheTimeout)
	defer cancel()
	if err := l.Cache.Set(ctx, encode(data, digest, time.Now())); err != nil {
		l.warn("Cannot save %s in the cache: %v", l.Name, err)
		return
	}
	l.saved = saved{digest, time.Now()}
}

// fallBack tries the cache until some snapshot is in force. Another replica may fill it meanwhile.
func (l *Loader) fallBack(ctx context.Context) {
	for l.Status().Version == "" {
		select {
		case <-ctx.Done():
			return
		case <-time.After(CacheAfter):
		}
		if l.Status().Version != "" {
			return
		}
		if err := l.restore(ctx); err != nil && ctx.Err() == nil {
			l.warn("Cannot take %s from the cache: %v", l.Name, err)
		}
	}
}

func (l *Loader) restore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	stored, err := l.Cache.Get(ctx)
	if err != nil {
		return err
	}
	head, data, err := decode(stored)
	if err != nil {
		return err
	}
	l.installing.Lock()
	defer l.installing.Unlock()
	if l.Status().Version != "" { // the source came first after all
		return nil
	}
	if err := l.install(data, head.Digest, head.SavedAt, true); err != nil {
		return err
	}
	l.Log.Warnf("The source of %s has sent no good snapshot: running on the cached one, saved at %s",
		l.Name, head.SavedAt.Format(time.RFC3339))
	return nil
}

func (l *Loader) warn(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); l.logged.Allow(line) {
		l.Log.Warnf("%s", line)
	}
}
