//go:build real

package e2e

import (
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/proxy"
)

// joinWithNewProtocol has another application join the job's group with group.protocol=consumer.
func (j *job) joinWithNewProtocol() *kgo.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(j.Brokers), kgo.ConsumerGroup(j.Name), kgo.ConsumeTopics(j.in), kgo.DisableAutoCommit(), kgo.ClientID("app"),
		kgo.ServerSideBalancer())
	require.NoError(j.t, err)
	j.t.Cleanup(client.Close)
	return client
}

// commitFromOutside commits an offset of the first partition of in, as a job does that joins no group.
func (j *job) commitFromOutside(offset int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(j.in, 0, offset, -1)
	return j.Admin.CommitAllOffsets(j.t.Context(), j.Name, offsets)
}

// leave stops a replica, and takes it out of its group at once.
func (j *job) leave(sluice *harness.Replica) {
	sluice.Stop()
	_, err := j.Admin.LeaveGroup(j.t.Context(), kadm.LeaveGroup(j.Name).InstanceIDs("one"))
	require.NoError(j.t, err)
}

// expire does to a group what offsets.retention.minutes does.
func (j *job) expire() {
	_, err := j.Admin.DeleteGroup(j.t.Context(), j.Name)
	require.NoError(j.t, err)
}

// stops expects a replica to exit for a reason.
func (j *job) stops(sluice *harness.Replica, reason string) {
	j.t.Helper()
	sluice.AwaitLog(reason)
	require.Equal(j.t, 1, sluice.AwaitExit())
}

// cursor runs `sluice cursor`, with the config between the words before and after it.
func (j *job) cursor(before string, after ...string) (output string, code int) {
	return harness.Command(j.t, slices.Concat([]string{"cursor"}, strings.Fields(before), []string{harness.File(j.t, "sluice.yaml", j.config())}, after))
}

func (j *job) setCursor(to ...string) string {
	j.t.Helper()
	output, code := j.cursor("set", to...)
	require.Zero(j.t, code, output)
	return output
}

func TestAGroupOfTheNewProtocolIsTakenOverAtItsOffsets(t *testing.T) {
	j := newJob(t)
	j.feed(numbers(0, 10)...)
	app := j.joinWithNewProtocol()
	var read []*kgo.Record
	harness.Eventually(t, "the application to read", func() bool {
		read = append(read, app.PollFetches(nil).Records()...) //nolint:staticcheck // A nil context does not wait.
		return len(read) == 10
	})
	require.NoError(t, app.CommitRecords(t.Context(), read[5]))
	j.diagnosis(`client "app"`, "of its own")
	app.Close()
	j.run()
	j.expect(j.out, numbers(6, 10)...)
}

func TestAJobWhoseOffsetsAreGoneStopsUntilItsStartIsSet(t *testing.T) {
	j := newJob(t)
	j.input["start_offset"] = "latest"
	require.NoError(t, j.commitFromOutside(0)) // as a release that remembered nothing has left it
	j.feed(numbers(0, 5)...)
	sluice := j.run()
	j.AwaitDrained(j.in)
	j.leave(sluice)
	j.feed(numbers(5, 10)...)
	j.expire()

	j.stops(j.run(), "has read "+j.in+" before.*sluice cursor set")
	j.diagnosis("its offsets there are gone", "sluice cursor set")
	output, code := j.cursor("set", j.in+":0:5")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, j.in+":1 has no offset either")
	j.setCursor("latest", j.in+":0:5")
	j.run()
	j.expect(j.out, numbers(0, 10)...)
}

func TestAJobThatLostTheOffsetsOfOneTopicStops(t *testing.T) {
	j := newJob(t)
	j.match(`in.*`)
	sluice := j.run()
	sluice.AwaitLog("first start of group")
	late := j.Topic("in-late", 1)
	j.feedTo(late, 0, "once")
	j.expect(j.out, "once")
	j.leave(sluice)
	_, err := j.Admin.DeleteOffsets(t.Context(), j.Name, kadm.TopicsSet{late: {0: {}}})
	require.NoError(t, err)
	j.stops(j.run(), "has read "+late+" before")
}

