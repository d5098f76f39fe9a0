//go:build real

package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/harness"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/servers"
)

const user, password = "etl", "open-sesame"

// strict is a second cluster with the settings that an ordinary one lacks: TLS, logins, ACLs, topics created on
// demand and transactional ids that expire soon. The first test that needs it starts it.
var strict struct {
	once           sync.Once
	err            error
	kafka          *servers.Kafka
	listeners      map[string]string // name → address
	broker, client identity
}

func TestMain(m *testing.M) {
	code := m.Run()
	if strict.kafka != nil {
		strict.kafka.Close()
	}
	os.Exit(code)
}

// strictKafka connects as a superuser.
func strictKafka(t testing.TB) *harness.Kafka {
	strict.once.Do(func() { strict.err = startStrict(t) })
	require.NoError(t, strict.err)
	return harness.KafkaAt(t, strict.kafka.Addrs()[0])
}

func startStrict(t testing.TB) (err error) {
	strict.broker, strict.client, strict.listeners = newIdentity(t, "broker"), newIdentity(t, user), map[string]string{}
	var options servers.KafkaOptions
	for _, name := range []string{"TLS", "MUTUAL", "LOGIN"} {
		port, err := process.ReservePort()
		if err != nil {
			return err
		}
		defer port.Release() // the broker holds it by then
		strict.listeners[name] = port.Addr()
		options.Listeners = append(options.Listeners, name+"://"+port.Addr())
	}
	oneLine := strings.NewReplacer("\n", `\n`).Replace
	login := func(mechanism, module, settings string) string {
		return fmt.Sprintf("listener.name.login.%s.sasl.jaas.config=org.apache.kafka.common.security.%sLoginModule required %s;", mechanism, module, settings)
	}
	options.Settings = []string{
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL",
		"ssl.keystore.type=PEM", "ssl.keystore.key=" + oneLine(strict.broker.key), "ssl.keystore.certificate.chain=" + oneLine(strict.broker.cert),
		"ssl.truststore.type=PEM", "ssl.truststore.certificates=" + oneLine(strict.client.cert),
		"listener.name.mutual.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		login("plain", "plain.Plain", fmt.Sprintf("user_%s=%q", user, password)),
		login("scram-sha-256", "scram.Scram", ""), login("scram-sha-512", "scram.Scram", ""),
		login("oauthbearer", "oauthbearer.OAuthBearer", `unsecuredLoginStringClaim_sub="broker"`),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS", "allow.everyone.if.no.acl.found=true",
		"auto.create.topics.enable=true",
		"transactional.id.expiration.ms=10000", "transaction.remove.expired.transaction.cleanup.interval.ms=1000",
	}
	if strict.kafka, err = servers.StartKafka(options); err != nil {
		return err
	}
	return addScramUser(t.Context())
}

func addScramUser(ctx context.Context) error {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(strict.kafka.Addrs()...))
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		if err := errors.Join(err, altered.Error()); err != nil {
			return err
		}
	}
	return nil
}

// An identity is a self-signed certificate for loopback and its key, as PEM.
type identity struct{ cert, key string }

func newIdentity(t testing.TB, name string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return identity{encode("CERTIFICATE", cert), encode("PRIVATE KEY", private)}
}
