//go:build real

package e2e

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	_ "modernc.org/sqlite"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
)

const defaultTopicBytes = 1<<20 + 12

func (j *job) failEverything() {
	j.inline(rule{ID: "r", Transform: `fail("` + strings.Repeat("never ", 200) + `")`, TargetTopic: j.out})
}

func (j *job) sizeDeadLetterTopic(bytes int) {
	j.dead = j.Topic("sized-dead", 1, fmt.Sprint("max.message.bytes=", bytes))
	j.output["dead_letter_topic"] = j.dead
}

// wideZstd looks megabytes back, as the Java client does. The Go client looks back 64 kB.
type wideZstd struct{}

func (wideZstd) Compress(_ *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w, _ := zstd.NewWriter(nil)
	return w.EncodeAll(src, nil), kgo.CodecZstd
}

func TestADeadLetterTopicSizedByTheManualTakesWhateverItsSourceTook(t *testing.T) {
	j := newJob(t)
	j.sizeDeadLetterTopic(defaultTopicBytes + 2000)
	j.output["compression"] = "none"
	j.failEverything()
	var sent []*kgo.Record
	send := func(compression kgo.Opt, records ...*kgo.Record) {
		producer := harness.KafkaAt(t, j.Brokers, compression, kgo.ProducerBatchMaxBytes(8<<20))
		for _, r := range records {
			r.Topic = j.in
			producer.Send(r)
		}
		sent = append(sent, records...)
	}
	send(kgo.ProducerBatchCompression(kgo.Lz4Compression()), &kgo.Record{Value: []byte("small")}, &kgo.Record{Value: append(noise(900_000), make([]byte, 560_000)...)})
	send(kgo.ProducerBatchCompression(kgo.GzipCompression()), &kgo.Record{Value: fmt.Appendf(nil, "%x", noise(850_000))})
	send(kgo.WithCompressor(wideZstd{}), &kgo.Record{Value: bytes.Repeat(noise(700_000), 4)})
	send(kgo.ProducerBatchCompression(kgo.NoCompression()),
		&kgo.Record{Value: noise(defaultTopicBytes - 80)},
		&kgo.Record{Value: noise(defaultTopicBytes - 4100), Headers: slices.Repeat([]kgo.RecordHeader{{Key: "k", Value: []byte("v")}}, 1000)},
		&kgo.Record{Value: noise(400_000)}, &kgo.Record{Value: noise(400_000)}, &kgo.Record{Value: noise(400_000)})
	sluice := j.run()
	harness.Eventually(t, "the letters, or a wait", func() bool { return j.Progress(j.in) == len(sent) || sluice.Metric(waitingGauge) > 0 })
	require.True(t, slices.Equal(harness.Values(sent), harness.Values(j.Records(j.dead))), "the letters are not the records")
	assert.Zero(t, sluice.Metric("sluice_kafka_aborts_total"))
	assert.Contains(t, j.replay(), fmt.Sprint(len(sent), " failed again"))
}

// hideSettings has the brokers answer as they do without the DescribeConfigs grant.
func (j *job) hideSettings() {
	j.proxied().Answer(kmsg.DescribeConfigs, func(request kmsg.Request) kmsg.Response {
		response := kmsg.NewPtrDescribeConfigsResponse()
		for _, asked := range request.(*kmsg.DescribeConfigsRequest).Resources {
			response.Resources = append(response.Resources, kmsg.DescribeConfigsResponseResource{
				ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: kerr.TopicAuthorizationFailed.Code,
			})
		}
		return response
	})
}

func TestALetterIsOfferedToATopicWhoseLimitIsHidden(t *testing.T) {
	j := newJob(t)
	j.in = j.Topic("roomy", 1, "max.message.bytes=3000000")
	j.input["topics"] = []string{j.in}
	j.sizeDeadLetterTopic(3_002_000)
	j.failEverything()
	j.hideSettings()
	j.squeezed(3_000_000).Send(&kgo.Record{Topic: j.in, Value: noise(2_000_000)})
	sluice := j.run()
	harness.Eventually(t, "the letter, or a wait", func() bool { return j.Progress(j.in) == 1 || sluice.Metric(waitingGauge) > 0 })
	assert.Len(t, j.Records(j.dead), 1)
}

