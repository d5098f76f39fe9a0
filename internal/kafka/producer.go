package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

var (
	recordsOut = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_records_out_total", "Records committed to a topic, dead letters among them.", "topic")
	commits    = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_commits_total", "Transactions committed.")
	commitTime = telemetry.Declare(telemetry.KindTimer, "sluice_kafka_commit_seconds", "Time to flush and commit a transaction.")
	aborts     = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_aborts_total", "Transactions given up. Their records are read again.")
	abortTime  = telemetry.Declare(telemetry.KindTimer, "sluice_kafka_abort_seconds", "Time to give up a transaction.")
)

// producer writes transactions under one transactional id. After any error, it is only closed.
type producer struct {
	*Output
	id           string
	client       *dialed
	cluster      string
	batchLimits  sync.Map         // topic → int, the batch size that the client was told and will keep
	jobMeter     *telemetry.Meter // counts transactions, which belong to no single output
	throttling   *throttling
	compressor   batchCompressor
	letterTopics []*letterTopic
	started      atomic.Bool  // client is set, for the hooks
	lookUps      atomic.Int64 // Metadata requests

	epoch      producerEpoch // under which the open transaction began
	open       bool
	commitTook time.Duration // the last one, whether or not it went through

	mu       sync.Mutex
	written  map[string]int64 // records by topic, in the open transaction
	err      error            // the first, of the open transaction
	suspects []*txn.Result    // those that failed with a rejected record batch
}

type producerEpoch struct {
	id     int64
	number int16
}

// startProducer gives a producer that has fenced every earlier one of that id, and aborted what they left open.
func (o *Output) startProducer(ctx context.Context, transactionalID string, jobMeter *telemetry.Meter, throttling *throttling) (*producer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	p := &producer{Output: o, id: transactionalID, jobMeter: jobMeter, throttling: throttling, written: map[string]int64{}}
	p.compressor.usual = o.Compression
	client, err := o.dial(ctx,
		kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(o.Timeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.WithCompressor(&p.compressor), kgo.ProducerLinger(o.Linger),
		kgo.ProducerBatchMaxBytesFn(p.batchBytes), kgo.RecordPartitioner(partitioner{}),
		kgo.MaxBufferedRecords(math.MaxInt32), // the coordinator bounds what is in flight
		kgo.MetadataMaxAge(time.Minute),       // so that keys follow added partitions
		kgo.WithHooks(p, throttleLog{o.Log, &o.throttleLines, "Writing"}), onlyFencingVersions(),
	)
	if err != nil {
		return nil, err
	}
	if err := client.requireFencing(); err != nil {
		client.Close()
		return nil, err
	}
	p.client = client
	p.started.Store(true)
	meta, err := ReadMetadata(ctx, client.Client, []string{})
	p.cluster = meta.Cluster
	if err == nil {
		_, err = p.currentEpoch(ctx)
	}
	if err != nil {
		p.client.Close()
		if errors.Is(err, kerr.InvalidTransactionTimeout) {
			return nil, txn.Fatalf("a transaction_timeout of %s is more than the brokers allow (transaction.max.timeout.ms): lower it", o.Timeout)
		}
		return nil, fmt.Errorf("transactional id %s: %w", transactionalID, err)
	}
	return p, nil
}

func (p *producer) currentEpoch(ctx context.Context) (e producerEpoch, err error) {
	e.id, e.number, err = p.client.ProducerID(ctx)
	return e, err
}

func (p *producer) begin(ctx context.Context) (err error) {
	if p.open {
		return nil
	}
	if err := p.throttling.wait(ctx); err != nil {
		return err
	}
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	p.epoch, err = p.currentEpoch(ctx)
	p.open = err == nil
	return err
}

// produce adds results to the transaction, and calls done once the client holds them no more.
func (p *producer) produce(ctx context.Context, results []txn.Result, done func()) error {
	if err := p.begin(ctx); err != nil {
		return err
	}
	var pending atomic.Int64
	pending.Store(int64(len(results)))
	var byRecord map[*kgo.Record]*txn.Result // the client calls promises one at a time
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			if byRecord == nil {
				byRecord = indexByRecord(results)
			}
			p.fail(*byRecord[r], err)
		}
		if pending.Add(-1) == 0 {
			done()
		}
	}
	for i := range results {
		if err := p.offer(ctx, &results[i].Entry, promise); err != nil {
			return err
		}
	}
	return nil
}