func TestATopicRecreatedWhileItsGroupVanishedIsReadFromItsStartOnce(t *testing.T) {
	j := newJob(t)
	j.input["start_offset"] = "latest"
	sluice := j.run()
	sluice.AwaitLog("Reading 2 partitions")
	j.leave(sluice)
	j.expire()
	j.recreate("in", 2)
	j.Client = harness.KafkaAt(t, j.Brokers).Client // The old client knows the old topic.
	j.feed(numbers(0, 5)...)
	sluice = j.run()
	j.expect(j.out, numbers(0, 5)...)

	j.leave(sluice)
	j.expire()
	j.stops(j.run(), "has read "+j.in+" before")
}

func TestAJobRunsWithoutTheJobsTopicAndSaysWhatToGrant(t *testing.T) {
	j := newJob(t)
	link := j.Proxy()
	link.Answer(kmsg.Metadata, func(request kmsg.Request) kmsg.Response {
		asked := request.(*kmsg.MetadataRequest).Topics
		if len(asked) != 1 || asked[0].Topic == nil || *asked[0].Topic != "sluice.jobs" {
			return nil
		}
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), j.Client.Client)
		if err != nil {
			return nil
		}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: asked[0].Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response
	})
	j.connectTo(link.Addr())
	output, code := j.command("doctor")
	assert.Zero(t, code)
	assert.Regexp(t, `warning +topic sluice.jobs .*\n.*--operation Write --topic sluice.jobs`, output)
	j.feed("a")
	sluice := j.run()
	j.expect(j.out, "a")
	assert.Equal(t, 1, strings.Count(sluice.Log(), "Grant Create, Read and Write"), sluice.Log())
}

func TestCursorShowsAndMovesTheOffsetsOfAStoppedJob(t *testing.T) {
	j := newJob(t)
	now := time.Now()
	j.Send(&kgo.Record{Topic: j.in, Value: []byte("old"), Timestamp: now.Add(-2 * time.Hour)}, &kgo.Record{Topic: j.in, Value: []byte("new"), Timestamp: now})
	output, _ := j.cursor("show")
	assert.Regexp(t, j.in+`:0 +none +2 +2\n(?s:.*)has not started yet`, output)
	assert.Regexp(t, j.in+`:0 +none +1 +1\n`, j.setCursor(now.Add(-time.Hour).Format(time.RFC3339)))
	offsets, err := j.Admin.FetchOffsets(t.Context(), j.Name)
	require.NoError(t, err)
	topics, err := j.Admin.ListTopics(t.Context(), j.in)
	require.NoError(t, err)
	id := topics[j.in].ID
	assert.Regexp(t, fmt.Sprintf(`^sluice \S+ %x$`, id[:]), offsets[j.in][0].Metadata)

	sluice := j.run()
	j.expect(j.out, "new")
	output, _ = j.cursor("show")
	assert.Regexp(t, j.in+`:0 +2 +2 +0\n`, output)
	output, code := j.cursor("set --timeout 2s", "earliest")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "stop every replica")
	j.leave(sluice)

	for to, refusal := range map[string]string{
		j.in + ":0:3": "give one from 0 to 2", j.in + ":2:0": "reads no partition", "yesterday": "TOPIC:PARTITION:OFFSET", "earliest latest": "give one of them", "": "say where",
	} {
		output, code := j.cursor("set", strings.Fields(to)...)
		assert.Equal(t, 1, code, to)
		assert.Contains(t, output, refusal)
	}
	j.setCursor("earliest")
	j.run()
	j.expect(j.out, "new", "old", "new")
}

func TestASecondJobInAGroupExitsAndNamesTheFirst(t *testing.T) {
	t.Parallel()
	for _, instance := range []string{"one", "two"} {
		t.Run("as "+instance, func(t *testing.T) {
			j := newJob(t)
			first := j.run()
			first.AwaitLog("Reading 2 partitions")
			j.input["instance_id"], j.output["transactional_id"] = instance, j.Name+"-second"
			second := j.run()
			j.diagnosis("another job, whose transactional_id is .?"+j.Name, "of its own")
			j.stops(second, `Stopping: .*another job, whose transactional_id is \W+`+j.Name+`\W+: client`)
			j.feed("a")
			j.expect(j.out, "a")
			assert.Zero(t, first.Metric("sluice_kafka_restarts_total"))
		})
	}
}

