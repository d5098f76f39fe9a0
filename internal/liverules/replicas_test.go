package liverules

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/txn"
	"github.com/sluice/sluice/tests/fakes"
)

type replica struct {
	*Processor
	log fakes.Log
}

func startReplica(t *testing.T, config Config) *replica {
	r := &replica{}
	var err error
	r.Processor, err = Start(config, new(gateFixture).register, &r.log, nil)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	synctest.Wait()
	return r
}

func polling(db *database, jobs *topic) Config {
	return Config{Rules: Document{Open: db.every(5 * time.Second)}, OpenJournal: jobs.open}
}

// gives says what the replica makes of a record: the values of its results, or the kind of its failure.
func (r *replica) gives() string {
	batch := r.Begin()
	defer batch.End()
	var made []string
	for _, result := range applyTo(batch, "in", `{"id":1}`) {
		if result.Err != nil {
			return "fails: " + result.Err.Error()
		}
		made = append(made, string(result.Value))
	}
	return strings.Join(made, " ")
}

// table gives a snapshot in which each rule is named for the first letter of its transform's text.
func table(texts ...string) string {
	var all []string
	for _, text := range texts {
		transform := fmt.Sprintf("'%s'", text)
		if strings.HasSuffix(text, "!") {
			transform = "this."
		}
		all = append(all, fmt.Sprintf(`{"id":%q,"transform":%q}`, text[:1], transform))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestAReplicaStartsOnTheRulesInForce(t *testing.T) {
	for content, after := range map[string]time.Duration{down: lookEvery, table("a2", "b!"): 0, "[": 0} {
		synctest.Test(t, func(t *testing.T) {
			db, jobs := newDatabase(table("a1", "b1")), &topic{}
			startReplica(t, polling(db, jobs)).Close()
			pass(time.Minute)
			db.set(content)
			r := startReplica(t, polling(db, jobs))
			pass(after)
			require.Equal(t, "a1 b1", r.gives(), content)
		})
	}
}

func TestAStartWaitsForASilentSourceBeforeItTakesWhatItRemembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		startReplica(t, polling(db, jobs)).Close()
		db.set(table("a2"))
		slow := func(delay time.Duration) *replica {
			return startReplica(t, Config{Rules: Document{Open: db.slowly(time.Hour, func() time.Duration { return delay })}, OpenJournal: jobs.open})
		}
		silent := slow(time.Hour)
		pass(SilentFor - time.Second)
		require.True(t, silent.Missing(), "the rule may have been changed to stop a leak")
		pass(time.Second)
		require.Equal(t, "a1", silent.gives())
		require.Len(t, silent.log.With("running on version 1 of the job's history"), 1)

		slow(0)
		pass(followEvery)
		require.Equal(t, "a2", silent.gives(), "it follows a replica whose source answers")
	})
}

func TestAJobWithNoRulesYetWaitsWhileAnyRowIsBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1", "b!")), &topic{}
		r := startReplica(t, polling(db, jobs))
		db.set(table("a1", "b!", "c1"))
		pass(time.Minute)
		require.True(t, r.Missing())
		require.Empty(t, jobs.read().Versions)
		require.Len(t, r.log.With(`rule "b", transform`), 1)
		db.set(table("a1", "c1"))
		pass(5 * time.Second)
		require.Equal(t, "a1 c1", r.gives())
	})
}

func TestAnEmptyTableShutsTheGateAlsoAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs, cache := newDatabase(table("a1")), &topic{}, &fakes.Cache{}
		cached := Config{Rules: Document{Open: db.every(5 * time.Second), Cache: cache}}
		r, alone := startReplica(t, polling(db, jobs)), startReplica(t, cached)
		db.set("[]")
		pass(5 * time.Second)
		require.True(t, r.Missing() && alone.Missing())
		db.set(down)
		restarted := []*replica{startReplica(t, polling(db, jobs)), startReplica(t, cached)}
		pass(time.Minute)
		require.True(t, restarted[0].Missing() && restarted[1].Missing())
		db.set(table("a2"))
		pass(5 * time.Second)
		require.Equal(t, "a2a2", r.gives()+restarted[1].gives())
	})
}

func TestTheCacheKeepsHeldChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newDatabase(table("a1", "b1"))
		config := Config{Rules: Document{Open: db.every(5 * time.Second), Cache: &fakes.Cache{}}}
		first := startReplica(t, config)
		for _, content := range []string{table("a1", "b!"), table("a2", "b!")} {
			db.set(content)
			pass(5 * time.Second)
		}
		first.Close()
		db.set(table("a3", "b!"))
		require.Equal(t, "a3 b1", startReplica(t, config).gives())
	})
}

func TestChangesGoOnWhileTheHistoryCannotBeWritten(t *testing.T) {
	for _, failure := range []error{errNoLeader, history.ErrRefused} {
		synctest.Test(t, func(t *testing.T) {
			db, jobs := newDatabase(table("a1")), &topic{}
			r := startReplica(t, polling(db, jobs))
			jobs.fail(failure)
			db.set(table("a2", "b1"))
			pass(5 * time.Second)
			require.Equal(t, "a2 b1", r.gives())
			beginTerm(t, r, 7)

			jobs.fail(nil)
			pass(time.Minute)
			log := jobs.read()
			require.Len(t, log.Versions, 2)
			require.Equal(t, "a2 b1", r.gives())
			beginTerm(t, r, 99)
			log = jobs.read()
			_, known := log.FirstRun("b", "in")
			require.False(t, known, "it began at 7, and nobody wrote that down")
		})
	}
}

func TestADamagedRecordIsNamedAndSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		startReplica(t, polling(db, jobs)).Close()
		edited := strings.NewReplacer(`"number":1`, `"number":2`, "a1", "a9").Replace(string(jobs.entries[0].Value))
		jobs.entries = append(jobs.entries, history.Entry{Key: "version/2/x", Value: []byte(edited), Place: "sluice.jobs:0:8"})
		db.set(down)
		r := startReplica(t, polling(db, jobs))
		pass(time.Second)
		require.Equal(t, "a1", r.gives())
		require.Len(t, r.log.With("the record at sluice.jobs:0:8 is skipped: it has been edited"), 1)
	})
}

func TestAReplicaThatCannotCompileTheRulesInForceRunsNoOlderOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		withSecret := polling(db, jobs)
		withSecret.Secrets = map[string]string{"pepper": "x"}
		old := startReplica(t, polling(db, jobs))
		db.set(`[{"id":"a","transform":"hmacSHA256('a', secret('pepper'))[0:2]"}]`)
		pass(5 * time.Second)
		require.Equal(t, "a1", old.gives())
		startReplica(t, withSecret)
		pass(time.Minute)
		require.True(t, old.Missing())
		require.Len(t, jobs.read().Versions, 3, "the two do not take turns")
	})
}

func beginTerm(t *testing.T, r *replica, offset int64) txn.Term {
	term, err := r.BeginTerm(t.Context(), takeoverAt(offset, nil))
	require.NoError(t, err)
	return term
}

func takeoverAt(offset int64, lost error) txn.Takeover {
	return txn.Takeover{Positions: record.Positions{{Topic: "in"}: {Offset: offset}}, Confirm: func(record.Positions) error { return lost }}
}

func TestTheOffsetAtWhichARuleFirstRanIsOnRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		r := startReplica(t, polling(db, jobs))
		term := beginTerm(t, r, 10)
		db.set(table("a2"))
		pass(5 * time.Second)
		require.NoError(t, term.Context().Err(), "a changed text needs no new start")
		db.set(table("a2", "b1"))
		pass(5 * time.Second)
		require.Error(t, term.Context().Err())
		require.False(t, term.Covers(r.state.Load().sequence))
		require.True(t, term.Covers(r.state.Load().sequence-1))

		lost := errors.New("fenced")
		_, err := r.BeginTerm(t.Context(), takeoverAt(10, lost))
		require.ErrorIs(t, err, lost)
		beginTerm(t, r, 20)
		beginTerm(t, r, 30)
		log := jobs.read()
		first, _ := log.FirstRun("b", "in")
		require.EqualValues(t, 20, first[record.Partition{Topic: "in"}].Offset)
		_, known := log.FirstRun("a", "in")
		require.False(t, known, "the job had offsets before it had a history")
	})
}

