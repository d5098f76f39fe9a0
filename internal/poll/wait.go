package poll

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sluice/sluice/internal/telemetry"
)

const (
	firstLook, lastLook = 10 * time.Millisecond, 500 * time.Millisecond
	tellOfWaitAfter     = 5 * time.Second
	writersNamed        = 5
)

// Writers maps the id of each open transaction to a description by which a person can find it.
type Writers map[string]string

// AwaitWriters waits until every writer that is open now has ended, however long that takes, and logs whom it waits
// for. Writers that begin meanwhile do not prolong the wait.
func (r *Rows) AwaitWriters(ctx context.Context, list func() (Writers, error)) error {
	defer r.poller.Meter.Observe(metricWriterWait, 0)
	pause := backoff.ExponentialBackOff{InitialInterval: firstLook, MaxInterval: lastLook, Multiplier: 2}
	var throttle telemetry.Throttle
	start := time.Now()
	awaited, err := list()
	for err == nil && len(awaited) > 0 {
		waited := time.Since(start)
		r.poller.Meter.Observe(metricWriterWait, int64(waited.Seconds()))
		if waited >= tellOfWaitAfter && throttle.Remind("") {
			names := slices.Compact(slices.Sorted(maps.Values(awaited)))
			r.poller.Log.Warnf("New rows have waited %v for open transactions, which may yet commit earlier ones: %s",
				waited.Round(time.Second), strings.Join(names[:min(len(names), writersNamed)], "; "))
		}
		var open Writers
		if err = r.Pause(ctx, pause.NextBackOff()); err == nil {
			open, err = list()
		}
		maps.DeleteFunc(awaited, func(id, _ string) bool { return open[id] == "" })
	}
	return err
}
