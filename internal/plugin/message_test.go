package plugin_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/record"
)

func messageOf(source *record.Entry) *service.Message {
	return plugin.Emit(context.Background(), []*record.Entry{source}, false)[0]
}

func randomRecord(rng *rand.Rand) (rec record.Record) {
	texts := [][]byte{nil, {}, []byte("null"), []byte("a"), {0xff, 0}}
	names := []string{"a", "b", "", "kafka_topic", "kafka_key", "target_topic", "rule_id"}
	rec.Key, rec.Value = texts[rng.IntN(len(texts))], texts[rng.IntN(len(texts))]
	for range rng.IntN(5) {
		rec.Headers = append(rec.Headers, record.Header{Key: names[rng.IntN(len(names))], Value: texts[rng.IntN(len(texts))]})
	}
	return rec
}

func TestAMessageCarriesARecordAsExactlyAsAPack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		read := randomRecord(rng)
		source := &record.Entry{Topic: "in", Partition: 2, Offset: 7, Timestamp: time.UnixMilli(5), Key: read.Key, Value: read.Value, Headers: read.Headers}
		packed := plugin.PackOf(plugin.Emit(context.Background(), []*record.Entry{source}, true)[0]).Records[0]
		msg := messageOf(source)
		require.Equal(t, packed, plugin.Read(msg))
		require.Equal(t, record.Entry{Topic: "in", Partition: 2, Offset: 7, Timestamp: time.UnixMilli(5)}, plugin.Position(msg))

		result := randomRecord(rng)
		result.Original, result.Target, result.Rule = source, "out", "clean"
		require.Equal(t, result, plugin.Read(plugin.Write(msg, &packed, &result)))
	}
}

func TestEditsToMetadataReachTheHeaders(t *testing.T) {
	header := func(key, value string) record.Header { return record.Header{Key: key, Value: []byte(value)} }
	msg := messageOf(&record.Entry{Topic: "in", Headers: []record.Header{
		header("kept", "1"), header("changed", "1"), header("token", "secret"), header("kept", "2"), header("changed", "2"),
	}})
	msg.MetaDelete("token")
	msg.MetaSetMut("changed", 3)
	require.Equal(t, []record.Header{header("kept", "1"), header("kept", "2"), header("changed", "3")}, plugin.Read(msg).Headers)
}

func TestAValueThatCannotBeEncodedFailsItsRecord(t *testing.T) {
	msg := messageOf(&record.Entry{Topic: "in", Value: []byte("{}")})
	msg.SetStructured(map[string]any{"n": math.NaN()})
	require.ErrorContains(t, plugin.Read(msg).Err, "NaN")
}
