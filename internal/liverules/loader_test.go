package liverules

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/tests/fakes"
)

type loaderFixture struct {
	*Processor
	source fakes.Source
	log    fakes.Log
}

// startLoader runs a processor whose only source is that of a table. A snapshot that holds "bad" is no table.
func startLoader(t *testing.T, cache Cache) *loaderFixture {
	return startTable(t, Document{Cache: cache})
}

func startTable(t *testing.T, table Document) *loaderFixture {
	f := &loaderFixture{source: make(fakes.Source)}
	table.Key = "id"
	if table.Open == nil {
		table.Open = from(f.source, "").Open
	}
	var err error
	f.Processor, err = Start(Config{Rules: Document{Inline: []byte(forA)}, Tables: map[string]Document{"t": table}}, new(gateFixture).register, &f.log, nil)
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

// rows gives a table of that many rows.
func rows(n int) string {
	var all []string
	for id := range n {
		all = append(all, fmt.Sprintf(`{"id":%d}`, id))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func (f *loaderFixture) currentStatus() Status { return f.statuses()[1] }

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

func TestAnUnchangedSnapshotIsNotLoadedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send(rows(1))
		loaded := f.state.Load()
		f.send(rows(1), "[bad]", "[bad]", rows(1))
		require.Same(t, loaded, f.state.Load())
		require.NoError(t, f.currentStatus().Refusal)
	})
}

func TestARefusalKeepsTheLastGoodSnapshotAndIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoader(t, nil)
		f.send(rows(1))
		for range 720 {
			f.send("[bad]")
			pass(5 * time.Second)
		}
		status := f.currentStatus()
		require.Equal(t, 1, status.Rows)
		require.Error(t, status.Refusal)
		require.Equal(t, time.Hour, status.Age(), "a refused snapshot confirms nothing")

		f.send(rows(2), "[bad ]")
		require.Len(t, f.log.With("Refused a snapshot of table t"), 1)

		f.send(rows(3))
		pass(time.Hour)
		f.send("[bad]")
		require.Len(t, f.log.With("Refused a snapshot of table t"), 2, "a fault that comes back is news")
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
		f.send(rows(1))
		close(f.source)
		pass(time.Hour)
		require.Equal(t, 1, f.currentStatus().Rows)
		require.Zero(t, f.currentStatus().Age())
	})
}

func TestTheCacheServesOnceTheSourceHasFailedOrStayedSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		startLoader(t, cache).send(rows(1), rows(2), rows(2), "[bad]")
		require.Equal(t, 2, cache.Sets())

		silent := startLoader(t, cache)
		pass(SilentFor - time.Millisecond)
		require.Empty(t, silent.currentStatus().Version)
		pass(time.Millisecond)
		require.Equal(t, 2, silent.currentStatus().Rows)

		f := startLoader(t, cache)
		f.send("[bad]")
		pass(lookEvery)
		status := f.currentStatus()
		require.Equal(t, 2, status.Rows)
		require.True(t, status.Cached)
		require.Error(t, status.Refusal, "the source is still wrong")

		f.send(rows(3))
		require.Equal(t, 3, f.currentStatus().Rows)
		require.False(t, f.currentStatus().Cached)
	})
}

func TestTheCacheNeverReplacesASnapshotFromTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		f := startLoader(t, cache)
		f.send(rows(2))
		startLoader(t, cache).send(rows(1))
		pass(time.Minute)
		require.Equal(t, 2, f.currentStatus().Rows)
	})
}

func TestAnEmptyCacheIsTriedAgainAndAFullOneKeptFromExpiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		waiting := startLoader(t, cache)
		pass(time.Minute)
		require.Len(t, waiting.log.With("Cannot take table t from the cache"), 1)

		other := startLoader(t, cache)
		other.send(rows(1))
		pass(4 * time.Minute)
		other.send(rows(1))
		require.Equal(t, 1, waiting.currentStatus().Rows)
		require.Equal(t, 2, cache.Sets())
	})
}

