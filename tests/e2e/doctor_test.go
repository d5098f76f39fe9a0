//go:build real

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
)

// diagnosis expects the doctor to find a fault, and to follow it with a remedy. Both are regular expressions.
func (j *job) diagnosis(fault, remedy string) (output string) {
	j.t.Helper()
	var code int
	output, code = j.command("doctor")
	assert.Equal(j.t, 1, code)
	assert.Regexp(j.t, `FAULT +.*`+fault+`.*\n(?: {11}.*\n)*? +-> .*`+remedy, output)
	return output
}

func TestTheDoctorPassesAHealthyJobAndDisturbsNothing(t *testing.T) {
	j := newJobOn(t, strictKafka) // which would create a topic that is merely asked about
	j.logIn(withPassword("SCRAM-SHA-512", password))
	j.inMySQL(everyRule, j.copyRule())
	j.output["allow_auto_topic_creation"], j.output["dead_letter_topic"] = true, j.Name+".later"
	healthy := func() string {
		output, code := j.command("doctor")
		require.Zero(t, code, output)
		require.Contains(t, output, "0 faults, 0 warnings.")
		return output
	}
	assert.Contains(t, healthy(), "will be created")
	topics, err := j.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(j.Name+".later"))
	groups, err := j.Admin.ListGroups(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, groups, j.Name)

	sluice := j.run()
	j.feed("before")
	j.expect(j.out, "before") // by then a new cluster has a group coordinator to ask
	j.AwaitDrained(j.in)
	restarts := sluice.Metric("sluice_kafka_restarts_total")
	assert.Contains(t, healthy(), "has 1 member, and is 0 offsets behind")
	j.feed("after")
	assert.Equal(t, []string{"before", "after"}, j.drained(j.out))
	assert.Equal(t, restarts, sluice.Metric("sluice_kafka_restarts_total"), "a fenced job would have started afresh")
}

func TestTheDoctorTellsConnectionFaultsApart(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-password"
	for name, test := range map[string]struct {
		connect       func(*job)
		fault, remedy string
	}{
		"no TLS":             {func(j *job) { j.connectTo(strict.listeners["TLS"]) }, "expects TLS", "tls.enabled"},
		"needless TLS":       {func(j *job) { j.secure("TLS"); j.connectTo(j.Brokers) }, "does not speak TLS", "remove tls"},
		"unknown authority":  {func(j *job) { j.secure("TLS")["root_cas"] = strict.client.cert }, "unknown authority", "root_cas_file"},
		"no certificate":     {func(j *job) { j.secure("MUTUAL") }, "refused the TLS handshake", "client_certs"},
		"no login":           {func(j *job) { j.secure("LOGIN") }, "expects a login", "Set sasl"},
		"a needless login":   {func(j *job) { j.logIn(withPassword("PLAIN", wrong)); j.secure("TLS") }, "expects no login", "Remove sasl"},
		"wrong for PLAIN":    {func(j *job) { j.logIn(withPassword("PLAIN", wrong)) }, "refused the login", "password"},
		"wrong for SCRAM":    {func(j *job) { j.logIn(withPassword("SCRAM-SHA-256", wrong)) }, "refused the login", "password"},
		"output on the side": {func(j *job) { j.output["seed_brokers"] = []string{harness.Env(t, "SLUICE_TEST_KAFKA")} }, "input is on cluster", "at_least_once"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJobOn(t, strictKafka)
			test.connect(j)
			assert.NotContains(t, j.diagnosis(test.fault, test.remedy), wrong)
		})
	}
}

func TestTheDoctorNamesEachMissingPermission(t *testing.T) {
	j := newJobOn(t, strictKafka)
	// A resource that has an ACL is closed to all that the ACL does not allow.
	_, err := j.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:"+user).AllowHosts("*").Operations(kadm.OpDescribe).
		ResourcePatternType(kadm.ACLPatternPrefixed).Topics(j.Name).Groups(j.Name).TransactionalIDs(j.Name))
	require.NoError(t, err)
	j.logIn(withPassword("PLAIN", password))
	output := j.diagnosis("source topic .* Read permission", "--operation Read --topic "+j.in)
	for _, grant := range []string{"Read --group " + j.Name, "Write --topic " + j.out, "Write --topic " + j.dead, "Write .* --transactional-id " + j.Name} {
		assert.Regexp(t, "--operation "+grant+"\n", output)
	}
}

func TestTheDoctorFindsFaultsInTopicsGroupsAndRules(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil         func(*job)
		fault, remedy string
	}{
		"missing source":   {func(j *job) { j.input["topics"] = []string{j.Name + ".typo"} }, "source topic .*typo does not exist", "--create"},
		"missing target":   {func(j *job) { j.inline(rule{ID: "r", TargetTopic: j.Name + ".typo"}) }, "target topic .*typo does not exist", "--create"},
		"forbidden target": {func(j *job) { j.output["allowed_topics"] = []string{"other.*"} }, "not in allowed_topics", "Add it"},
		"a loop":           {func(j *job) { j.inline(rule{ID: "r", TargetTopic: j.in}) }, "both written and read", "another topic"},
		"unnamed source":   {func(j *job) { j.inline(rule{ID: "r", SourceTopic: "other", TargetTopic: j.out}) }, "no rule names", "source_topic"},
		"compacted letters": {
			func(j *job) { j.output["dead_letter_topic"] = j.Topic("compact", 1, "cleanup.policy=compact") }, "is compacted", "cleanup.policy=delete",
		},
		"too few replicas": {
			func(j *job) { j.output["topic"] = j.Topic("thin", 1, "min.insync.replicas=9") }, "min.insync.replicas=9", "Add replicas",
		},
		"long timeout":   {func(j *job) { j.output["transaction_timeout"] = "20h" }, "transaction_timeout is 20h", "transaction.max.timeout.ms"},
		"bad rule":       {func(j *job) { j.inMySQL(everyRule, rule{ID: "typo", Filter: "this.a >> 1"}) }, "typo", "last good"},
		"no rules table": {func(j *job) { j.inMySQL("SELECT * FROM rulez") }, "rulez", ""},
		"offset past the end": {func(j *job) {
			var offsets kadm.Offsets
			offsets.AddOffset(j.in, 0, 99, -1)
			require.NoError(j.t, j.Admin.CommitAllOffsets(j.t.Context(), j.Name, offsets))
		}, "past the end", "sluice cursor set"},
		"a stranger in the group": {func(j *job) {
			stranger, err := kgo.NewClient(kgo.SeedBrokers(j.Brokers), kgo.ConsumerGroup(j.Name), kgo.ConsumeTopics(j.in), kgo.ClientID("stranger"))
			require.NoError(j.t, err)
			j.t.Cleanup(stranger.Close)
			harness.Eventually(j.t, "the stranger to join", func() bool { _, generation := stranger.GroupMetadata(); return generation > 0 })
		}, `client "stranger"`, "of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			test.spoil(j)
			j.diagnosis(test.fault, test.remedy)
		})
	}
}