const lookingUp = `[{"id":"a","transform":"'a1'"},{"id":"b","transform":"string(lookup('t', 1).id ?? 'no row')"}]`

func TestARuleWaitsForItsTableToBePolledAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, lookups, jobs := newDatabase(table("a1")), newDatabase("[]"), &topic{}
		config := func(interval time.Duration) Config {
			return Config{Rules: Document{Open: db.every(interval)}, OpenJournal: jobs.open, Tables: map[string]Document{
				"t": {Key: "id", Open: lookups.slowly(time.Hour, func() time.Duration { return 300 * time.Millisecond })},
			}}
		}
		replicas := []*replica{startReplica(t, config(5*time.Second)), startReplica(t, config(time.Hour))}
		pass(4 * time.Second)
		lookups.set(rows(2))
		db.set(lookingUp)
		for range 400 {
			pass(10 * time.Millisecond)
			for _, r := range replicas {
				require.Contains(t, []string{"a1", "a1 1"}, r.gives())
			}
		}
		require.Equal(t, "a1 1|a1 1", replicas[0].gives()+"|"+replicas[1].gives())
		require.Len(t, jobs.read().Versions, 2, "so short a wait holds no change")
	})
}

func TestARuleWhoseTableCannotBePolledHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, lookups := newDatabase(table("a1")), newDatabase("[]")
		r := startReplica(t, Config{Rules: Document{Open: db.every(time.Second)}, Tables: map[string]Document{"t": {Key: "id", Open: lookups.every(time.Minute)}}})
		lookups.set(down)
		db.set(lookingUp)
		pass(2 * time.Second)
		db.set(strings.Replace(lookingUp, "a1", "a2", 1))
		pass(2 * time.Second)
		require.Equal(t, "a2", r.gives())
		require.Len(t, r.log.With(`rule "b": it waits for table "t"`), 1)
		lookups.set(rows(2))
		pass(time.Minute)
		require.Equal(t, "a2 1", r.gives())
	})
}

// Owner a counts up, and owner b breaks and mends a rule, while replicas poll slowly and at different moments, and restart.
func TestReplicasThatPollAtDifferentMomentsAgreeAndNeverGoBack(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 13))
			upTo := func(limit time.Duration) time.Duration {
				mu.Lock()
				defer mu.Unlock()
				return time.Duration(random.Int64N(int64(limit)))
			}
			count, b := 0, "b0"
			db, jobs := newDatabase(table("a0", b)), &topic{}
			start := func() *replica {
				poll := db.slowly(time.Second+upTo(3*time.Second), func() time.Duration { return upTo(2 * time.Second) })
				return startReplica(t, Config{Rules: Document{Open: poll}, OpenJournal: jobs.open})
			}
			replicas := []*replica{start(), start(), start()}
			pass(5 * time.Second)
			countOf := func(r *replica) (n int) {
				_, err := fmt.Sscanf(r.gives(), "a%d", &n)
				require.NoError(t, err, "seed %d: %s", seed, r.gives())
				return n
			}
			partition := 0 // what the last owner of a partition ran
			for step := range 60 {
				switch i := int(upTo(3)); upTo(5) {
				case 0:
					replicas[i].Close()
					replicas[i] = start()
				case 1:
					b = []string{"b!", fmt.Sprint("b", step)}[upTo(2)]
				case 2:
					replicas[i].Await(context.Background())
					beginTerm(t, replicas[i], 0)
					require.GreaterOrEqual(t, countOf(replicas[i]), partition, "seed %d", seed)
					partition = countOf(replicas[i])
				default:
					count++
				}
				db.set(table(fmt.Sprint("a", count), b))
				pass(upTo(1500 * time.Millisecond))
			}
			db.set(table(fmt.Sprint("a", count), "b99"))
			pass(20 * time.Second)
			for _, r := range replicas {
				require.Equal(t, fmt.Sprintf("a%d b99", count), r.gives(), "seed %d", seed)
			}
			last := 0
			for _, v := range jobs.read().Versions {
				var n int
				_, _ = fmt.Sscanf(v.Rules[0].Transform, "'a%d'", &n)
				require.GreaterOrEqual(t, n, last, "seed %d: version %d brings an old rule back", seed, v.Number)
				last = n
			}
		})
	}
}