func indexByRecord(results []txn.Result) map[*kgo.Record]*txn.Result {
	index := make(map[*kgo.Record]*txn.Result, len(results))
	for i := range results {
		index[&results[i].Entry] = &results[i]
	}
	return index
}

// fail takes a copy, since the results of a batch are reused once it is done.
func (p *producer) fail(result txn.Result, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isRejection(err) && result.Original != nil {
		result.Err = err
		p.suspects = append(p.suspects, &result)
	}
	if errors.Is(err, kerr.PolicyViolation) {
		err = fmt.Errorf("it may be throttled, which Event Hubs tells by this error: %w", err)
	}
	if p.err == nil {
		p.err = fmt.Errorf("writing to topic %s: %w", p.topicForLog(result.Entry.Topic), err)
	}
}

// OnProduceBatchWritten implements a hook of the client.
func (p *producer) OnProduceBatchWritten(_ kgo.BrokerMetadata, topic string, _ int32, batch kgo.ProduceBatchMetrics) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written[topic] += int64(batch.NumRecords)
}

// OnBrokerThrottle implements a hook of the client.
func (p *producer) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, _ bool) {
	p.throttling.note(time.Now(), pause)
}

func (p *producer) withinTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("no answer within the transaction_timeout of %s", p.Timeout))
}

// commit flushes the transaction, lets addPositions add to it unless that is nil, and commits it. Only a
// txn.RejectedResults proves that nothing committed.
func (p *producer) commit(ctx context.Context, addPositions func(context.Context) error) error {
	began := time.Now()
	defer func() { p.commitTook = time.Since(began) }()
	ctx, cancel := p.withinTimeout(ctx)
	defer cancel()
	err := p.flush(ctx)
	if err == nil && addPositions != nil {
		err = addPositions(ctx)
	}
	if err == nil {
		err = p.end(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	p.open = false
	p.jobMeter.Observe(commits, 1)
	p.jobMeter.Observe(commitTime, int64(time.Since(began)))
	p.mu.Lock()
	defer p.mu.Unlock()
	for topic, records := range p.written {
		p.Meter.Observe(recordsOut, records, topic)
	}
	clear(p.written)
	return nil
}

// sendBuffered waits until the client has an answer for every record.
func (p *producer) sendBuffered(ctx context.Context) error {
	ctx, cancel := p.withinTimeout(ctx)
	defer cancel()
	if err := p.client.Flush(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, topic := range p.letterTopics {
		topic.buffered = 0
	}
	return nil
}

func (p *producer) flush(ctx context.Context) error {
	if err := p.sendBuffered(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	suspects, err := p.suspects, p.err
	p.mu.Unlock()
	if len(suspects) > 0 {
		return cmp.Or(p.isolate(ctx, suspects), err)
	}
	return err
}

func (p *producer) end(ctx context.Context) error {
	// After some errors the client takes a new epoch by itself, which aborts what was produced until then.
	if now, err := p.currentEpoch(ctx); err != nil || now != p.epoch {
		return cmp.Or(err, errors.New("the broker ended the transaction"))
	}
	return p.client.EndTransaction(ctx, kgo.TryCommit)
}

// close aborts an open transaction by asking for the epoch after its own. Unlike a plain abort, that also shuts out
// requests that are still on their way. Unlike a new producer, it leaves alone a successor that has the id by now.
func (p *producer) close(ctx context.Context) {
	defer p.client.Close()
	if !p.open {
		return
	}
	began := time.Now()
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &p.id, int32(p.Timeout.Milliseconds())
	request.ProducerID, request.ProducerEpoch = p.epoch.id, p.epoch.number
	if _, err := request.RequestWith(ctx, p.client); err != nil {
		p.Log.Debugf("Could not abort transaction %s: %v", p.id, err)
	}
	p.jobMeter.Observe(aborts, 1)
	p.jobMeter.Observe(abortTime, int64(time.Since(began)))
}
