package redissource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/internal/poll/dberr"
)

const keysAtOnce = 1000

// reading is one poll. It sorts hashes, sets and keys, so that unchanged data gives an unchanged snapshot.
type reading struct {
	client   *redis.Client
	progress func()
	rows     *rowWriter
}

// key reads a whole key with one command, so that it sees the key as it was at one moment.
func (r reading) key(ctx context.Context, key string) error {
	kind, err := r.client.Type(ctx, key).Result()
	if err != nil {
		return err
	}
	var entries []entry
	switch kind {
	case "none": // This is no error: Redis deletes a collection when it becomes empty.
	case "string":
		value, err := r.client.Get(ctx, key).Result()
		if err != nil {
			return err
		}
		return r.rows.writeAll(key, value)
	case "hash":
		entries, err = hashEntries(r.client.HGetAll(ctx, key).Result())
	case "list":
		entries, err = listEntries(r.client.LRange(ctx, key, 0, -1).Result())
	case "set":
		var members []string
		members, err = r.client.SMembers(ctx, key).Result()
		slices.Sort(members)
		entries, err = listEntries(members, err)
	case "zset":
		entries, err = scoredEntries(r.client.ZRangeWithScores(ctx, key, 0, -1).Result())
	default:
		err = &dberr.Fault{Cause: fmt.Sprintf("the key %q is a %s", key, kind), Remedy: "name a hash, list, set, sorted set or string"}
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = r.rows.write(entries[i])
	}
	return err
}

func hashEntries(hash map[string]string, err error) (entries []entry, _ error) {
	for _, field := range slices.Sorted(maps.Keys(hash)) {
		entries = append(entries, entry{name: field, value: hash[field]})
	}
	return entries, err
}

func listEntries(values []string, err error) (entries []entry, _ error) {
	for i, value := range values {
		entries = append(entries, entry{name: strconv.Itoa(i), value: value})
	}
	return entries, err
}

func scoredEntries(members []redis.Z, err error) (entries []entry, _ error) {
	for i := range members {
		value, _ := members[i].Member.(string)
		entries = append(entries, entry{name: strconv.Itoa(i), value: value, score: &members[i].Score})
	}
	return entries, err
}

// pattern reads a row from each key that matches.
func (r reading) pattern(ctx context.Context, pattern string) error {
	if err := r.refuseCluster(ctx); err != nil {
		return err
	}
	var keys []string
	for at, more := uint64(0), true; more; more = at != 0 {
		found, next, err := r.client.Scan(ctx, at, pattern, keysAtOnce).Result()
		if err != nil {
			return err
		}
		r.progress()
		keys, at = append(keys, found...), next
	}
	slices.Sort(keys)
	for some := range slices.Chunk(slices.Compact(keys), keysAtOnce) { // SCAN may give a key twice.
		if err := r.keys(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// refuseCluster asks with HELLO, which no ACL can forbid, and then with INFO, for a server that is older than that.
func (r reading) refuseCluster(ctx context.Context) error {
	answer, err := r.client.Do(ctx, "HELLO", cmp.Or(r.client.Options().Protocol, 3)).Result()
	if err != nil {
		answer, err = r.client.Info(ctx, "cluster").Result()
	}
	if _, refused := errors.AsType[redis.Error](err); refused {
		return &dberr.Fault{Cause: "Sluice cannot tell whether the server is one node of a Redis Cluster: " + err.Error(), Remedy: "let the user run INFO"}
	}
	if clusterMode.MatchString(fmt.Sprint(answer)) {
		return &dberr.Fault{Cause: "the server is one node of a Redis Cluster, and holds only some of the keys", Remedy: "keep the rows in one key, on that node"}
	}
	return err
}

// clusterMode matches the answer to HELLO, which is a map or a list, and that to INFO.
var clusterMode = regexp.MustCompile(`\bmode[: ]cluster\b|cluster_enabled:1`)

func (r reading) keys(ctx context.Context, keys []string) error {
	pipe := r.client.Pipeline()
	kinds := make([]*redis.StatusCmd, len(keys))
	for i, key := range keys {
		kinds[i] = pipe.Type(ctx, key)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	replies := make([]redis.Cmder, len(keys))
	for i, key := range keys {
		switch kind := kinds[i].Val(); kind {
		case "hash":
			replies[i] = pipe.HGetAll(ctx, key)
		case "string", "none":
			replies[i] = pipe.Get(ctx, key)
		default:
			return &dberr.Fault{Cause: fmt.Sprintf("the key %q matches the pattern and is a %s", key, kind), Remedy: "narrow the pattern to hashes and strings"}
		}
	}
	_, _ = pipe.Exec(ctx) // Each reply carries its own error.
	for i, reply := range replies {
		if err := r.writeReply(keys[i], reply); err != nil {
			return err
		}
	}
	return nil
}

// writeReply writes the row of one key. It skips a key that was deleted after the scan.
func (r reading) writeReply(key string, reply redis.Cmder) error {
	if err := reply.Err(); errors.Is(err, redis.Nil) {
		return nil
	} else if err != nil {
		return err
	}
	if hash, isHash := reply.(*redis.MapStringStringCmd); isHash {
		return r.rows.writeHash(key, hash.Val())
	}
	return r.rows.write(entry{name: key, value: reply.(*redis.StringCmd).Val()})
}
