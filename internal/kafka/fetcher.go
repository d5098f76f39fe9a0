package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

var skipped = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_offsets_lost_total", "Offsets that a topic's retention deleted before they were read.", "topic")

const (
	chunkBytes = 1 << 20
	unread     = -1 // the offset of a partition that has none committed, and starts at its earliest
)

// fetcher reads some partitions for one attempt. It implements txn.Reader and txn.Pauser.
type fetcher struct {
	consumer *Consumer
	client   *dialed
	meta     Metadata
	budget   *fetchBudget
	stopped  []record.Partition
	fetched  []fetched                  // taken in turn, so that no partition waits for another's backlog
	next     map[record.Partition]int64 // the offset that follows what has been fetched

	watching context.Context // ends with the reason why reading must start anew
	unwatch  context.CancelCauseFunc
	watcher  sync.WaitGroup

	mu        sync.Mutex
	committed map[record.Partition]int64
	lost      map[record.Partition]lostOffsets // counted once a commit has passed them, since until then each attempt finds them again
}

type lostOffsets struct{ count, end int64 }

type fetched struct {
	partition record.Partition
	records   []*kgo.Record
	behind    bool
	skipTo    *record.Position // in place of records
}

// Open implements txn.Source.
func (c *Consumer) Open(ctx context.Context, from record.Positions) (_ txn.Reader, err error) {
	f := &fetcher{consumer: c, budget: newFetchBudget(), next: map[record.Partition]int64{}, lost: map[record.Partition]lostOffsets{}}
	options := append(f.budget.options(),
		kgo.WithHooks(throttleLog{c.Log, &c.throttle, "Reading"}),
		kgo.MetadataMinAge(time.Second), // While a partition has no leader, the client asks this often.
	)
	if f.client, err = c.dial(ctx, options...); err != nil {
		return nil, err
	}
	if f.meta, err = c.existing(ctx, f.client.Client); err == nil {
		err = f.startAt(from)
	}
	if err != nil {
		f.client.Close()
		return nil, err
	}
	f.committed = maps.Clone(f.next)
	f.watching, f.unwatch = context.WithCancelCause(context.Background())
	if c.lagging == nil {
		c.lagging, c.lagAt = map[string]struct{}{}, time.Now()
	}
	if time.Since(c.lagAt) > watchEvery { // Attempts that keep failing end before the watcher measures it.
		f.measureLag(ctx)
	}
	f.watcher.Go(f.watch)
	return f, nil
}

func (f *fetcher) startAt(from record.Positions) error {
	for partition, at := range from {
		if topic, exists := f.meta.Topics[partition.Topic]; !exists || !sameTopic(topic.ID, at.TopicID) {
			return fmt.Errorf("source topic %s has been deleted or recreated", partition.Topic)
		}
	}
	f.consume(from)
	return nil
}

func (f *fetcher) consume(from record.Positions) {
	offsets := map[string]map[int32]kgo.Offset{}
	for partition, at := range from {
		if offsets[partition.Topic] == nil {
			offsets[partition.Topic] = map[int32]kgo.Offset{}
		}
		offset := kgo.NewOffset().AtStart()
		if at.Offset >= 0 {
			offset = offset.At(at.Offset).WithEpoch(at.LeaderEpoch)
		}
		offsets[partition.Topic][partition.Index], f.next[partition] = offset, at.Offset
	}
	f.client.AddConsumePartitions(offsets)
}

func (f *fetcher) Pause(partition record.Partition) {
	f.client.RemoveConsumePartitions(map[string][]int32{partition.Topic: {partition.Index}})
	f.fetched = slices.DeleteFunc(f.fetched, func(some fetched) bool { return some.partition == partition })
}

func (f *fetcher) Resume(partition record.Partition, at record.Position) {
	f.consume(record.Positions{partition: at})
}

