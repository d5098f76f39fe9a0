//go:build real

package poll

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

// write inserts rows in transactions of many lengths, of which one in ten rolls back.
func write(ctx context.Context, db *polltest.Database, random *rand.Rand, usual, longest time.Duration) error {
	for ctx.Err() == nil {
		length := time.Duration(random.Int64N(int64(usual)))
		if random.IntN(40) == 0 {
			length = longest
		}
		tx, err := db.Pool.Begin()
		for i := 0; i < 3 && err == nil; i++ {
			_, err = tx.Exec("INSERT INTO t (note) VALUES ('a'), ('b'), ('c'), ('d')")
			time.Sleep(length / 3)
		}
		if err != nil {
			return err
		}
		if random.IntN(10) == 0 {
			err = tx.Rollback()
		} else {
			err = tx.Commit()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// killAmidProgress kills the replica that polls: in turn as soon as it writes, and a random while after that.
// Once, the dead one stays away until the standby has taken over.
func killAmidProgress(t *testing.T, j *job, replicas []*harness.Replica, kills int, random *rand.Rand) {
	stored := func() int {
		n, err := j.Stored(t.Context(), j.out) // open transactions count
		require.NoError(t, err)
		return n
	}
	for kill := range kills {
		var active int
		harness.Eventually(t, "a replica to poll", func() bool { active = slices.IndexFunc(replicas, polls); return active >= 0 })
		for before, deadline := stored(), time.Now().Add(2*harness.Patience); stored() == before; time.Sleep(10 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "no progress before kill %d", kill)
		}
		if kill%2 == 1 {
			time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		}
		replicas[active].Kill()
		if kill%8 == 2 {
			harness.Eventually(t, "the standby to take over", func() bool { return polls(replicas[1-active]) })
		}
		replicas[active].Restart()
	}
}

func TestEveryCommittedRowArrivesOnceAmidLongTransactionsAndKills(t *testing.T) {
	usual, longest, kills := 300*time.Millisecond, 2*time.Second, 4
	if *long {
		usual, longest, kills = 3*time.Second, 20*time.Second, 24
	}
	onEach(t, func(t *testing.T, db *polltest.Database) {
		db.Exec(db.Pick(
			"CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, at DATETIME NOT NULL DEFAULT NOW(), note TEXT)",
			"CREATE TABLE t (id BIGSERIAL PRIMARY KEY, at TIMESTAMPTZ(0) NOT NULL DEFAULT now(), note TEXT)", ""),
			"CREATE INDEX by_at ON t (at, id)")
		writing, stopWriting := context.WithCancel(t.Context())
		var writers, killers sync.WaitGroup
		defer writers.Wait()
		defer stopWriting()
		for seed := range uint64(8) {
			writers.Go(func() { assert.NoError(t, write(writing, db, rand.New(rand.NewPCG(seed, 0)), usual, longest)) })
		}

		byID, byTime := newJob(t, harness.NewKafka(t), db, "columns: [id]"), newJob(t, harness.NewKafka(t), db, "columns: [at, id]")
		byTime.processors = slowly
		jobs := []*job{byID, byTime}
		for seed, j := range jobs {
			replicas := []*harness.Replica{j.run("a"), j.run("b")}
			killers.Go(func() { killAmidProgress(t, j, replicas, kills, rand.New(rand.NewPCG(uint64(seed), 1))) })
		}
		killers.Wait()
		stopWriting()
		writers.Wait()

		want := committedIDs(t, db)
		for _, j := range jobs {
			got := j.ids(len(want))
			written, err := j.Stored(t.Context(), j.out)
			require.NoError(t, err)
			t.Logf("%s: %d kills, %d rows committed, %d read, %d offsets written", j.cursor, kills, len(want), len(got), written)
			slices.Sort(got)
			assert.True(t, slices.Equal(want, got), "%s: the topic does not hold each row once", j.cursor)
		}
	})
}

func committedIDs(t *testing.T, db *polltest.Database) (ids []string) {
	rows, err := db.Pool.Query("SELECT id FROM t")
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var id string
		require.NoError(t, rows.Scan(&id))
		ids = append(ids, id)
	}
	require.NoError(t, rows.Err())
	slices.Sort(ids)
	return ids
}