func TestDoctorWantsRoomForTheHeadersOfALetter(t *testing.T) {
	j := newJob(t)
	report, _ := j.command("doctor")
	assert.Contains(t, report, fmt.Sprintf("warning  dead-letter topic %s takes %d bytes", j.dead, defaultTopicBytes))
	j.sizeDeadLetterTopic(defaultTopicBytes + 2000)
	report, _ = j.command("doctor")
	assert.NotContains(t, report, "dead-letter topic "+j.dead+" takes")
}

func TestAPolledRowThatWaitsIsNamedByItsCursor(t *testing.T) {
	j := newJob(t)
	path := filepath.Join(t.TempDir(), "rows.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (40), (41), (42)")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	delete(j.output, "dead_letter_topic")
	j.inline(rule{ID: "r", Transform: `this.id == 41 ? fail("no") : this`, TargetTopic: j.out})
	j.sections["output"] = fields{"label": "out", "kafka_txn": j.output}
	j.sections["input"] = fields{"label": j.Name, "sql_poll": fields{
		"driver": "sqlite", "dsn": path, "query": "SELECT id FROM t", "interval": "1s", "cursor": fields{"columns": []string{"id"}, "commit_with": "out"},
	}}
	sluice := j.run()
	sluice.AwaitLog("waits at")
	assert.Contains(t, sluice.Log(), "waits at the row with id = 41")
}

func TestALetterKeepsTheRecordsOwnSluiceHeaders(t *testing.T) {
	j := newJob(t)
	j.failEverything()
	own := []kgo.RecordHeader{{Key: "sluice_topic", Value: []byte("upstream")}, {Key: "trace", Value: []byte("t")}, {Key: "sluice_error", Value: []byte("earlier")}}
	j.Send(&kgo.Record{Topic: j.in, Value: []byte("{}"), Headers: own})
	j.run()
	j.Await(1, j.dead)
	j.replay() // It goes back once.
	j.inline(j.copyRule())
	j.replay()
	assert.Equal(t, own, j.Await(1, j.out)[0].Headers)
}

func TestAReplayThatCannotGoOnEndsAndSaysWhy(t *testing.T) {
	t.Parallel()
	for why, obstruct := range map[string]func(*job){
		"the gate waits for": func(j *job) {
			down, err := net.Listen("tcp", "127.0.0.1:0") // It never answers.
			require.NoError(j.t, err)
			j.t.Cleanup(func() { _ = down.Close() })
			j.pollRules("root@tcp("+down.Addr().String()+")/rules", everyRule)
		},
		"its dead letter cannot be written": func(j *job) {
			_, err := j.Admin.AlterTopicConfigs(j.t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000")}}, j.dead)
			require.NoError(j.t, err)
		},
	} {
		t.Run(why, func(t *testing.T) {
			j := newJob(t)
			j.failEverything()
			value := string(noise(5000))
			j.feed(value)
			j.run()
			j.onlyLetter(0)
			obstruct(j)
			output, code := j.command("replay", "--timeout", "4s")
			assert.Equal(t, 1, code)
			assert.Regexp(t, "no progress for 4s: .*"+why, output)

			j.inline(rule{ID: "r", TargetTopic: j.out})
			j.replay()
			j.expect(j.out, value)
		})
	}
}

func TestLettersThatCompressWellAreReadInBoundedMemory(t *testing.T) {
	j := newJob(t)
	const letters, boundMiB = 600, 300
	value := fmt.Appendf(nil, `{"fill":%q,"n":1}`, strings.Repeat("a", 900_000))
	var backlog []*kgo.Record
	for i := range letters {
		letter := &kgo.Record{Topic: j.dead, Value: value}
		for name, text := range map[string]string{"topic": j.in, "partition": "0", "offset": fmt.Sprint(i), "timestamp_ms": "-1", "job": j.Name} {
			letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: "sluice_" + name, Value: []byte(text)})
		}
		backlog = append(backlog, letter)
	}
	j.squeezed(1 << 20).Send(backlog...)
	j.inline(rule{ID: "r", Transform: "this.n", TargetTopic: j.out})
	config := harness.File(t, "sluice.yaml", j.config())
	for _, args := range [][]string{{"replay"}, {"rules", "try", "--topic", j.dead, "--last", fmt.Sprint(letters), "--json"}} {
		peak := peakMiBOf(t, append(args, config))
		t.Logf("%s: %d MiB", args[0], peak)
		assert.Less(t, peak, int64(boundMiB), args[0])
	}
	assert.Len(t, j.Records(j.out), letters)
}

