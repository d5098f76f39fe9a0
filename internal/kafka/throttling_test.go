package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/record"
)

func TestUnderAQuotaTransactionsChangeSizeOnceInEachWindow(t *testing.T) {
	const timeout, quick = 10 * time.Second, time.Millisecond
	var quota throttling
	require.Equal(t, 2.0, quota.headroom(start.Add(-time.Hour), quick, timeout))
	quota.note(start, 8*time.Second)
	require.Equal(t, 1.0/16, quota.headroom(start, quick, timeout))
	quota.note(start, 8*time.Second)
	require.Equal(t, 1.0, quota.headroom(start.Add(time.Second), quick, timeout), "the same burst still counts")
	require.Equal(t, 2.0, quota.headroom(start.Add(quotaWindow), quick, timeout))
	require.Equal(t, 1.0, quota.headroom(start.Add(quotaWindow), quick, timeout))
	for range 2 {
		require.Equal(t, 2.0, quota.headroom(start.Add(2*quotaMemory), quick, timeout), "the quota is far")
	}
}

func TestOverASlowLinkTransactionsStopGrowingBeforeTheyTimeOut(t *testing.T) {
	require.Equal(t, 1.0, new(throttling).headroom(start, 6*time.Second, 10*time.Second))
}

func TestWhereSizeIsNotWhatSlowsCommitsTransactionsGrowOnceInEachWindow(t *testing.T) {
	const timeout, slow = 10 * time.Second, 4 * time.Second
	var quota throttling
	var advice []float64
	for i := range time.Duration(7) {
		advice = append(advice, quota.headroom(start.Add(i*slow), slow, timeout))
	}
	require.Equal(t, []float64{1, 1, 1, 2, 1, 1, 2}, advice)
	quota.note(start.Add(3*quotaWindow), time.Millisecond)
	require.Equal(t, 1.0, quota.headroom(start.Add(3*quotaWindow), slow, timeout), "a broker has throttled")
}

func TestAGrowthThatSlowsCommitsIsNotSoonTriedAgain(t *testing.T) {
	const timeout, slow = 10 * time.Second, 4 * time.Second
	var quota throttling
	quota.headroom(start, slow, timeout)
	require.Equal(t, 2.0, quota.headroom(start.Add(quotaWindow), slow, timeout))
	require.Equal(t, 1.0, quota.headroom(start.Add(2*quotaWindow), 2*slow, timeout))
	require.Equal(t, 1.0, quota.headroom(start.Add(10*quotaWindow), 2*slow, timeout))
	require.Equal(t, 2.0, quota.headroom(start.Add(time.Hour), 2*slow, timeout))
}

func TestATimeThatTheClientHasWrappedAroundIsMended(t *testing.T) {
	for _, millis := range []int64{-1, 0, 1_700_000_000_123, 9_223_372_036_854, 9_223_372_036_855, 253_402_300_799_999, 1_700_000_000_123_456} {
		fetched := record.Entry{Timestamp: time.Unix(0, millis*1e6)}
		mendTimestamp(&fetched)
		require.Equal(t, millis, fetched.Timestamp.UnixMilli())
	}
}
