//go:build real

package redispoll_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/proxy"
)

// run takes fields in which NAME stands for the test's prefix.
func run(t *testing.T, r *polltest.Redis, fields string) *polltest.Stream {
	return polltest.Run(t, fmt.Sprintf("input: {redis_poll: {url: %q, interval: 50ms, snapshot: true, %s}}", r.URL, strings.ReplaceAll(fields, "NAME", r.Name)))
}

func TestEachTypeGivesItsRows(t *testing.T) {
	t.Parallel()
	r := polltest.NewRedis(t)
	r.Do("HSET", "hash", "b", `{"z": 1.10, "a": 18446744073709551615}`, "a", "\ufeff{}\r\n")
	r.Do("RPUSH", "list", `{"n":2}`, `{"n":1}`)
	r.Do("SADD", "set", "10.0.0.2", "10.0.0.1", `"上"`)
	r.Do("ZADD", "zset", 2.5, `{"n":1}`, "-inf", `{"n":2}`)
	r.Do("SET", "array", "\ufeff[\r\n {\"n\": 1},\r\n {\"n\": 2}\r\n]")
	r.Do("HSET", "row:2", "z", "1", "a", "")
	r.Do("SET", "row:1", `{"n":1}`)
	for fields, want := range map[string]string{
		"key: NAMEhash":                        `[{},{"z":1.10,"a":18446744073709551615}]`,
		"key: NAMEhash, key_column: id":        `[{"id":"a"},{"id":"b","z":1.10,"a":18446744073709551615}]`,
		"key: NAMElist":                        `[{"n":2},{"n":1}]`,
		"key: NAMEset, format: text":           `[{"value":"\"上\""},{"value":"10.0.0.1"},{"value":"10.0.0.2"}]`,
		"key: NAMEzset, score_column: rank":    `[{"rank":"-Infinity","n":2},{"rank":2.5,"n":1}]`,
		"key: NAMEarray":                       `[{"n":1},{"n":2}]`,
		"key: NAMEabsent":                      `[]`,
		`pattern: "NAMErow:*", key_column: id`: `[{"id":"NAMErow:1","n":1},{"id":"NAMErow:2","a":"","z":"1"}]`,
	} {
		assert.Equal(t, strings.ReplaceAll(want, "NAME", r.Name), run(t, r, fields).Await(1)[0], fields)
	}
}

func TestAPatternFindsEveryKeyOnce(t *testing.T) {
	t.Parallel()
	r := polltest.NewRedis(t)
	var want []string
	for i := range 2500 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, i))
		r.Do("SET", fmt.Sprintf(":%04d", i), want[i])
	}
	assert.Equal(t, "["+strings.Join(want, ",")+"]", run(t, r, `pattern: "NAME:*"`).Await(1)[0])
}

func TestABadValueFailsTheWholeSnapshotAndIsNotShown(t *testing.T) {
	t.Parallel()
	r := polltest.NewRedis(t)
	r.Do("HSET", "broken", "a", "{}", "b", `{"card": 4111`)
	r.Do("RPUSH", "number", "4111")
	r.Do("RPUSH", "binary", "4111\xff")
	r.Do("HSET", "twice", "a", `{"id": 4111}`)
	r.Do("XADD", "stream", "*", "a", "4111")
	for fields, want := range map[string]string{
		"key: NAMEbroken":                `the entry "b" cannot be a row, since it holds broken JSON`,
		"key: NAMEnumber":                "it is not a JSON object",
		"key: NAMEbinary, format: text":  "not UTF-8",
		"key: NAMEtwice, key_column: id": `it has a column "id" already`,
		"key: NAMEstream":                "is a stream",
		`pattern: "NAMEnum*"`:            "matches the pattern and is a list",
	} {
		stream := run(t, r, fields)
		stream.AwaitLog(want)
		assert.Empty(t, stream.Rows())
		assert.NotContains(t, stream.Log(), "4111")
	}
}

func TestASilentServerTimesOutAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	r := polltest.NewRedis(t)
	p, err := proxy.TCP(r.Client.Options().Addr)
	require.NoError(t, err)
	defer p.Close()
	r.URL = strings.Replace(r.URL, r.Client.Options().Addr, p.Addr(), 1)
	stream := run(t, r, "key: NAME, timeout: 500ms")
	stream.AwaitLog("Redis has nothing under")
	p.Stall()
	stream.AwaitLog("no progress for 500ms")
	p.Heal()
	stream.Await(len(stream.Rows()) + 2)
}

func TestAWrongPasswordIsNotShown(t *testing.T) {
	t.Parallel()
	r := polltest.NewRedis(t)
	r.URL = "redis://nobody:hunter2@" + r.Client.Options().Addr
	stream := run(t, r, "key: NAME")
	stream.AwaitLog("WRONGPASS")
	assert.NotContains(t, stream.Log(), "hunter2")
}
