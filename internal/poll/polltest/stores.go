package polltest

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

// Redis is a test's part of the Redis server: the keys that begin with Name.
type Redis struct {
	URL, Name string
	Client    *redis.Client

	t testing.TB
}

// NewRedis deletes its keys when the test ends.
func NewRedis(t testing.TB) *Redis {
	r := &Redis{URL: harness.Env(t, servers.Redis.Variable), Name: harness.Unique(), t: t}
	conf, err := redis.ParseURL(r.URL)
	require.NoError(t, err)
	r.Client = redis.NewClient(conf)
	t.Cleanup(func() {
		ctx := context.Background()
		r.Client.Del(ctx, r.Client.Keys(ctx, r.Name+"*").Val()...)
		_ = r.Client.Close()
	})
	return r
}

// Do runs a command on the key that is Name followed by suffix.
func (r *Redis) Do(command, suffix string, args ...any) {
	r.t.Helper()
	require.NoError(r.t, r.Client.Do(context.Background(), append([]any{command, r.Name + suffix}, args...)...).Err())
}

// Mongo is an empty MongoDB database that lasts as long as a test.
type Mongo struct {
	URL string
	*mongo.Database

	t testing.TB
}

// NewMongo makes a database on the shared server.
func NewMongo(t testing.TB) *Mongo {
	url := harness.Env(t, servers.MongoDB.Variable)
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	require.NoError(t, err)
	m := &Mongo{URL: url, Database: client.Database(harness.Unique()), t: t}
	t.Cleanup(func() {
		_ = m.Drop(context.Background())
		_ = client.Disconnect(context.Background())
	})
	return m
}

// Put inserts documents, given in Extended JSON, in the place of any with the same _id.
func (m *Mongo) Put(collection string, documents ...string) {
	m.t.Helper()
	for _, text := range documents {
		var document bson.Raw
		require.NoError(m.t, bson.UnmarshalExtJSON([]byte(text), false, &document), text)
		_, err := m.Collection(collection).ReplaceOne(context.Background(), bson.M{"_id": document.Lookup("_id")}, document, options.Replace().SetUpsert(true))
		require.NoError(m.t, err)
	}
}