func TestTheStoredFormat(t *testing.T) {
	const (
		first  = `{"sluice_snapshot":1,"sha256":"b180791c2ee5c27ad553e9898dc7f96bfeb35b003bebba83e07fc74dcce1c564","saved_at":"2000-01-01T00:00:00Z"}` + "\n" + `[{"id":0}]`
		stored = `{"sluice_snapshot":1,"sha256":"b180791c2ee5c27ad553e9898dc7f96bfeb35b003bebba83e07fc74dcce1c564","saved_at":"2000-01-01T00:00:00Z","rows":1}` + "\n" + `[{"id":0}]`
	)
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		startLoader(t, cache).send(rows(1))
		value, err := cache.Load(t.Context())
		require.NoError(t, err)
		require.Equal(t, stored, string(value))

		require.NoError(t, cache.Save(t.Context(), []byte(first)))
		upgraded := startLoader(t, cache)
		pass(SilentFor)
		require.Equal(t, 1, upgraded.currentStatus().Rows)

		for damaged, cause := range map[string]string{
			strings.Replace(stored, `"id":0`, `"id":2`, 1): "cut off or edited",
			strings.Replace(stored, ":1,", ":3,", 1):       "has format 3",
			"[1]":                                          "not a snapshot that Sluice saved",
		} {
			require.NoError(t, cache.Save(t.Context(), []byte(damaged)))
			f := startLoader(t, cache)
			pass(SilentFor)
			require.Empty(t, f.currentStatus().Version)
			require.Len(t, f.log.With(cause), 1)
		}
	})
}

func TestATableThatIsTruncatedAndReloadedKeepsItsRowsMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		f := startTable(t, Document{ShrinkWait: time.Minute, Cache: cache})
		f.send(rows(100))
		for _, loaded := range []int{0, 30, 60, 99} { // More than half is not yet its size.
			f.send(rows(loaded))
			pass(59 * time.Second)
			require.Equal(t, 100, f.currentStatus().Rows, loaded)
			require.Equal(t, 1, f.currentStatus().Held)
		}
		require.Equal(t, 1, cache.Sets())
		require.Len(t, f.log.With("shrunk from 100 rows to 0"), 1)

		f.send(rows(101))
		require.Equal(t, 101, f.currentStatus().Rows)
		require.NoError(t, f.currentStatus().Refusal)
		f.send(rows(51))
		require.Equal(t, 51, f.currentStatus().Rows, "it has not lost more than half")
	})
}

func TestAShrunkenTableIsAcceptedOnceItHasStayedUnchanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startTable(t, Document{ShrinkWait: time.Minute})
		f.send(rows(100), rows(2))
		pass(time.Minute)
		require.Equal(t, 2, f.currentStatus().Rows)
		require.Zero(t, f.currentStatus().Held)

		db := newDatabase(rows(100))
		polled := startTable(t, Document{ShrinkWait: time.Minute, Open: db.every(time.Second)})
		pass(time.Second)
		db.set(rows(2))
		pass(time.Second)
		db.set(down)
		pass(time.Hour)
		require.Equal(t, 100, polled.currentStatus().Rows, "nobody has seen it stay unchanged")
		db.set(rows(2))
		pass(time.Second)
		require.Equal(t, 2, polled.currentStatus().Rows)
	})
}

func TestAStartInTheMiddleOfAReloadRunsOnTheCachedTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := &fakes.Cache{}
		startLoader(t, cache).send(rows(100))
		f := startTable(t, Document{ShrinkWait: time.Minute, Cache: cache})
		f.send(rows(3))
		require.Equal(t, 100, f.currentStatus().Rows)
		require.Equal(t, 1, cache.Sets())
	})
}

func TestATableUnderMinRowsIsNeverAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startTable(t, Document{ShrinkWait: time.Minute, MinRows: 5})
		f.send(rows(4))
		pass(time.Hour)
		require.False(t, f.state.Load().Open)
		f.send(rows(100), rows(4))
		pass(time.Hour)
		require.Equal(t, 100, f.currentStatus().Rows)
		require.EqualError(t, f.currentStatus().Refusal, "it has 4 rows, and min_rows is 5")
		f.send(rows(60))
		require.Equal(t, 60, f.currentStatus().Rows)
	})
}
