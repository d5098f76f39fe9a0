// Package kafka holds how Sluice talks to a cluster: the client settings, the group member, the fetcher and the
// transactional producer. It decides nothing about transactions; package txn does.
package kafka

import (
	"crypto/tls"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
)

// Connection says how to reach a cluster.
type Connection struct {
	Seeds    []string
	ClientID string
	TLS      *tls.Config // nil is plain text
	SASL     []sasl.Mechanism
}

// Options gives the settings that every client of the cluster starts from, followed by more.
func (c Connection) Options(more ...kgo.Opt) []kgo.Opt {
	opts := []kgo.Opt{
		kgo.SeedBrokers(c.Seeds...),
		kgo.SASL(c.SASL...),
		kgo.DisableClientMetrics(),
		// The client waits this long before it acts on a moved leader or CONCURRENT_TRANSACTIONS; by default, 5 s.
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(retryBackoff),
		kgo.DialTimeout(5 * time.Second),
	}
	if c.ClientID != "" {
		opts = append(opts, kgo.ClientID(c.ClientID))
	}
	if c.TLS != nil {
		opts = append(opts, kgo.DialTLSConfig(c.TLS))
	}
	return append(opts, more...)
}

// retryBackoff starts far below the client's 250 ms, since the usual retry waits for a transaction marker that is
// a few milliseconds away.
func retryBackoff(fails int) time.Duration {
	return min(5*time.Millisecond<<min(fails, 8), time.Second)
}