func peakMiBOf(t *testing.T, args []string) int64 {
	binary, err := process.Sluice()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	running, err := process.Start(cmd, filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer running.Kill()
	var peak float64
	harness.Eventually(t, "sluice "+args[0]+" to end", func() bool {
		peak = max(peak, running.PeakMiB())
		return running.Exited()
	})
	require.Zero(t, running.ExitCode(), running.LogTail())
	return int64(peak)
}

func TestOffsetsThatRetentionTookFromAnIdlePartitionAreCountedOnce(t *testing.T) {
	j := newJob(t)
	j.feed(numbers(0, 5)...)
	sluice := j.run()
	j.AwaitDrained(j.in)
	sluice.Stop()
	j.feed(numbers(5, 20)...)
	var end kadm.Offsets
	end.AddOffset(j.in, 0, 20, -1)
	_, err := j.Admin.DeleteRecords(t.Context(), end)
	require.NoError(t, err)

	sluice.Restart()
	j.AwaitDrained(j.in)
	harness.Eventually(t, "the loss to be counted, and no lag", func() bool {
		return sluice.Metric("sluice_kafka_offsets_lost_total") == 15 && sluice.Metric("sluice_kafka_lag") == 0
	})
	sluice.Restart()
	j.feed(`{"n":5}`)
	assert.Equal(t, numbers(0, 6), j.drained(j.out))
	assert.Zero(t, sluice.Metric("sluice_kafka_offsets_lost_total"))
}

// sendStamped writes a record batch itself, since the client cannot write a time past 2262.
func (j *job) sendStamped(millis int64) {
	r := kmsg.Record{Value: []byte("{}")}
	r.Length = int32(len(r.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{Magic: 2, FirstTimestamp: millis, MaxTimestamp: millis, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: 1, Records: r.AppendTo(nil)}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	topics, err := j.Admin.ListTopics(j.t.Context(), j.in)
	require.NoError(j.t, err)
	request := kmsg.NewPtrProduceRequest()
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: j.in, TopicID: topics[j.in].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: raw}}}}
	response, err := request.RequestWith(j.t.Context(), j.Broker(int(topics[j.in].Partitions[0].Leader)))
	require.NoError(j.t, err)
	require.Zero(j.t, response.Topics[0].Partitions[0].ErrorCode)
}

func TestASourceTimePast2262IsNotTakenForAnother(t *testing.T) {
	j := newJob(t)
	j.in = j.Topic("lenient", 1, "message.timestamp.after.max.ms=9223372036854775807")
	j.input["topics"] = []string{j.in}
	j.feed(`{"n":0}`)
	j.sendStamped(1_700_000_000_000_000) // microseconds, by mistake
	j.run()
	letter, cause := j.onlyLetter(1)
	assert.Contains(t, cause, "microseconds")
	assert.Equal(t, []string{"1700000000000000"}, header(letter, "sluice_timestamp_ms"))
}