func (f *fetcher) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	for len(f.fetched) == 0 {
		if err := f.poll(ctx); err != nil {
			return txn.Chunk{}, err
		}
	}
	first := f.fetched[0]
	f.fetched[0] = fetched{}
	f.fetched = f.fetched[1:]
	if first.skipTo != nil {
		return txn.Chunk{Partition: first.partition, Behind: len(f.fetched) > 0, After: func(int) record.Position { return *first.skipTo }}, nil
	}
	n := 0
	for size := 0; n < min(limit, len(first.records)) && size < chunkBytes; n++ {
		size += len(first.records[n].Value)
		mendTimestamp(first.records[n])
	}
	records := first.records[:n]
	if first.records = first.records[n:]; len(first.records) > 0 {
		f.fetched = append(f.fetched, first)
	}
	return f.chunkOf(first.partition, records, first.behind || len(f.fetched) > 0), nil
}

// chunkOf leaves out the markers of transactions, but lets the position pass them.
func (f *fetcher) chunkOf(partition record.Partition, records []*kgo.Record, behind bool) txn.Chunk {
	topicID := f.meta.Topics[partition.Topic].ID
	after := func(r *kgo.Record) record.Position {
		return record.Position{Offset: r.Offset + 1, LeaderEpoch: r.LeaderEpoch, TopicID: topicID}
	}
	end := after(records[len(records)-1])
	entries := slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
	return txn.Chunk{Partition: partition, Entries: entries, Behind: behind, After: func(n int) record.Position {
		if n == len(entries) {
			return end
		}
		return after(entries[n-1])
	}}
}

func (f *fetcher) poll(ctx context.Context) (err error) {
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.watching, cancel)()
	fetches := f.client.PollFetches(polling)
	f.budget.renew(f.client.Client)
	var faults []kgo.FetchError
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			partition := record.Partition{Topic: p.Topic, Index: p.Partition}
			f.next[partition] = p.Records[len(p.Records)-1].Offset + 1
			f.fetched = append(f.fetched, fetched{partition: partition, records: p.Records, behind: f.next[partition] < p.LastStableOffset})
		}
		if p.Err != nil && p.Topic != "" {
			faults = append(faults, kgo.FetchError{Topic: p.Topic, Partition: p.Partition, Err: p.Err})
		}
	})
	for _, fault := range faults {
		if err := f.handleError(record.Partition{Topic: fault.Topic, Index: fault.Partition}, fault.Err); err != nil {
			return err
		}
	}
	if len(f.fetched) > 0 && f.watching.Err() == nil {
		return nil
	}
	return errors.Join(context.Cause(f.watching), ctx.Err())
}

// handleError deals with the error of one partition. The others go on, unless it returns an error.
func (f *fetcher) handleError(partition record.Partition, err error) error {
	if _, truncated := errors.AsType[*kgo.ErrDataLoss](err); truncated {
		f.consumer.Log.Errorf("The log of %s was cut short, as by an unclean leader election; reading goes on where it now ends: %v", partition, err)
		return nil
	}
	if _, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); tooLarge {
		f.consumer.Log.Errorf("Reading of %s has stopped, at a batch that decompresses to more than %d MiB. To skip it, move the group's offset: %v", partition, maxInflated>>20, err)
		f.consumer.Meter.SetWaiting(partition, true)
		f.stopped = append(f.stopped, partition)
		return nil
	}
	switch {
	case errors.Is(err, errOverBudget):
	case errors.Is(err, kerr.OffsetOutOfRange):
		return f.outOfRange(partition)
	case errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("source topic %s has been deleted: %w", partition.Topic, err)
	default: // the client tries again
		f.consumer.warnOnce("Cannot read %s: %v", partition, err)
	}
	return nil
}

func (f *fetcher) Committed(positions record.Positions) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for partition, at := range positions {
		f.committed[partition] = at.Offset
		if lost, pending := f.lost[partition]; pending && at.Offset >= lost.end {
			f.consumer.Meter.Observe(skipped, lost.count, partition.Topic)
			delete(f.lost, partition)
		}
	}
}

func (f *fetcher) Close() {
	f.unwatch(nil)
	f.watcher.Wait()
	for _, partition := range f.stopped {
		f.consumer.Meter.SetWaiting(partition, false)
	}
	f.client.Close()
}