func TestOfTwoJobsThatJoinAGroupAtOnceTheLaterExits(t *testing.T) {
	j := newJob(t)
	link := j.Proxy()
	j.connectTo(link.Addr())
	release := link.Block(kmsg.JoinGroup)
	defer release()
	first := j.run()
	first.AwaitLog("first start of group")
	var joining atomic.Bool
	link.Observe(func(r proxy.Request) { joining.CompareAndSwap(false, r.Key() == kmsg.OffsetFetch) })
	j.input["instance_id"], j.output["transactional_id"] = "two", j.Name+"-second"
	second := j.run()
	harness.Eventually(t, "the second job to find the group empty", joining.Load)
	release()
	j.stops(second, "Stopping: .*another job")
	j.feed("a")
	j.feedTo(j.in, 1, "b")
	assert.ElementsMatch(t, []string{"a", "b"}, harness.Values(j.Await(2, j.out)))
	assert.False(t, first.Exited())
}

func TestTheDoctorSeesAJobThatCommitsWithoutJoining(t *testing.T) {
	j := newJob(t)
	j.feed(numbers(0, 1000)...)
	require.NoError(t, j.commitFromOutside(1))
	go func() {
		for offset := int64(2); t.Context().Err() == nil; offset++ {
			_ = j.commitFromOutside(offset % 1000)
			time.Sleep(100 * time.Millisecond)
		}
	}()
	j.diagnosis("its offsets move", "Stop that job")
}

// withoutTopicIDs are the last versions of the requests that name topics only by name.
var withoutTopicIDs = map[kmsg.Key]int16{kmsg.Metadata: 9, kmsg.Fetch: 12, kmsg.Produce: 12, kmsg.OffsetCommit: 8, kmsg.OffsetFetch: 8, kmsg.TxnOffsetCommit: 5}

func TestAClusterThatGainsOrLosesTopicIDsRepeatsNothing(t *testing.T) {
	j := newJob(t)
	link := j.Proxy()
	j.connectTo(link.Addr())
	j.inline(rule{ID: "copy", TargetTopic: j.out, Filter: "this.n >= 0"})
	link.CapVersions(withoutTopicIDs)
	j.feed(append(numbers(0, 5), "not JSON")...)
	sluice := j.run()
	j.expect(j.out, numbers(0, 5)...)
	j.Await(1, j.dead)
	j.inline(rule{ID: "copy", TargetTopic: j.out})
	replay := func() {
		output, code := j.command("replay")
		require.Zero(t, code, output)
	}
	replay()
	want := append(numbers(0, 5), "not JSON")
	for i, caps := range []map[kmsg.Key]int16{nil, withoutTopicIDs} {
		link.CapVersions(caps)
		link.Cut()
		j.feed(numbers(10*i+10, 10*i+15)...)
		want = append(want, numbers(10*i+10, 10*i+15)...)
		j.expect(j.out, want...)
		sluice.Stop()
		sluice.Restart()
		replay()
	}
	j.feed(numbers(99, 100)...)
	j.expect(j.out, append(want, numbers(99, 100)...)...)
}

// polled is a job that polls a MySQL table, and commits its cursor to a topic of its own.
type polled struct {
	*job
	db          *sql.DB
	dsn         *mysql.Config
	poll        fields
	cursorTopic string
}

func newPolled(t *testing.T) *polled {
	p := &polled{job: newJob(t)}
	var err error
	p.dsn, err = mysql.ParseDSN(p.inMySQL(everyRule).DSN) // for its database
	require.NoError(t, err)
	p.db, err = sql.Open("mysql", p.dsn.FormatDSN())
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.db.Close() })
	_, err = p.db.ExecContext(t.Context(), "CREATE TABLE t (n INT AUTO_INCREMENT PRIMARY KEY)")
	require.NoError(t, err)
	p.cursorTopic = p.Name + ".cursors"
	p.poll = fields{
		"driver": "mysql", "dsn": p.dsn.FormatDSN(), "query": "SELECT n FROM t", "interval": "200ms",
		"cursor": fields{"columns": []string{"n"}, "commit_with": "out", "topic": p.cursorTopic, "delay": "0s"},
	}
	p.output["topic"] = p.out
	maps.Copy(p.sections, fields{"input": fields{"label": p.Name, "sql_poll": p.poll}, "pipeline": fields{}, "output": fields{"label": "out", "kafka_txn": p.output}})
	return p
}

