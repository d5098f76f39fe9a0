//go:build real

package mongodbpoll_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/sluice/sluice/internal/poll/mongosource"
	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/servers"
)

func replicaSet(t *testing.T) string {
	server, url, err := servers.MongoDB.With("--replSet", "one").Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	url += "/?directConnection=true"
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	require.NoError(t, err)
	defer client.Disconnect(context.Background()) //nolint:errcheck // The server ends with the test.
	members := bson.M{"_id": "one", "members": bson.A{bson.M{"_id": 0, "host": server.Port.Addr()}}}
	require.NoError(t, client.Database("admin").RunCommand(t.Context(), bson.M{"replSetInitiate": members}).Err())
	harness.Eventually(t, "a primary", func() bool {
		var hello struct {
			Primary bool `bson:"isWritablePrimary"`
		}
		return client.Database("admin").RunCommand(t.Context(), bson.M{"hello": 1}).Decode(&hello) == nil && hello.Primary
	})
	return url
}

func TestADocumentThatMovesInAnIndexIsReadOnce(t *testing.T) {
	t.Parallel()
	const count = 5000
	for name, url := range map[string]string{"a lone server": harness.Env(t, servers.MongoDB.Variable), "a replica set": replicaSet(t)} {
		t.Run(name, func(t *testing.T) {
			client, err := mongo.Connect(options.Client().ApplyURI(url))
			require.NoError(t, err)
			c := client.Database(harness.Unique()).Collection("c")
			t.Cleanup(func() { _, _ = c.Database().Drop(context.Background()), client.Disconnect(context.Background()) })
			documents := make([]bson.M, count)
			for i := range documents {
				documents[i] = bson.M{"_id": i, "score": i, "text": "word"}
			}
			_, err = c.InsertMany(t.Context(), documents)
			require.NoError(t, err)
			_, err = c.Indexes().CreateMany(t.Context(), []mongo.IndexModel{{Keys: bson.M{"score": 1}}, {Keys: bson.M{"text": "text"}}})
			require.NoError(t, err)

			ctx, stop := context.WithCancel(t.Context())
			var updater sync.WaitGroup
			defer updater.Wait()
			defer stop()
			updater.Go(func() {
				for ctx.Err() == nil {
					_, _ = c.UpdateByID(ctx, rand.N(count), bson.M{"$set": bson.M{"score": rand.N(count)}})
				}
			})
			once := func(query mongosource.Query) ([]string, error) {
				source, err := mongosource.New(mongosource.Config{URL: url, Database: c.Database().Name(), Collection: "c", Query: query})
				require.NoError(t, err)
				defer source.Close()
				return polltest.Once(t.Context(), polltest.Poller(source))
			}
			for _, query := range []mongosource.Query{
				{Filter: `{"score": {"$gte": 0}}`},
				{Sort: `{"score": -1}`},
				{Pipeline: `[{"$match": {"score": {"$gte": 0}}}]`},
			} {
				for range 8 {
					rows, err := once(query)
					require.NoError(t, err)
					distinct := map[string]bool{}
					for _, id := range polltest.Column(t, "_id", rows) {
						distinct[id] = true
					}
					require.Equal(t, []int{count, count}, []int{len(rows), len(distinct)}, fmt.Sprint(query))
				}
			}

			rows, err := once(mongosource.Query{Filter: `{"$text": {"$search": "word"}}`})
			if strings.Contains(url, "directConnection") {
				require.NoError(t, err)
				require.Len(t, rows, count)
			} else {
				require.ErrorContains(t, err, "replica set")
			}
		})
	}
}
