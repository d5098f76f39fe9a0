//go:build real

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
	"github.com/sluice/sluice/tests/workload"
)

// edit runs statements on the table's database, in one transaction.
func (j *job) edit(table *workload.RulesTable, statements ...string) {
	j.t.Helper()
	tx, err := table.Begin()
	require.NoError(j.t, err)
	for _, statement := range statements {
		_, err := tx.Exec(statement)
		require.NoError(j.t, err)
	}
	require.NoError(j.t, tx.Commit())
}

// change is edit that waits until the replica runs other rules.
func (j *job) change(sluice *harness.Replica, table *workload.RulesTable, statements ...string) {
	j.t.Helper()
	before := strings.Count(sluice.Log(), "Loaded rules")
	j.edit(table, statements...)
	harness.Eventually(j.t, "the change to take effect", func() bool { return strings.Count(sluice.Log(), "Loaded rules") > before })
}

// throughProxy has the job poll the table's rules through a link that the test can cut.
func (j *job) throughProxy(table *workload.RulesTable) *proxy.Proxy {
	dsn, err := mysql.ParseDSN(table.DSN)
	require.NoError(j.t, err)
	link, err := proxy.TCP(dsn.Addr)
	require.NoError(j.t, err)
	j.t.Cleanup(link.Close)
	dsn.Addr = link.Addr()
	j.pollRules(dsn.FormatDSN(), everyRule)
	return link
}

func TestOneBrokenRowStopsNoOtherChangeAndNoRestart(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		counts := j.Topic("counts", 1)
		table := j.inMySQL(everyRule,
			rule{ID: "people", Transform: "{email: this.email}", TargetTopic: j.out}, rule{ID: "count", Transform: "{n: this.n}", TargetTopic: counts})
		sluice := j.run()
		awaitReady(t, sluice, http.StatusOK)
		j.edit(table, "UPDATE rules SET filter = 'this.n >' WHERE id = 'count'")
		sluice.AwaitLog(`Holding a change.*count.*filter at 1:`)
		assert.EqualValues(t, 1, sluice.Metric(`sluice_rules_held.*broken.*count`))

		j.change(sluice, table, `UPDATE rules SET transform = '{email: "hidden"}' WHERE id = 'people'`)
		j.feed(`{"n":1,"email":"a@example.com"}`)
		j.expect(j.out, `{"email":"hidden"}`)
		j.change(sluice, table, "UPDATE rules SET enabled = 0 WHERE id = 'people'")

		sluice.Restart()
		j.feed(`{"n":2,"email":"b@example.com"}`)
		j.expect(counts, `{"n":1}`, `{"n":2}`)
		assert.Equal(t, []string{`{"email":"hidden"}`}, j.drained(j.out))
		assert.Empty(t, j.Records(j.dead))
	})
}

func TestASwapForABrokenRuleNeitherLosesNorLeaks(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		table := j.inMySQL(everyRule, rule{ID: "old", Filter: "this.n > 0", TargetTopic: j.out})
		sluice := j.run()
		awaitReady(t, sluice, http.StatusOK)
		j.change(sluice, table, "DELETE FROM rules", fmt.Sprintf("INSERT INTO rules (id, filter, transform, target_topic) VALUES ('new', 'this.n > 0', '{m: this.n', '%s')", j.out))
		j.feed(numbers(0, 2)...)
		_, cause := j.onlyLetter(1)
		assert.Contains(t, cause, `rule "old": a held change disables or deletes this rule`)
		assert.Empty(t, j.Records(j.out))

		j.change(sluice, table, "UPDATE rules SET transform = '{m: this.n}'")
		out, code := j.command("replay")
		require.Zero(t, code, out)
		j.expect(j.out, `{"m":1}`)
	})
}