func (p *polled) insert() {
	_, err := p.db.ExecContext(p.t.Context(), "INSERT INTO t VALUES ()")
	require.NoError(p.t, err)
}

func TestAPollWhoseCursorIsGoneStopsUntilItsStartIsSet(t *testing.T) {
	p := newPolled(t)
	p.output["transaction_timeout"] = "3s"
	p.insert()
	sluice := p.run()
	p.expect(p.out, numbers(1, 2)...)
	_, err := p.Admin.DeleteTopic(t.Context(), p.cursorTopic)
	require.NoError(t, err)
	p.insert()
	const reason = "was stored in topic .* is gone.*sluice cursor set"
	p.stops(sluice, reason)
	p.stops(p.run(), reason)
	p.diagnosis("is gone", "sluice cursor set")
	p.setCursor("1")
	p.run()
	p.expect(p.out, numbers(1, 3)...)
}

func TestAReplayWhosePositionIsGoneStopsUntilItIsSet(t *testing.T) {
	j := newJob(t)
	j.inline(rule{ID: "copy", TargetTopic: j.out, Filter: "this.n >= 0"})
	j.feed("first")
	j.run()
	j.Await(1, j.dead)
	j.inline(j.copyRule())
	topic := j.Name + ".cursors"
	output, code := j.command("replay", "--cursor-topic", topic)
	require.Zero(t, code, output)
	_, err := j.Admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)

	output, code = j.command("replay", "--cursor-topic", topic)
	require.Equal(t, 1, code, output)
	assert.Contains(t, output, "sluice cursor set --replay")
	output, code = j.cursor("set --replay --cursor-topic "+topic, "latest")
	require.Zero(t, code, output)
	j.feed("second")
	j.Await(2, j.dead)
	output, code = j.command("replay", "--cursor-topic", topic)
	require.Zero(t, code, output)
	j.expect(j.out, "first", "second")
}

func TestTheCursorTopicIsCreatedUnderAHostsPolicy(t *testing.T) {
	t.Parallel()
	for host, allows := range map[string]func(name, value string) bool{
		"a least size": func(name, value string) bool {
			n, _ := strconv.Atoi(value)
			return name != "segment.bytes" || n >= 50<<20
		},
		"no size":       func(name, _ string) bool { return name != "segment.bytes" },
		"no compaction": func(name, _ string) bool { return name != "cleanup.policy" },
	} {
		t.Run(host, func(t *testing.T) {
			p := newPolled(t)
			link := p.Proxy()
			link.Answer(kmsg.CreateTopics, func(request kmsg.Request) kmsg.Response {
				asked := request.(*kmsg.CreateTopicsRequest).Topics[0]
				for _, setting := range asked.Configs {
					if !allows(setting.Name, *setting.Value) {
						return &kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{
							{Topic: asked.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new(setting.Name + " is not allowed")},
						}}
					}
				}
				return nil
			})
			p.connectTo(link.Addr())
			if !allows("cleanup.policy", "compact") {
				p.diagnosis("cannot be created.*cleanup.policy is not allowed", "--create")
				return
			}
			p.insert()
			p.run()
			p.expect(p.out, numbers(1, 2)...)
		})
	}
}

func TestAStandbyTakesOverFromAPollerThatCannotReachTheDatabase(t *testing.T) {
	p := newPolled(t)
	direct := p.dsn.FormatDSN()
	link, err := proxy.TCP(p.dsn.Addr)
	require.NoError(t, err)
	t.Cleanup(link.Close)
	p.dsn.Addr = link.Addr()
	p.poll["dsn"], p.poll["cursor"].(fields)["instance_id"] = p.dsn.FormatDSN(), "a"
	p.insert()
	holder := p.run()
	p.expect(p.out, numbers(1, 2)...)
	p.poll["dsn"], p.poll["cursor"].(fields)["instance_id"] = direct, "b"
	standby := p.run()
	standby.AwaitLog("Standing by")

	link.Down()
	p.insert()
	p.expect(p.out, numbers(1, 3)...)
	holder.AwaitLog("Handing the cursor(?s:.*)Standing by")
}
