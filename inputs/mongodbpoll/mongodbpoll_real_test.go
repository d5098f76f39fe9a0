//go:build real

package mongodbpoll_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
)

func run(t *testing.T, m *polltest.Mongo, fields string) *polltest.Stream {
	return polltest.Run(t, fmt.Sprintf("input: {mongodb_poll: {url: %q, database: %s, collection: c, interval: 1h, %s}}", m.URL, m.Name(), fields))
}

func TestValuesArriveAsStored(t *testing.T) {
	t.Parallel()
	stored, want := []string{`"_id":{"$oid":"65e0a1b2c3d4e5f601234567"}`}, []string{`"_id":"65e0a1b2c3d4e5f601234567"`}
	for i, c := range [][2]string{
		{`"\"上海\n"`, `"\"上海\n"`},
		{`-7`, `-7`},
		{`{"$numberLong":"9223372036854775807"}`, `9223372036854775807`},
		{`0.1`, `0.1`},
		{`{"$numberDouble":"NaN"}`, `"NaN"`},
		{`{"$numberDecimal":"123456789012345678901234567890.10"}`, `123456789012345678901234567890.10`},
		{`{"$numberDecimal":"1.5E+40"}`, `1.5E+40`},
		{`{"$numberDecimal":"-Infinity"}`, `"-Infinity"`},
		{`true`, `true`},
		{`null`, `null`},
		{`{"$date":"2024-03-01T01:02:03.5+08:00"}`, `"2024-02-29T17:02:03.5Z"`},
		{`{"$date":{"$numberLong":"-1"}}`, `"1969-12-31T23:59:59.999Z"`},
		{`{"$binary":{"base64":"AP8=","subType":"00"}}`, `"AP8="`},
		{`{"$uuid":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}`, `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{`{"z":[1,[],{}],"a":{"$numberLong":"2"}}`, `{"z":[1,[],{}],"a":2}`},
		{`{"$timestamp":{"t":1,"i":2}}`, `{"$timestamp":{"t":1,"i":2}}`},
		{`{"$regularExpression":{"pattern":"a\"","options":"i"}}`, `{"$regularExpression":{"pattern":"a\"","options":"i"}}`},
		{`{"$code":"f()"}`, `{"$code":"f()"}`},
		{`{"$minKey":1}`, `{"$minKey":1}`},
	} {
		stored, want = append(stored, fmt.Sprintf(`"c%d":%s`, i, c[0])), append(want, fmt.Sprintf(`"c%d":%s`, i, c[1]))
	}
	m := polltest.NewMongo(t)
	m.Put("c", "{"+strings.Join(stored, ",")+"}")
	assert.Equal(t, "{"+strings.Join(want, ",")+"}", run(t, m, "").Await(1)[0])
}

func TestAFindAndAnAggregation(t *testing.T) {
	t.Parallel()
	m := polltest.NewMongo(t)
	m.Put("c", `{"_id":1,"n":5}`, `{"_id":2,"n":7}`, `{"_id":3,"n":1}`)
	for fields, want := range map[string]string{
		`filter: '{"n": {"$gt": 1}}', sort: '{"n": -1}', projection: '{"_id": 0}'`: `[{"n":7},{"n":5}]`,
		`filter: '{"n": 0}'`: `[]`,
		`pipeline: '[{"$group": {"_id": "all", "sum": {"$sum": "$n"}}}]'`: `[{"_id":"all","sum":13}]`,
	} {
		assert.Equal(t, want, run(t, m, "snapshot: true, "+fields).Await(1)[0])
	}
}

func TestAQueryThatFailsAfterItsFirstDocumentsGivesNoSnapshot(t *testing.T) {
	t.Parallel()
	m := polltest.NewMongo(t)
	var documents []bson.M
	for n := 500; n >= 0; n-- {
		documents = append(documents, bson.M{"n": n})
	}
	_, err := m.Collection("c").InsertMany(t.Context(), documents)
	require.NoError(t, err)
	stream := run(t, m, `snapshot: true, projection: '{"inverse": {"$divide": [1, "$n"]}}'`)
	stream.AwaitLog("by zero")
	assert.Empty(t, stream.Rows())
}

func TestAMistypedCollectionIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	m := polltest.NewMongo(t)
	stream := run(t, m, "snapshot: true")
	stream.AwaitLog(`has no collection "c"`)
	assert.Empty(t, stream.Rows())
	require.NoError(t, m.CreateCollection(t.Context(), "c"))
	assert.Equal(t, "[]", stream.Await(1)[0])
}

func TestAStopEndsTheQueryOnTheServer(t *testing.T) {
	t.Parallel()
	m := polltest.NewMongo(t)
	m.Put("c", `{"_id":1}`)
	running := func() int {
		var reply struct{ Inprog []bson.Raw }
		command := bson.D{{Key: "currentOp", Value: 1}, {Key: "ns", Value: m.Name() + ".c"}}
		require.NoError(t, m.Client().Database("admin").RunCommand(t.Context(), command).Decode(&reply))
		return len(reply.Inprog)
	}
	stream := run(t, m, `timeout: 1h, filter: '{"$where": "for (;;) sleep(50)"}'`)
	harness.Eventually(t, "the query to start", func() bool { return running() == 1 })
	stream.Stop()
	harness.Eventually(t, "the query to end", func() bool { return running() == 0 })
}

func TestAWrongPasswordIsNotShown(t *testing.T) {
	t.Parallel()
	m := polltest.NewMongo(t)
	address, err := url.Parse(m.URL)
	require.NoError(t, err)
	address.User = url.UserPassword("nobody", "hunter2")
	m.URL = address.String()
	stream := run(t, m, "")
	stream.AwaitLog("Authentication failed")
	assert.NotContains(t, stream.Log(), "hunter2")
}
