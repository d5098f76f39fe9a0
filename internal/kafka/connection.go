// Package kafka is Kafka as a source, a sink and a store. A Consumer reads topics and keeps their offsets in its group,
// a Cursor keeps a position in a compacted topic, and an Output says how results are written. Package txn decides what
// is written, and when it commits.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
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
		kgo.RequestTimeoutOverhead(5 * time.Second), // short enough to try another broker within the retry timeout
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

// retryOn repeats try, at first after a millisecond, for as long as it fails with the temporary error.
func retryOn(ctx context.Context, temporary error, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 1.5, MaxInterval: 250 * time.Millisecond}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if err != nil && !errors.Is(err, temporary) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// retryTimeout keeps the client from sending a commit twice. The first copy might only be delayed, and then end
// the next transaction or take an offset back (KAFKA-17754); we must learn of it, to fence it.
func retryTimeout(key int16) time.Duration {
	switch kmsg.Key(key) {
	case kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.OffsetCommit:
		return time.Nanosecond // 0 is no limit
	}
	return requestTimeout
}

// String names the cluster by its seeds, whatever their order.
func (c Connection) String() string { return strings.Join(slices.Sorted(slices.Values(c.Seeds)), ",") }

// dialed is a client that lives for one attempt.
type dialed struct {
	*kgo.Client
	seed     string
	versions []kmsg.ApiVersionsResponseApiKey // that the seed knows
	hangUp   context.CancelFunc
}

// Close cancels the client first, so that it does not wait for brokers that may not answer.
func (d *dialed) Close() {
	d.hangUp()
	d.Client.Close()
}

// dial gives a client of one seed that answers, so that a cluster that is down is reported at once and by name, and
// a seed that hangs holds nothing up.
func (c Connection) dial(ctx context.Context, more ...kgo.Opt) (client *dialed, err error) {
	client = &dialed{}
	var life context.Context
	life, client.hangUp = context.WithCancel(context.Background())
	if client.Client, err = kgo.NewClient(c.Options(append(more, kgo.WithContext(life))...)...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		seed     string
		response *kmsg.ApiVersionsResponse
		err      error
	}
	answers := make(chan answer, len(c.Seeds))
	for i, seed := range client.SeedBrokers() {
		go func() {
			request := kmsg.NewPtrApiVersionsRequest()
			request.ClientSoftwareName, request.ClientSoftwareVersion = "sluice", "1" // A broker lists nothing to a client without them.
			response, err := request.RequestWith(ctx, seed)
			if err == nil {
				err = kerr.ErrorForCode(response.ErrorCode)
			}
			answers <- answer{c.Seeds[i], response, err}
		}()
	}
	for range c.Seeds {
		a := <-answers
		if a.err == nil {
			client.seed, client.versions = a.seed, a.response.ApiKeys
			return client, client.UpdateSeedBrokers(a.seed)
		}
		err = cmp.Or(err, a.err)
	}
	client.Close()
	return nil, fmt.Errorf("cannot reach Kafka at %s: %w", c, err)
}