func TestAReplicaStartsOnTheHistoryWithoutWaitingForItsSource(t *testing.T) {
	j := newJob(t)
	table := j.inMySQL(everyRule, j.copyRule())
	link := j.throughProxy(table)
	sluice := j.run()
	awaitReady(t, sluice, http.StatusOK)

	for i, breakSource := range []func(){func() { j.edit(table, "UPDATE rules SET filter = 'this.n >'") }, link.Down} {
		sluice.Stop()
		breakSource()
		started := time.Now()
		sluice.Restart()
		awaitReady(t, sluice, http.StatusOK)
		t.Logf("ready after %s", time.Since(started))
		assert.Less(t, time.Since(started), 9*time.Second, "it has waited as for a silent source")
		j.feed(numbers(i, i+1)...)
		j.expect(j.out, numbers(0, i+1)...)
	}
	assert.Contains(t, sluice.Log(), "running on version 2 of the job's history")
}

func TestAReplicaWithNoRulesTakesNoPartitions(t *testing.T) {
	j := newJob(t)
	j.input["start_offset"] = "latest"
	j.feed(`{"before":"the first start"}`)
	inline := j.rules
	j.rules = fields{"source": fields{"generate": fields{"mapping": "root = deleted()", "interval": "1h"}}}
	waiting := j.run()
	waiting.AwaitLog("This is the first start")
	j.feedTo(j.in, 0, `{"n":0}`)

	j.rules, j.input["instance_id"] = inline, "two"
	j.run().AwaitLog("Reading 2 partitions")
	j.expect(j.out, `{"n":0}`)
	j.feedTo(j.in, 1, `{"n":1}`)
	j.expect(j.out, numbers(0, 2)...)
	assert.NotContains(t, waiting.Log(), "Reading ")
}

func TestAnEmptyRulesTableShutsTheGate(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		table := j.inMySQL(everyRule, j.copyRule())
		sluice := j.run()
		j.feed(`{"n":0}`)
		j.expect(j.out, `{"n":0}`)
		j.edit(table, "DELETE FROM rules")
		awaitReady(t, sluice, http.StatusServiceUnavailable)
		j.feed(`{"n":1}`)
		require.NoError(t, table.Store(rule{ID: "copy", Transform: "{m: this.n}", TargetTopic: j.out}))
		assert.Equal(t, []string{`{"n":0}`, `{"m":1}`}, j.drained(j.out))
	})
}

func TestAJobThatSharesAGroupByMistakeChangesNoRuleOfTheOther(t *testing.T) {
	j := newJob(t)
	j.inMySQL(everyRule, j.copyRule())
	first := j.run()
	awaitReady(t, first, http.StatusOK)
	j.rules = fields{"source": fields{"generate": fields{"mapping": `root = [{"id": "other", "transform": "'wrong'"}]`, "interval": "1h"}}}
	j.output["transactional_id"], j.input["instance_id"] = j.Name+"-other", "two"
	j.run().AwaitLog("Loaded rules")
	time.Sleep(2 * time.Second) // for the first job to read the history
	assert.Equal(t, 1, strings.Count(first.Log(), "Loaded rules"))
}

func TestADamagedRecordOfTheHistoryStopsNoJob(t *testing.T) {
	j := newJob(t)
	link := j.throughProxy(j.inMySQL(everyRule, j.copyRule()))
	sluice := j.run()
	awaitReady(t, sluice, http.StatusOK)
	sluice.Stop()
	j.Send(&kgo.Record{Topic: "sluice.jobs", Key: fmt.Appendf(nil, "group/%[1]s/rules/-%%40%[1]s/version/2/X", j.Name), Value: []byte(`{"version":1,"nu`)})
	link.Down()
	sluice.Restart()
	j.feed(`{"n":0}`)
	j.expect(j.out, `{"n":0}`)
	assert.Regexp(t, `the record at sluice.jobs:0:\d+ is skipped`, sluice.Log())
}

