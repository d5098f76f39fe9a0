// Package kafka holds how Sluice talks to a cluster: the client settings, the group member, the fetcher and the
// transactional producer. It decides nothing about transactions; package txn does.
package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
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
		kgo.RetryTimeoutFn(retryTimeout),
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

// retryTimeout keeps the client from sending a commit twice. The first copy might only be delayed, and then end
// the next transaction or take an offset back (KAFKA-17754); we must learn of it, to fence it.
func retryTimeout(key int16) time.Duration {
	switch kmsg.Key(key) {
	case kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.OffsetCommit:
		return time.Nanosecond // 0 is no limit
	}
	return sessionTimeout
}

// String names the cluster by its seeds, whatever their order.
func (c Connection) String() string { return strings.Join(slices.Sorted(slices.Values(c.Seeds)), ",") }

// dial gives a client that has reached a broker, so that a cluster that is down is reported at once and by name.
func (c Connection) dial(ctx context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(c.Options(more...)...)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w", c, err)
	}
	return client, nil
}
