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
	read := func(journal history.Journal) (keys []string) {
		entries, startedOver, err := journal.Read(t.Context())
		require.NoError(t, err)
		require.False(t, startedOver)
		for _, e := range entries {
			keys = append(keys, e.Key)
		}
		return keys
	}

	observer := open("a", true)
	require.Empty(t, read(observer))
	topics, err := admin.ListTopics(t.Context())
	require.NoError(t, err)
	require.Empty(t, topics, "a command creates no topic")

	own, other := open("a", false), open("a/b", false)
	require.NoError(t, own.Append(t.Context(), history.Entry{Key: "1", Value: []byte("x")}))
	require.NoError(t, other.Append(t.Context(), history.Entry{Key: "2", Value: []byte("x")}))
	require.Equal(t, []string{"1"}, read(observer))
	require.NoError(t, own.Append(t.Context(), history.Entry{Key: "3"}))
	require.Equal(t, []string{"3"}, read(observer))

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