func TestTopicsThatNoRuleNamesDelayNoOther(t *testing.T) {
	bothWays(t, func(t *testing.T, j *job) {
		const unnamed = 200
		var names []string
		var records []*kgo.Record
		for i := range unnamed {
			names = append(names, fmt.Sprintf("%s.unnamed%d", j.Name, i))
			records = append(records, &kgo.Record{Topic: names[i], Value: []byte(`{}`)})
		}
		require.NoError(t, j.Create(t.Context(), 1, nil, names...))
		j.input["topics"] = append(names, j.in)
		j.inMySQL(everyRule, rule{ID: "copy", SourceTopic: j.in, TargetTopic: j.out}, rule{ID: "noise", Filter: "this.noise", Transform: "drop()"})
		j.run()
		j.feed(`{"n":0}`)
		j.expect(j.out, `{"n":0}`)
		results, err := j.Consumer([]string{j.out, j.dead}, kgo.FetchMaxWait(50*time.Millisecond))
		require.NoError(t, err)
		defer results.Close()

		patience, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
		defer cancel()
		j.Send(records...)
		var longest time.Duration
		passedFirst := 0
		for n, letters := 1, 0; letters < unnamed; n++ {
			sent, arrived := time.Now(), false
			j.feed(numbers(n, n+1)...)
			for !arrived {
				require.NoError(t, patience.Err())
				results.PollFetches(patience).EachRecord(func(r *kgo.Record) {
					if arrived = arrived || string(r.Value) == numbers(n, n+1)[0]; r.Topic == j.dead && !r.Attrs.IsControl() {
						letters++
					}
				})
			}
			if longest = max(longest, time.Since(sent)); letters == 0 {
				passedFirst++
			}
			time.Sleep(50 * time.Millisecond)
		}
		t.Logf("the longest delay was %s", longest)
		assert.Greater(t, passedFirst, 5, "records of the healthy topic that passed while the others waited")
	})
}

// withTables gives the job a table of shops and a block list, both polled from MySQL.
func (j *job) withTables(table *workload.RulesTable, interval string) {
	j.edit(table, "CREATE TABLE shops (id INT PRIMARY KEY, name TEXT)", "CREATE TABLE blocked (id INT PRIMARY KEY)")
	j.edit(table, "INSERT INTO shops VALUES (1, 'one'), (2, 'two'), (3, 'three')", "INSERT INTO blocked VALUES (2)")
	tables := fields{}
	for _, name := range []string{"shops", "blocked"} {
		poll := fields{"driver": "mysql", "dsn": table.DSN, "query": "SELECT * FROM " + name, "interval": interval, "snapshot": true}
		tables[name] = fields{"key": "id", "source": fields{"sql_poll": poll}}
	}
	j.rules["tables"] = tables
}

func TestTablesThatAreTruncatedAndReloadedGiveNoNullAndUnblockNobody(t *testing.T) {
	j := newJob(t)
	table := j.inMySQL(everyRule, rule{ID: "r", Filter: "lookup('blocked', this.n) == nil", Transform: "{shop: lookup('shops', this.n).name}", TargetTopic: j.out})
	j.withTables(table, "200ms")
	sluice := j.run()
	awaitReady(t, sluice, http.StatusOK)
	j.edit(table, "TRUNCATE shops", "TRUNCATE blocked")
	harness.Eventually(t, "both tables to be held", func() bool { return sluice.Metric("sluice_snapshot_held") == 2 })
	j.feed(numbers(1, 4)...)
	want := []string{`{"shop":"one"}`, `{"shop":"three"}`}
	assert.Equal(t, want, j.drained(j.out))

	j.edit(table, "INSERT INTO shops VALUES (1, 'uno'), (2, 'due'), (3, 'tre')", "INSERT INTO blocked VALUES (3)")
	harness.Eventually(t, "both tables to be accepted", func() bool { return sluice.Metric("sluice_snapshot_held") == 0 })
	j.feed(numbers(1, 4)...)
	assert.Equal(t, append(want, `{"shop":"uno"}`, `{"shop":"due"}`), j.drained(j.out))
}

