package kafka

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/record"
)

// Selection is some records of a topic. It holds only their places, since together they may not fit in memory.
type Selection struct {
	peeker *Peeker
	logs   []partitionLog
	places []place // of those that are yet to be taken, oldest first
}

type place struct {
	partition int32
	offset    int64
	time      time.Time
	bytes     int
}

// Last gives up to n of a topic's newest committed records, oldest first.
func (p *Peeker) Last(ctx context.Context, topic string, n int) (last []*kgo.Record, err error) {
	selection, err := p.SelectLast(ctx, topic, n)
	for err == nil && !selection.Empty() {
		var some []*kgo.Record
		some, err = selection.Take(ctx)
		last = append(last, some...)
	}
	return last, err
}

// SelectLast selects the records that Last gives.
func (p *Peeker) SelectLast(ctx context.Context, topic string, n int) (*Selection, error) {
	logs, err := p.logs(ctx, topic)
	if err != nil {
		return nil, err
	}
	var last []place
	for _, log := range logs {
		places, err := p.lastOf(ctx, log, n)
		if err != nil {
			return nil, err
		}
		last = append(last, places...)
		slices.SortStableFunc(last, func(a, b place) int { return a.time.Compare(b.time) })
		last = last[max(len(last)-n, 0):]
	}
	return &Selection{p, logs, last}, nil
}

// lastOf reads backwards in growing steps, since markers, aborts and compaction leave offsets without a record.
func (p *Peeker) lastOf(ctx context.Context, log partitionLog, n int) ([]place, error) {
	var last []place
	for end, step := log.end, int64(n); end > log.start && len(last) < n; end, step = end-step, step*2 {
		var earlier []place
		err := p.scan(ctx, log, max(end-step, log.start), end, func(r *kgo.Record) {
			earlier = append(earlier, place{r.Partition, r.Offset, r.Timestamp, framedSize(r)})
		})
		if err != nil {
			return nil, err
		}
		last = append(earlier, last...)
	}
	return last[max(len(last)-n, 0):], nil
}

// Empty says whether all records have been taken.
func (s *Selection) Empty() bool { return len(s.places) == 0 }

// Take reads the next records, as many as one fetch of a job may hold. It leaves out any that compaction has removed meanwhile.
func (s *Selection) Take(ctx context.Context) ([]*kgo.Record, error) {
	wanted := map[int32]map[int64]int{} // by partition and offset, the index among the taken
	n := 0
	for bytes := 0; n < len(s.places) && bytes < fetchBudgetSize; n++ {
		at := s.places[n]
		if wanted[at.partition] == nil {
			wanted[at.partition] = map[int64]int{}
		}
		wanted[at.partition][at.offset] = n
		bytes += at.bytes
	}
	taken := make([]*kgo.Record, n)
	for partition, indexes := range wanted {
		offsets := slices.Collect(maps.Keys(indexes))
		err := s.peeker.scan(ctx, s.logs[partition], slices.Min(offsets), slices.Max(offsets)+1, func(r *kgo.Record) {
			if i, isWanted := indexes[r.Offset]; isWanted {
				taken[i] = record.Detach(r)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	s.places = s.places[n:]
	return slices.DeleteFunc(taken, func(r *kgo.Record) bool { return r == nil }), nil
}
