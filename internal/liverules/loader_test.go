package liverules

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/fakes"
)

type loaderFixture struct {
	*loader
	source   fakes.Source
	log      fakes.Log
	compiles atomic.Int32
}

// startLoader runs a loader that refuses whatever holds "bad".
func startLoader(t *testing.T, cache Cache) *loaderFixture {
	f := &loaderFixture{source: make(fakes.Source)}
	f.loader = &loader{log: &f.log, swap: func(func(*State)) {}, namedDocument: namedDocument{Document{Cache: cache}, "rules",
		func(data []byte) (compiled, error) {
			f.compiles.Add(1)
			if strings.Contains(string(data), "bad") {
				return compiled{}, errors.New("a bad rule")
			}
			return compiled{version: string(data), rows: 1}, nil
		}}}
	go f.run(t.Context(), f.source)
	return f
}

func (f *loaderFixture) send(snapshots ...string) {
	for _, data := range snapshots {
		f.source <- data
	}
	synctest.Wait()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAnUnchangedSnapshotCostsNoCompile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send("[1]", "[1]", "[bad]", "[bad]", "[1]")
		require.EqualValues(t, 2, f.compiles.Load())
		require.NoError(t, f.currentStatus().Refusal)
	})
}

func TestARefusalKeepsTheLastGoodSnapshotAndIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send("[1]")
		for range 720 {
			f.send("[bad]")
			pass(5 * time.Second)
		}
		status := f.currentStatus()
		require.Equal(t, "[1]", status.Version)
		require.EqualError(t, status.Refusal, "a bad rule")
		require.Equal(t, time.Hour, status.Age(), "a refused snapshot confirms nothing")

		f.send("[2]", "[bad, 2]")
		require.Len(t, f.log.With("a bad rule"), 1)

		f.send("[3]")
		pass(time.Hour)
		f.send("[bad]")
		require.Len(t, f.log.With("a bad rule"), 2, "a fault that comes back is news")
	})
}

func TestASourceSplitIntoLinesIsToldHowToSendWholeSnapshots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send("[", `{"id": 1},`, "", `{"id": 2}`, "]")
		require.Len(t, f.log.With("to_the_end"), 1)
		require.Empty(t, f.currentStatus().Version)
	})
}

func TestASourceThatEndsLeavesItsSnapshotInForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send("[1]")
		close(f.source)
		pass(time.Hour)
		require.Equal(t, "[1]", f.currentStatus().Version)
		require.Zero(t, f.currentStatus().Age())
	})
}

func TestTheCacheServesWhenNoGoodSnapshotComesInTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		startLoader(t, cache).send("[1]", "[2]", "[2]", "[bad]")
		require.Equal(t, 2, cache.Sets())

		f := startLoader(t, cache)
		f.send("[bad]")
		pass(CacheAfter - time.Millisecond)
		require.Empty(t, f.currentStatus().Version)
		pass(time.Millisecond)
		status := f.currentStatus()
		require.Equal(t, "[2]", status.Version)
		require.True(t, status.Cached)
		require.Error(t, status.Refusal, "the source is still wrong")

		f.send("[3]")
		require.Equal(t, "[3]", f.currentStatus().Version)
		require.False(t, f.currentStatus().Cached)
	})
}

func TestTheCacheNeverReplacesASnapshotFromTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		f := startLoader(t, cache)
		f.send("[new]")
		startLoader(t, cache).send("[old]")
		pass(time.Minute)
		require.Equal(t, "[new]", f.currentStatus().Version)
	})
}

func TestAnEmptyCacheIsTriedAgainAndAFullOneKeptFromExpiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		waiting := startLoader(t, cache)
		pass(time.Minute)
		require.Len(t, waiting.log.With("Cannot take rules from the cache"), 1)

		other := startLoader(t, cache)
		other.send("[1]")
		pass(4 * time.Minute)
		other.send("[1]")
		require.Equal(t, "[1]", waiting.currentStatus().Version)
		require.Equal(t, 2, cache.Sets())
	})
}

func TestTheStoredFormat(t *testing.T) {
	const stored = `{"sluice_snapshot":1,"sha256":"080a9ed428559ef602668b4c00f114f1a11c3f6b02a435f0bdc154578e4d7f22","saved_at":"2000-01-01T00:00:00Z"}` + "\n[1]"
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		startLoader(t, cache).send("[1]")
		value, err := cache.Load(t.Context())
		require.NoError(t, err)
		require.Equal(t, stored, string(value))

		for damaged, cause := range map[string]string{
			strings.Replace(stored, "[1]", "[2]", 1): "cut off or edited",
			strings.Replace(stored, ":1,", ":2,", 1): "has format 2",
			"[1]":                                    "not a snapshot that Sluice saved",
		} {
			require.NoError(t, cache.Save(t.Context(), []byte(damaged)))
			f := startLoader(t, cache)
			pass(CacheAfter)
			require.Empty(t, f.currentStatus().Version)
			require.Len(t, f.log.With(cause), 1)
		}
	})
}
