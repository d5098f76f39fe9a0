package kafka

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/tests/fakes"
)

func TestAJournalGivesEachOfItsOwnEntriesOnce(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	defer cluster.Close()
	conn := Connection{Seeds: cluster.ListenAddrs(), ClientID: "test"}
	client, err := kgo.NewClient(conn.Options()...)
	require.NoError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	open := func(subject string, readOnly bool) history.Journal {
		journal := RulesHistory{Connection: conn, CursorKey: "job", Subject: subject}.Journal(readOnly, &fakes.Log{}, &JobsWarning{})
		t.Cleanup(journal.Close)
		return journal
	}
	read := func(journal history.Journal) (keys []string, startedOver bool) {
		entries, startedOver, err := journal.Read(t.Context())
		require.NoError(t, err)
		for _, e := range entries {
			keys = append(keys, e.Key)
		}
		return keys, startedOver
	}

	observer := open("a", true)
	keys, _ := read(observer)
	require.Empty(t, keys)
	topics, err := admin.ListTopics(t.Context())
	require.NoError(t, err)
	require.Empty(t, topics, "a command creates no topic")

	own, other := open("a", false), open("a/b", false)
	require.NoError(t, own.Append(t.Context(), history.Entry{Key: "1", Value: []byte("x")}))
	require.NoError(t, other.Append(t.Context(), history.Entry{Key: "2", Value: []byte("x")}))
	keys, _ = read(observer)
	require.Equal(t, []string{"1"}, keys)
	require.NoError(t, own.Append(t.Context(), history.Entry{Key: "3"}))
	keys, _ = read(observer)
	require.Equal(t, []string{"3"}, keys)

	large := make([]byte, 2<<20)
	_, _ = rand.Read(large)
	require.ErrorIs(t, own.Append(t.Context(), history.Entry{Key: "4", Value: large}), history.ErrTooLarge)

	read(own)
	_, err = admin.DeleteTopic(t.Context(), JobsTopic)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, startedOver, err := own.Read(t.Context())
		return err == nil && startedOver
	}, requestTimeout, heartbeatEvery/10)
}
