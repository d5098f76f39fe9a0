package kafkatxn_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// These tests run the components in another program than `sluice`, which checks no config and watches no failure.

// logLines receives each line of a log, and drops those that nobody waits for.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

// await fails the test if the stream ends before its log has the text.
func (l logLines) await(t *testing.T, ended <-chan error, text string) {
	t.Helper()
	for timeout := time.After(harness.Patience); ; {
		select {
		case line := <-l:
			if strings.Contains(line, text) {
				return
			}
		case err := <-ended:
			require.FailNow(t, "the stream has ended", "with the error %v", err)
		case <-timeout:
			require.FailNow(t, "the log lacks a line", text)
		}
	}
}

// remaker is a processor that makes its result with NewMessage.
type remaker struct{}

func (remaker) Close(context.Context) error { return nil }

func (remaker) Process(_ context.Context, msg *service.Message) (service.MessageBatch, error) {
	value, err := msg.AsBytes()
	return service.MessageBatch{service.NewMessage(value)}, err
}

func embed(t *testing.T, kafka *harness.Kafka, processor string) (log logLines, ended chan error) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("remake", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
		return remaker{}, nil
	}))
	builder, log, ended := env.NewStreamBuilder(), make(logLines, 1000), make(chan error, 1)
	builder.SetLogger(slog.New(slog.NewTextHandler(log, nil)))
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
input: {kafka_txn: {seed_brokers: [%[1]q], topics: [%[2]s.in], consumer_group: %[2]s}}
pipeline: {processors: [ %[3]s: {} ]}
output: {kafka_txn: {seed_brokers: [%[1]q], transactional_id: t, topic: %[2]s.out}}`, kafka.Brokers, kafka.Name, processor)))
	stream, err := builder.Build()
	require.NoError(t, err)
	go func() { ended <- stream.Run(context.Background()) }()
	t.Cleanup(func() { assert.NoError(t, stream.StopWithin(harness.Patience)) })
	return log, ended
}

func TestAMessageThatHasLostItsRecordIsNeverWrittenApartFromItsOffset(t *testing.T) {
	kafka := harness.FakeKafka(t)
	in, out := kafka.Topic("in", 1), kafka.Topic("out", 1)
	kafka.Send(&kgo.Record{Topic: in, Value: []byte("1")})
	log, ended := embed(t, kafka, "remake")
	log.await(t, ended, "with Message.Copy, and not with NewMessage")
	assert.Empty(t, kafka.Records(out))
	assert.Zero(t, kafka.Progress(in))
}

func TestAFatalErrorDoesNotLookLikeTheEndOfTheInput(t *testing.T) {
	kafka := harness.FakeKafka(t)
	in := kafka.Topic("in", 1)
	kafka.Topic("out", 1)
	var pastTheEnd kadm.Offsets
	pastTheEnd.AddOffset(in, 0, 100, -1)
	require.NoError(t, kafka.Admin.CommitAllOffsets(t.Context(), kafka.Name, pastTheEnd))
	log, ended := embed(t, kafka, "noop")
	log.await(t, ended, "Failed to connect to kafka_txn: group "+kafka.Name+" is at offset 100")
}
