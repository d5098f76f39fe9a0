//go:build real

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/sluice/sluice/tests/harness"
)

// secure connects the job to a TLS listener of the strict cluster, and gives the tls field for further changes.
func (j *job) secure(listener string) fields {
	tls := fields{"enabled": true, "root_cas": strict.broker.cert}
	j.connectTo(strict.listeners[listener])
	j.both("tls", tls)
	return tls
}

func (j *job) logIn(login fields) {
	j.secure("LOGIN")
	j.both("sasl", []fields{login})
}

func withPassword(mechanism, password string) fields {
	return fields{"mechanism": mechanism, "username": user, "password": password}
}

// token is an unsigned JWT, which Kafka's default validator takes.
func token(expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"iat":%d,"exp":%d}`, user, expires.Add(-2*time.Hour).Unix(), expires.Unix())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

func TestEachWayToConnectCarriesRecords(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*job){
		"TLS": func(j *job) { j.secure("TLS") },
		"mutual TLS": func(j *job) {
			j.secure("MUTUAL")["client_certs"] = []fields{{"cert": strict.client.cert, "key": strict.client.key}}
		},
		"PLAIN":         func(j *job) { j.logIn(withPassword("PLAIN", password)) },
		"SCRAM-SHA-256": func(j *job) { j.logIn(withPassword("SCRAM-SHA-256", password)) },
		"SCRAM-SHA-512": func(j *job) { j.logIn(withPassword("SCRAM-SHA-512", password)) },
		"OAUTHBEARER":   func(j *job) { j.logIn(fields{"mechanism": "OAUTHBEARER", "token": token(time.Now().Add(time.Hour))}) },
	} {
		t.Run(name, func(t *testing.T) {
			bothWaysOn(t, strictKafka, func(t *testing.T, j *job) {
				connect(j)
				j.feed(numbers(0, 10)...)
				j.run()
				assert.Equal(t, numbers(0, 10), j.drained(j.out))
			})
		})
	}
}

func TestARefusedConnectionIsExplainedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-password"
	for name, test := range map[string]struct {
		connect func(*job)
		cause   string
	}{
		"an unknown broker certificate": {func(j *job) { j.secure("TLS")["root_cas"] = strict.client.cert }, "certificate"},
		"no client certificate":         {func(j *job) { j.secure("MUTUAL") }, "certificate"},
		"a wrong password":              {func(j *job) { j.logIn(withPassword("SCRAM-SHA-512", wrong)) }, "authentication"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJobOn(t, strictKafka)
			test.connect(j)
			j.feed("record")
			sluice := j.run()
			sluice.AwaitLog(`level=(warning|error).*(?i:` + test.cause + `)`)
			assert.NotContains(t, sluice.Log(), wrong)
			assert.Empty(t, j.Records(j.out))
		})
	}
}

func TestARenewedTokenFileIsPickedUp(t *testing.T) {
	j := newJobOn(t, strictKafka)
	file := harness.File(t, "token", token(time.Now().Add(-time.Hour)))
	j.logIn(fields{"mechanism": "OAUTHBEARER", "token_file": file})
	j.feed("record")
	j.run().AwaitLog(`level=(warning|error)`)
	require.NoError(t, os.WriteFile(file, []byte(token(time.Now().Add(time.Hour))+"\n"), 0o600))
	j.expect(j.out, "record")
}

func TestADenialIsRetriedAndFailsNoRecord(t *testing.T) {
	t.Parallel()
	// A resource that has an ACL is closed to all that the ACL does not allow.
	only := func(operation kadm.ACLOperation) *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(operation).ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	for name, deny := range map[string]func(*job) *kadm.ACLBuilder{
		"writing the target": func(j *job) *kadm.ACLBuilder { return only(kadm.OpDescribe).Topics(j.out) },
		"seeing the target":  func(j *job) *kadm.ACLBuilder { return only(kadm.OpCreate).Topics(j.out) },
		"reading the source": func(j *job) *kadm.ACLBuilder { return only(kadm.OpDescribe).Topics(j.in) },
		"the group":          func(j *job) *kadm.ACLBuilder { return only(kadm.OpDescribe).Groups(j.Name) },
		"transactions":       func(j *job) *kadm.ACLBuilder { return only(kadm.OpDescribe).TransactionalIDs(j.Name) },
	} {
		t.Run(name, func(t *testing.T) {
			bothWaysOn(t, strictKafka, func(t *testing.T, j *job) {
				acl := deny(j)
				_, err := j.Admin.CreateACLs(t.Context(), acl)
				require.NoError(t, err)
				j.logIn(withPassword("PLAIN", password))
				j.feed(numbers(0, 100)...)
				j.run().AwaitLog(`level=(warning|error).*(?i:authoriz)`)
				require.Zero(t, j.Progress(j.in))

				_, err = j.Admin.DeleteACLs(t.Context(), acl)
				require.NoError(t, err)
				assert.Equal(t, numbers(0, 100), j.drained(j.out))
				assert.Empty(t, j.drained(j.dead))
			})
		})
	}
}

func TestATopicIsCreatedOnlyWhenTheConfigAllowsIt(t *testing.T) {
	bothWaysOn(t, strictKafka, func(t *testing.T, j *job) {
		fresh := j.Name + ".fresh"
		j.inline(rule{ID: "copy", TargetTopic: fresh})
		j.feed("refused")
		sluice := j.run()
		j.onlyLetter(0)
		sluice.Stop()
		existing, err := j.Admin.ListTopics(t.Context())
		require.NoError(t, err)
		require.False(t, existing.Has(fresh))

		j.output["allow_auto_topic_creation"] = true
		j.feed("welcome")
		j.run()
		assert.Equal(t, []string{"welcome"}, j.drained(fresh))
	})
}
