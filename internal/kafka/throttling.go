package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
)

const (
	// quotaWindow is how long a broker, by default, holds bytes against a quota. Only then does it show what a change
	// in the size of transactions has done.
	quotaWindow = 12 * time.Second
	// quotaMemory is how long after the last throttle a quota is taken to be near.
	quotaMemory = time.Minute
	// failedTrialMemory is how long transactions keep their size after a larger one has made commits slower.
	failedTrialMemory = 10 * time.Minute
)

// throttling follows how brokers throttle a writer's producers. A broker takes any burst, and then has the client
// pause for as long as the burst was worth. A pause inside a transaction can outlast its timeout, so transactions must
// stay small enough for the pauses to be short. It outlives the producers, since the quota does.
type throttling struct {
	mu        sync.Mutex
	until     time.Time     // the end of the latest pause
	longest   time.Duration // of the pauses since the last advice
	resizedAt time.Time

	nextTrial       time.Time     // It is zero while commits are quick.
	tookBeforeTrial time.Duration // It is zero unless the latest trial may yet prove too slow.
}

func (t *throttling) note(now time.Time, pause time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.longest = max(t.longest, pause)
	if until := now.Add(pause); until.After(t.until) {
		t.until = until
	}
}

// wait sits a pause out before a transaction begins, where it costs none of the timeout.
func (t *throttling) wait(ctx context.Context) error {
	t.mu.Lock()
	left := time.Until(t.until)
	t.mu.Unlock()
	if left <= 0 {
		return nil
	}
	select {
	case <-time.After(left):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// headroom gives txn.Pacing.Headroom, after a transaction whose commit took so long.
func (t *throttling) headroom(now time.Time, took, timeout time.Duration) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	longest, tolerated := t.longest, timeout/5
	t.longest = 0
	switch {
	case now.Sub(t.until) < quotaMemory && now.Sub(t.resizedAt) < quotaWindow && took < timeout:
		return 1
	case longest > tolerated:
		// Pauses add up over the window, and so grow only with the square root of a transaction's size.
		t.resizedAt = now
		ratio := float64(tolerated) / float64(longest)
		return min(ratio*ratio, 0.5)
	case took <= timeout/3:
		t.nextTrial, t.tookBeforeTrial = time.Time{}, 0
	case !t.beginTrial(now, took): // Twice as much might not finish.
		return 1
	}
	t.resizedAt = now
	return 2
}

// beginTrial says whether transactions may grow although their commits are slow. Only a trial shows whether their size
// is the cause. If it is not, small transactions would keep the job slow for good.
func (t *throttling) beginTrial(now time.Time, took time.Duration) bool {
	switch {
	case t.nextTrial.IsZero():
		t.nextTrial = now.Add(quotaWindow)
	case t.tookBeforeTrial > 0 && took > t.tookBeforeTrial*3/2:
		t.nextTrial, t.tookBeforeTrial = now.Add(failedTrialMemory), 0
	case !now.Before(t.nextTrial) && now.Sub(t.until) >= quotaWindow:
		t.nextTrial, t.tookBeforeTrial = now.Add(quotaWindow), took
		return true
	}
	return false
}

// throttleLog is a hook of the client that tells the log of a broker's quota.
type throttleLog struct {
	log   telemetry.Logger
	lines *telemetry.Throttle
	what  string
}

func (l throttleLog) OnBrokerThrottle(broker kgo.BrokerMetadata, pause time.Duration, _ bool) {
	if l.lines.Remind("throttled") {
		l.log.Warnf("%s is throttled: the broker at %s:%d asks for a pause of %s. To go faster, raise the quota of this user or client_id", l.what, broker.Host, broker.Port, pause)
	}
}
