package doctorcmd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/kafka"
)

type problem struct{ finding, remedy string }

func isA[E error](err error) bool { return errors.As(err, new(E)) }

// diagnose finds out why an address gave no answer. Many causes show only as a closed connection.
func diagnose(ctx context.Context, conn kafka.Connection, address string, err error) problem {
	cause := func(text, remedy string) problem { return problem{address + " " + text, remedy} }
	dialing, _ := errors.AsType[*net.OpError](err)
	switch {
	case strings.Contains(address, "://"):
		return cause("is not an address", "Write each broker as host:port, with no scheme.")
	case isA[*net.DNSError](err):
		return cause("has a host name that does not resolve", "Check its spelling, and this machine's DNS.")
	case errors.Is(err, syscall.ECONNREFUSED):
		return cause("refuses connections", "Start the broker, or correct the port.")
	case dialing != nil && dialing.Op == "dial":
		return cause("cannot be reached: "+dialing.Err.Error(), "Check the address, and the routes and firewalls between here and there.")
	case isA[x509.UnknownAuthorityError](err):
		return cause("has a certificate from an unknown authority", "Set tls.root_cas_file to the certificate of the cluster's authority.")
	case isA[x509.HostnameError](err):
		return cause("has a certificate for another name: "+err.Error(), "Use a name that the certificate holds, or have it issued for this one.")
	case isA[*tls.CertificateVerificationError](err):
		return cause("has an invalid certificate: "+err.Error(), "Renew the broker's certificate, and check this machine's clock.")
	case dialing != nil && dialing.Op == "remote error":
		return cause("refused the TLS handshake: "+dialing.Err.Error(), "Set tls.client_certs to a certificate that the broker trusts.")
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return cause("refused the login", "Check the username and password, or the token, under sasl.")
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return cause("does not offer that SASL mechanism", "Set sasl.mechanism to one of the listener's sasl.enabled.mechanisms.")
	case errors.Is(err, kerr.IllegalSaslState):
		return cause("expects no login", "Remove sasl, or use the port of a SASL listener.")
	}
	return diagnoseSilence(ctx, conn, address, err)
}

// diagnoseSilence sends no login, so no password travels in a way that the config did not ask for.
func diagnoseSilence(ctx context.Context, conn kafka.Connection, address string, err error) problem {
	cause := func(text, remedy string) problem { return problem{address + " " + text, remedy} }
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || isA[*kgo.ErrFirstReadEOF](err)
	switch secured := speaksTLS(ctx, address); {
	case secured && conn.TLS == nil:
		return cause("expects TLS", "Set tls.enabled: true.")
	case !secured && conn.TLS != nil:
		return cause("does not speak TLS", "Use the port of a TLS listener, or remove tls.")
	case hungUp && len(conn.SASL) == 0:
		return cause("hangs up, as a broker does that expects a login", "Set sasl, or check that this is a Kafka listener.")
	case hungUp:
		return cause("hangs up at the login", "Check the mechanism and the credentials under sasl.")
	}
	return cause("does not answer as a Kafka broker: "+err.Error(), "Check that the port is that of a Kafka listener, and the tls and sasl fields.")
}

// speaksTLS counts a certificate that is not trusted, or a demand for ours, as a yes.
func speaksTLS(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	socket, err := new(tls.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		return socket.Close() == nil
	}
	alert, _ := errors.AsType[*net.OpError](err)
	return isA[*tls.CertificateVerificationError](err) || alert != nil && alert.Op == "remote error"
}
