package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

var skipped = telemetry.Declare(telemetry.KindCounter, "sluice_kafka_offsets_lost_total", "Offsets that a topic's retention deleted before they were read.", "topic")

const (
	chunkBytes = 1 << 20
	unread     = -1 // the offset of a partition that has none committed, and starts at its earliest
)

// fetcher implements txn.Share and txn.Pauser for the partitions of a lease.
type fetcher struct {
	*tenure
	feed    *topics
	meta    metadata
	budget  *fetchBudget
	stopped []txn.Lane
	fetched []fetched          // taken in turn, so that no partition waits for another's backlog
	next    map[txn.Lane]int64 // the offset that follows what has been fetched

	watching context.Context // ends with the reason why the share must be opened anew
	unwatch  context.CancelCauseFunc
	watcher  sync.WaitGroup

	mu        sync.Mutex
	committed map[txn.Lane]int64
}

type fetched struct {
	lane    txn.Lane
	records []*kgo.Record
	behind  bool
}

func (f *topics) openFetcher(ctx context.Context, t *tenure, budget *fetchBudget) (txn.Share, error) {
	meta, err := f.existing(ctx, t.client)
	if err != nil {
		return nil, err
	}
	if err := f.noteRecreated(meta); err != nil {
		return nil, err
	}
	partitions := map[string][]int32{}
	for topic, ids := range t.lease.partitions { // a lease may be older than the config, or than a topic
		for _, id := range ids {
			if int(id) < meta.topics[topic].partitions {
				partitions[topic] = append(partitions[topic], id)
			}
		}
	}
	offsets, err := f.group.readBack(ctx, t.client, partitions, meta)
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", f.Group, err)
	}
	t.member.Cluster = meta.cluster
	s := &fetcher{tenure: t, feed: f, meta: meta, budget: budget, next: map[txn.Lane]int64{}}
	starts := map[txn.Lane]txn.Position{}
	for lane, o := range offsets {
		if strings.HasPrefix(o.Metadata, markPrefix(meta)) && o.Metadata != mark(meta, lane.Topic) {
			f.warnOnce("The offsets of topic %s are those of an earlier topic of that name. It is read from its start", lane.Topic)
			o.Position = txn.Position{Offset: unread}
		}
		starts[lane] = o.Position
	}
	s.consume(starts)
	s.committed = maps.Clone(s.next)
	s.watching, s.unwatch = context.WithCancelCause(context.Background())
	if time.Since(f.lagAt) > watchEvery { // epochs that keep failing are too short to be watched
		s.measureLag(ctx)
	}
	s.watcher.Go(s.watch)
	if reading := fmt.Sprintf("Reading %d partitions of %d topics as %s in group %s", len(starts), len(partitions), t.member.Instance, f.Group); reading != f.reading {
		f.reading = reading
		f.Log.Infof("%s", reading)
	}
	return s, nil
}

func (s *fetcher) consume(starts map[txn.Lane]txn.Position) {
	offsets := map[string]map[int32]kgo.Offset{}
	for lane, at := range starts {
		if offsets[lane.Topic] == nil {
			offsets[lane.Topic] = map[int32]kgo.Offset{}
		}
		offset := kgo.NewOffset().AtStart()
		if at.Offset >= 0 {
			offset = offset.At(at.Offset).WithEpoch(at.LeaderEpoch)
		}
		offsets[lane.Topic][lane.Partition], s.next[lane] = offset, at.Offset
	}
	s.client.AddConsumePartitions(offsets)
}

func (s *fetcher) Pause(lane txn.Lane) {
	s.client.RemoveConsumePartitions(map[string][]int32{lane.Topic: {lane.Partition}})
	s.fetched = slices.DeleteFunc(s.fetched, func(f fetched) bool { return f.lane == lane })
}

func (s *fetcher) Resume(lane txn.Lane, at txn.Position) {
	s.consume(map[txn.Lane]txn.Position{lane: at})
}