func TestReplicasThatFindOtherFaultsInAHeldChangeDoNotTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, jobs := newDatabase(table("a1")), &topic{}
		withSecret := polling(db, jobs)
		withSecret.Secrets = map[string]string{"pepper": "x"}
		startReplica(t, polling(db, jobs))
		pass(2 * time.Second)
		startReplica(t, withSecret)
		db.set(strings.Replace(table("a1", "b!", "c1"), "'c1'", "hmacSHA256('c', secret('pepper'))", 1))
		pass(10 * time.Minute)
		require.LessOrEqual(t, len(jobs.read().Versions), 3)
	})
}

func TestARuleThatFollowsAnEmptyTableWaitsForItsTableOnEveryReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, lookups, jobs := newDatabase(table("a1")), newDatabase("[]"), &topic{}
		config := func(interval time.Duration) Config {
			return Config{Rules: Document{Open: db.every(interval)}, OpenJournal: jobs.open, Tables: map[string]Document{"t": {Key: "id", Open: lookups.every(time.Hour)}}}
		}
		startReplica(t, config(time.Second))
		follower := startReplica(t, config(time.Hour))
		db.set("[]")
		pass(5 * time.Second)
		lookups.set(rows(2))
		db.set(lookingUp)
		pass(5 * time.Second)
		require.Equal(t, "a1 1", follower.gives())
	})
}

func TestATermThatIsEndingCoversNoRuleThatBeginsMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newDatabase(table("a1"))
		r := startReplica(t, polling(db, &topic{}))
		attempt, handOver := context.WithCancel(t.Context())
		term, err := r.BeginTerm(attempt, takeoverAt(10, nil))
		require.NoError(t, err)
		handOver()
		for _, content := range []string{table("a2"), table("a2", "b1")} {
			db.set(content)
			pass(5 * time.Second)
		}
		require.False(t, term.Covers(r.state.Load().sequence))
	})
}

func TestAnUnchangedSnapshotOfRulesCostsOnlyAHash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all []string
		for i := range 10_000 {
			all = append(all, fmt.Sprintf(`{"id":"rule-%d","source_topic":"topic-%d"}`, i, i))
		}
		snapshot := "[" + strings.Join(all, ",") + "]"
		config := polling(newDatabase(snapshot), &topic{})
		config.Rules.Cache = &fakes.Cache{}
		startReplica(t, config)
		const polls = 10
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		pass(polls * 5 * time.Second)
		runtime.ReadMemStats(&after)
		require.Less(t, int(after.TotalAlloc-before.TotalAlloc)/polls, 2*len(snapshot), "the poll itself makes one copy")
	})
}

func TestAReplicaThatStartsInTheMiddleOfAReloadWaitsWithNoCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, lookups, jobs := newDatabase(lookingUp), newDatabase(rows(100)), &topic{}
		config := polling(db, jobs)
		config.Tables = map[string]Document{"t": {Key: "id", ShrinkWait: time.Minute, Open: lookups.every(time.Second)}}
		first := startReplica(t, config)
		pass(5 * time.Second)
		first.Close()

		lookups.set(rows(1))
		second := startReplica(t, config)
		pass(50 * time.Second)
		require.Equal(t, "table t (it has shrunk, and is held)", second.Awaited())
		pass(15 * time.Second)
		require.Equal(t, "a1 no row", second.gives(), "it has stayed so")
		require.Equal(t, "a1 no row", startReplica(t, config).gives(), "and the job knows that")
	})
}
