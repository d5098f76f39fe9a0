package checker

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

const sent = 5000

// faultless gives what a right pipeline makes of the records from..to-1.
func faultless(from, to int) (records []*kgo.Record) {
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for i := from; i < to; i++ {
		for _, result := range workload.Orders.Results(i) {
			r := &kgo.Record{Topic: "out." + result.Topic, Value: result.Value()}
			if result.Key != "" {
				r.Key = []byte(result.Key)
				r.Partition = int32(java.Partition(r, workload.TargetPartitions))
			}
			records = append(records, r)
		}
	}
	return records
}

func check(records []*kgo.Record, consumed func(int) bool) Findings {
	c := New(workload.Orders, "out.", sent)
	for _, r := range records {
		c.Observe(r)
	}
	return c.Finish(consumed)
}

// firstWith finds a source record that has so many results.
func firstWith(results int) (i int) {
	for len(workload.Orders.Results(i)) != results {
		i++
	}
	return i
}

func TestEachAnomalyIsCountedAsItself(t *testing.T) {
	type records = []*kgo.Record
	whole := firstWith(4) // all, two items, shop
	for name, test := range map[string]struct {
		spoil func(of records) records // the results of that one record
		want  Anomalies
	}{
		"none":              {func(of records) records { return of }, Anomalies{}},
		"a lost record":     {func(records) records { return nil }, Anomalies{Lost: 4}},
		"a lost result":     {func(of records) records { return of[1:] }, Anomalies{Lost: 1, Partial: 1}},
		"a replay":          {func(of records) records { return append(of, of...) }, Anomalies{Duplicated: 4}},
		"swapped elements":  {func(of records) records { return records{of[0], of[2], of[1], of[3]} }, Anomalies{Reordered: 1}},
		"another partition": {func(of records) records { of[0].Partition = (of[0].Partition + 1) % 3; return of }, Anomalies{Misplaced: 1}},
		"another key":       {func(of records) records { of[0].Key = nil; return of }, Anomalies{Wrong: 1, Lost: 1, Partial: 1}},
		"another topic":     {func(of records) records { of[0].Topic = "out.items"; return of }, Anomalies{Wrong: 1, Lost: 1, Partial: 1}},
		"another value": {func(of records) records {
			of[2].Value = bytes.Replace(of[2].Value, []byte(`"sku":1`), []byte(`"sku":2`), 1)
			return of
		}, Anomalies{Wrong: 1, Lost: 1, Partial: 1}},
		"two snapshots": {func(of records) records {
			of[3].Headers = []kgo.RecordHeader{{Key: workload.StampHeader, Value: []byte("2")}}
			return of
		}, Anomalies{Partial: 1}},
		"a stranger": {func(of records) records { return append(of, &kgo.Record{Topic: "out.all", Value: []byte("{}")}) }, Anomalies{Wrong: 1}},
		"an aborted source": {func(of records) records {
			return append(of, &kgo.Record{Topic: "out.all", Value: workload.Orders.Feed.Value(workload.FirstAborted)})
		}, Anomalies{Aborted: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			findings := check(slices.Concat(faultless(0, whole), test.spoil(faultless(whole, whole+1)), faultless(whole+1, sent)), nil)
			assert.Equal(t, test.want, findings.Anomalies)
			assert.Equal(t, test.want == Anomalies{}, findings.Err() == nil)
		})
	}
}

func TestOvertakingCountsOnlyWithinASourcePartition(t *testing.T) {
	assert.NotZero(t, check(append(faultless(sent/2, sent), faultless(0, sent/2)...), nil).Reordered)

	byPartition, feed := faultless(0, sent), workload.Orders.Feed
	slices.SortStableFunc(byPartition, func(a, b *kgo.Record) int {
		return feed.Number(b.Value)%feed.TotalPartitions() - feed.Number(a.Value)%feed.TotalPartitions()
	})
	assert.NoError(t, check(byPartition, nil).Err())
}

func TestAResultBesideADeadLetterIsPartial(t *testing.T) {
	leaked := &kgo.Record{Topic: "out.all", Value: workload.Orders.Feed.Value(firstWith(1))}
	assert.Equal(t, Anomalies{Wrong: 1, Partial: 1}, check(append(faultless(0, sent), leaked), nil).Anomalies)
}

func TestResultsMustEndWhereTheOffsetsDo(t *testing.T) {
	end := firstWith(4)
	consumed := func(i int) bool { return i < end }
	assert.NoError(t, check(faultless(0, end), consumed).Err())
	assert.Equal(t, Anomalies{Partial: 1}, check(faultless(0, end+1), consumed).Anomalies)
}

func TestValuesCompareExactlyButForSpelling(t *testing.T) {
	const want = `{"n":9007199254740993,"x":1.50,"s":"a&b","l":[true,null]}`
	for got, same := range map[string]bool{
		`{"l":[true,null], "s":"a\u0026b", "x":15e-1, "n":9007199254740993}`: true,
		`{"n":9007199254740992,"x":1.50,"s":"a&b","l":[true,null]}`:          false,
		`{"n":9007199254740993,"x":"1.50","s":"a&b","l":[true,null]}`:        false,
		`{"n":9007199254740993,"x":1.50,"s":"a&b","l":[false,null]}`:         false,
		`{"n":9007199254740993,"x":1.50,"s":"a&b","l":[true,null],"more":1}`: false,
		`{"n":9007199254740993,"x":1.50,"x":1.50,"l":[true,null]}`:           false,
		want + "x": false,
	} {
		assert.Equal(t, same, new(comparer).same([]byte(got), []byte(want)), got)
	}
}

func TestKeysHashAsInTheJavaClient(t *testing.T) {
	for key, hash := range map[string]int32{"21": -973932308, "abc": 479470107, "foobar": -790332482} {
		assert.Equal(t, hash, int32(murmur2([]byte(key))), key)
	}
}
