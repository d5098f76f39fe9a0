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

var recordsOut = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_records_out_total", "Records committed to a topic, dead letters among them.", "topic")

// Producers starts the transactional producers of one output.
type Producers struct {
	Connection
	Compression   kgo.Opt // one of Compressions
	Linger        time.Duration
	MaxBatchBytes int // whatever a topic allows
	Timeout       time.Duration
	Log           telemetry.Logger
	Meter         *telemetry.Meter

	guesses sync.Map // topic → int, the size limit assumed of a topic whose settings are hidden
}

// producer implements txn.Producer.
type producer struct {
	*Producers
	id      string
	client  *dialed
	cluster string
	limits  sync.Map // topic → int, the batch size that the client was told and will keep

	epoch producerEpoch // under which the open transaction began
	open  bool

	mu      sync.Mutex
	written map[string]int64 // records by topic, in the open transaction
	err     error            // the first, of the open transaction
	refused []*txn.Result    // those that went down with a refused batch
}

type producerEpoch struct {
	id     int64
	number int16
}

// Connect gives a producer that has fenced every earlier one of that id, and aborted what they left open.
func (ps *Producers) Connect(ctx context.Context, transactionalID string) (txn.Producer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	p := &producer{Producers: ps, id: transactionalID, written: map[string]int64{}}
	client, err := ps.dial(ctx,
		kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(ps.Timeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		ps.Compression, kgo.ProducerLinger(ps.Linger),
		kgo.ProducerBatchMaxBytesFn(p.batchBytes), kgo.RecordPartitioner(partitioner{}),
		kgo.MaxBufferedRecords(math.MaxInt32), // the coordinator bounds what is in flight
		kgo.MetadataMaxAge(time.Minute),       // so that keys follow added partitions
		kgo.WithHooks(p),
	)
	if err != nil {
		return nil, err
	}
	p.client = client
	meta, err := readMetadata(ctx, client.Client, []string{})
	p.cluster = meta.cluster
	if err == nil {
		_, err = p.currentEpoch(ctx)
	}
	if err != nil {
		p.client.Close()
		if errors.Is(err, kerr.InvalidTransactionTimeout) {
			return nil, txn.Fatalf("a transaction_timeout of %s is more than the brokers allow (transaction.max.timeout.ms): lower it", ps.Timeout)
		}
		return nil, fmt.Errorf("transactional id %s: %w", transactionalID, err)
	}
	return p, nil
}

func (p *producer) Cluster() string { return p.cluster }

func (p *producer) currentEpoch(ctx context.Context) (e producerEpoch, err error) {
	e.id, e.number, err = p.client.ProducerID(ctx)
	return e, err
}

func (p *producer) begin(ctx context.Context) (err error) {
	if p.open {
		return nil
	}
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	p.epoch, err = p.currentEpoch(ctx)
	p.open = err == nil
	return err
}

func (p *producer) Produce(ctx context.Context, results []txn.Result, done func()) error {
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
		p.client.Produce(context.Background(), &results[i].Record, promise)
	}
	return nil
}

func indexByRecord(results []txn.Result) map[*kgo.Record]*txn.Result {
	index := make(map[*kgo.Record]*txn.Result, len(results))
	for i := range results {
		index[&results[i].Record] = &results[i]
	}
	return index
}

// fail takes a copy, since the results of a batch are reused once it is done.
func (p *producer) fail(result txn.Result, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isRefusal(err) && result.Source != nil {
		result.Err = err
		p.refused = append(p.refused, &result)
	}
	if p.err == nil {
		p.err = fmt.Errorf("writing to topic %s: %w", result.Record.Topic, err)
	}
}

// OnProduceBatchWritten implements a hook of the client.
func (p *producer) OnProduceBatchWritten(_ kgo.BrokerMetadata, topic string, _ int32, batch kgo.ProduceBatchMetrics) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written[topic] += int64(batch.NumRecords)
}

func (p *producer) Commit(ctx context.Context, progress *txn.Progress) error {
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("no answer within the transaction_timeout of %s", p.Timeout))
	defer cancel()
	if err := p.commit(ctx, progress); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	p.open = false
	p.mu.Lock()
	defer p.mu.Unlock()
	for topic, records := range p.written {
		p.Meter.Observe(recordsOut, records, topic)
	}
	clear(p.written)
	return nil
}

func (p *producer) commit(ctx context.Context, progress *txn.Progress) error {
	var state []txn.Result
	if progress != nil && progress.State != nil {
		state = []txn.Result{{Record: *progress.State}}
		if err := p.Produce(ctx, state, func() {}); err != nil {
			return err
		}
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	if state != nil {
		progress.Offsets[0].Offset = state[0].Record.Offset + 1
	}
	if progress != nil {
		if err := p.sendOffsets(ctx, progress); err != nil {
			return fmt.Errorf("offsets of group %s: %w", progress.Member.Group, err)
		}
	}
	// After some errors the client takes a new epoch by itself, which aborts what was produced until then.
	if now, err := p.currentEpoch(ctx); err != nil || now != p.epoch {
		return cmp.Or(err, errors.New("the broker ended the transaction"))
	}
	return p.client.EndTransaction(ctx, kgo.TryCommit)
}

func (p *producer) flush(ctx context.Context) error {
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	refused, err := p.refused, p.err
	p.mu.Unlock()
	if len(refused) > 0 {
		return cmp.Or(p.isolate(ctx, refused), err)
	}
	return err
}

// Close aborts by moving on from its own epoch. Unlike an abort marker, that also shuts out requests still on their
// way; unlike a new producer, it leaves alone a successor that has the id by now.
func (p *producer) Close(ctx context.Context) {
	if p.open {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = &p.id, int32(p.Timeout.Milliseconds())
		request.ProducerID, request.ProducerEpoch = p.epoch.id, p.epoch.number
		if _, err := request.RequestWith(ctx, p.client); err != nil {
			p.Log.Debugf("Could not abort transaction %s: %v", p.id, err)
		}
	}
	p.client.Close()
}