func (s *fetcher) Read(ctx context.Context, limit int) (txn.Chunk, error) {
	for len(s.fetched) == 0 {
		if err := s.poll(ctx); err != nil {
			return txn.Chunk{}, err
		}
	}
	first := s.fetched[0]
	s.fetched[0] = fetched{}
	s.fetched = s.fetched[1:]
	n := 0
	for size := 0; n < min(limit, len(first.records)) && size < chunkBytes; n++ {
		size += len(first.records[n].Value)
	}
	records := first.records[:n]
	if first.records = first.records[n:]; len(first.records) > 0 {
		s.fetched = append(s.fetched, first)
	}
	return chunkOf(first.lane, records, first.behind || len(s.fetched) > 0), nil
}

func chunkOf(lane txn.Lane, records []*kgo.Record, behind bool) txn.Chunk {
	end := positionAfter(records[len(records)-1])
	sources := slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
	return txn.Chunk{Lane: lane, Sources: sources, Behind: behind, After: func(n int) txn.Position {
		if n == len(sources) {
			return end
		}
		return positionAfter(sources[n-1])
	}}
}

func positionAfter(r *kgo.Record) txn.Position {
	return txn.Position{Offset: r.Offset + 1, LeaderEpoch: r.LeaderEpoch}
}

func (s *fetcher) poll(ctx context.Context) (err error) {
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.watching, cancel)()
	fetches := s.client.PollFetches(polling)
	s.budget.renew(s.client)
	var faults []kgo.FetchError
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if lane := (txn.Lane{Topic: p.Topic, Partition: p.Partition}); len(p.Records) > 0 {
			s.next[lane] = p.Records[len(p.Records)-1].Offset + 1
			s.fetched = append(s.fetched, fetched{lane, p.Records, s.next[lane] < p.LastStableOffset})
		}
		if p.Err != nil && p.Topic != "" {
			faults = append(faults, kgo.FetchError{Topic: p.Topic, Partition: p.Partition, Err: p.Err})
		}
	})
	for _, fault := range faults {
		if err := s.mend(txn.Lane{Topic: fault.Topic, Partition: fault.Partition}, fault.Err); err != nil {
			return err
		}
	}
	if len(s.fetched) > 0 && s.watching.Err() == nil {
		return nil
	}
	return errors.Join(context.Cause(s.watching), ctx.Err())
}

// mend deals with the error of one partition, which stops no other unless it returns an error.
func (s *fetcher) mend(lane txn.Lane, err error) error {
	if _, truncated := errors.AsType[*kgo.ErrDataLoss](err); truncated {
		s.feed.Log.Errorf("The log of %s was cut short, as by an unclean leader election; reading goes on where it now ends: %v", lane, err)
		return nil
	}
	if _, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); tooLarge {
		s.feed.Log.Errorf("Reading of %s has stopped, at a batch that decompresses to more than %d MiB. To skip it, move the group's offset: %v", lane, maxInflated>>20, err)
		txn.ReportWaiting(s.feed.Meter, lane, true)
		s.stopped = append(s.stopped, lane)
		return nil
	}
	switch {
	case errors.Is(err, errOverBudget):
	case errors.Is(err, kerr.OffsetOutOfRange):
		return s.outOfRange(lane)
	case errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("source topic %s has been deleted: %w", lane.Topic, err)
	default: // the client tries again
		s.feed.warnOnce("Cannot read %s: %v", lane, err)
	}
	return nil
}

func (s *fetcher) Progress(positions map[txn.Lane]txn.Position) txn.Progress {
	progress := txn.Progress{Member: s.member}
	for lane, at := range positions {
		progress.Offsets = append(progress.Offsets, offsetOf(s.meta, lane, at))
	}
	return progress
}

func (s *fetcher) Committed(progress txn.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range progress.Offsets {
		s.committed[o.Lane] = o.Offset
	}
}

func (s *fetcher) Close() {
	s.unwatch(nil)
	s.watcher.Wait()
	for _, lane := range s.stopped {
		txn.ReportWaiting(s.feed.Meter, lane, false)
	}
	s.tenure.Close()
}