func TestARuleThatComesWithItsRowNeverRunsWithoutIt(t *testing.T) {
	j := newJob(t)
	table := j.inMySQL(everyRule, rule{ID: "none", Filter: "this.n < 0"})
	j.withTables(table, "1h")
	shops := j.rules["tables"].(fields)["shops"].(fields)
	j.sections["input_resources"] = []any{fields{"label": "shops", "sql_poll": shops["source"].(fields)["sql_poll"]}}
	shops["source"] = fields{"resource": "shops"}
	sluice := j.run()
	awaitReady(t, sluice, http.StatusOK)
	j.edit(table, "INSERT INTO shops VALUES (4, 'four')", "INSERT INTO blocked VALUES (4)",
		fmt.Sprintf(`INSERT INTO rules (id, transform, target_topic) VALUES ('new', '[lookup("shops", 4).name, lookup("blocked", 4).id]', '%s')`, j.out))
	j.probe(`["four",4]`)
	assert.Equal(t, []string{`["four",4]`}, slices.Compact(j.drained(j.out)))
}

// Threads overtake each other, and replicas take partitions over, while the rule's number rises.
func TestAPartitionNeverGoesBackToOlderRules(t *testing.T) {
	j := newJob(t)
	table := j.inMySQL(everyRule, rule{ID: "r", Transform: "[partition, 0]", TargetTopic: j.out})
	j.sections["pipeline"] = fields{"threads": 8, "processors": []any{
		fields{"sleep": fields{"duration": "${! random_int(max: 40) }ms"}}, fields{"rules": j.rules},
	}}
	j.input["max_batch_records"] = 1
	delete(j.input, "instance_id")
	eager := j.run()
	j.rules["source"].(fields)["sql_poll"].(fields)["interval"] = "1h"
	awaitReady(t, j.run(), http.StatusOK)
	const versions = 12
	for version := 1; version <= versions; version++ {
		j.edit(table, fmt.Sprintf("UPDATE rules SET transform = '[partition, %d]'", version))
		for range 10 {
			j.feedTo(j.in, 0, numbers(0, 6)...)
			j.feedTo(j.in, 1, numbers(0, 6)...)
			time.Sleep(50 * time.Millisecond)
		}
	}
	eager.Stop()
	j.feedTo(j.in, 0, "{}")
	j.feedTo(j.in, 1, "{}")

	var newest [2]int
	results := j.drained(j.out)
	for _, result := range results {
		var partition, version int
		_, err := fmt.Sscanf(result, "[%d,%d]", &partition, &version)
		require.NoError(t, err)
		require.GreaterOrEqual(t, version, newest[partition])
		newest[partition] = version
	}
	assert.Len(t, results, 2*(versions*60+1))
	assert.Greater(t, min(newest[0], newest[1]), versions/2)
}

func TestARecordGetsTheResultsOfOnlyOneSideOfASwapThatIsRolledBack(t *testing.T) {
	for name, command := range map[string][]string{"replay": {"replay", "--rule", "new"}, "backfill": {"backfill", "--rule", "new", "--from", "earliest"}} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			old := rule{ID: "old", Transform: "'old'", TargetTopic: j.out}
			table := j.inMySQL(everyRule, old)
			j.rules["isolation"] = "rule"
			sluice := j.run()
			awaitReady(t, sluice, http.StatusOK)
			j.change(sluice, table, "UPDATE rules SET id = 'new', transform = '+'")
			j.feed(`{}`)
			j.onlyLetter(0)
			j.change(sluice, table, `UPDATE rules SET transform = '"new"'`)
			j.feed(`{}`)
			j.expect(j.out, "new")
			out, code := j.command(command...)
			require.Zero(t, code, out)
			if name == "backfill" { // Only a replay that sees the new rule in force can know that it has taken the old one's place.
				out, _ = j.command("replay")
				require.Contains(t, out, "0 kept, 1 superseded")
			}

			j.change(sluice, table, `UPDATE rules SET id = 'old', transform = '"old"'`)
			out, code = j.command("replay")
			require.Zero(t, code, out)
			assert.Equal(t, []string{"new", "new"}, j.drained(j.out))
		})
	}
}
