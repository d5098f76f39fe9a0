package cursor

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/poll"
)

// stepAsideAfter is how long the holder of a cursor fails before another replica gets its turn. A database that is down
// for all of them costs a rebalance this often.
const stepAsideAfter = 5 * time.Second

// failing is a Reader that calls stepAside after each failure, once nothing has succeeded for stepAsideAfter.
type failing struct {
	Reader
	run       context.Context // of the poller; a call that its end cuts short has not failed
	stepAside func(context.Context)
	since     time.Time // when the first of the failed calls began; zero after a success
}

func (f *failing) Poll(ctx context.Context, out *poll.Rows) error {
	began := time.Now()
	err := f.Reader.Poll(ctx, out)
	f.note(began, err)
	return err
}

func (f *failing) Resolve(ctx context.Context, start Start) (Position, error) {
	began := time.Now()
	after, err := f.Reader.Resolve(ctx, start)
	f.note(began, err)
	return after, err
}

func (f *failing) note(began time.Time, err error) {
	if err == nil || f.run.Err() != nil {
		f.since = time.Time{}
		return
	}
	if f.since.IsZero() {
		f.since = began
	}
	if time.Since(f.since) >= stepAsideAfter {
		f.stepAside(f.run)
	}
}
