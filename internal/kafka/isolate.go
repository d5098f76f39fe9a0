package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/txn"
)

// isRejection says whether an error is about a record itself, so that no retry can help. POLICY_VIOLATION is not:
// Event Hubs throttles with it.
func isRejection(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	}, func(rejection error) bool { return errors.Is(err, rejection) })
}

// isolate finds the records to blame among those that failed together, since a broker rejects a whole batch for one
// of them. It offers them again by halves, in transactions that never commit. It gives nil if it finds none.
func (p *producer) isolate(ctx context.Context, suspects []*txn.Result) error {
	search := search{producer: p, until: time.Now().Add(p.Timeout / 2)}
	if err := p.restart(ctx); err != nil {
		return err
	}
	err := search.among(ctx, suspects)
	if len(search.culprits) > 0 { // what is left to find turns up on the next pass
		return txn.RejectedResults(search.culprits)
	}
	if err == nil && errors.Is(suspects[0].Err, kerr.MessageTooLarge) {
		p.guessLower(suspects[0].Entry.Topic)
	}
	return err
}

type search struct {
	*producer
	until    time.Time
	culprits []*txn.Result
}

func (s *search) among(ctx context.Context, suspects []*txn.Result) error {
	if len(s.culprits) > 0 && time.Now().After(s.until) {
		return nil
	}
	var rejection error // the client calls promises one at a time, and before Flush returns
	for _, suspect := range suspects {
		if err := s.offer(ctx, new(suspect.Entry), func(_ *kgo.Record, err error) { rejection = cmp.Or(rejection, err) }); err != nil {
			return err
		}
	}
	if err := s.sendBuffered(ctx); err != nil {
		return err
	}
	if !isRejection(rejection) {
		return rejection
	}
	if err := s.restart(ctx); err != nil {
		return err
	}
	if len(suspects) == 1 {
		suspects[0].Err = txn.Rejectf("rejected", "the broker refused the record for topic %s: %v", s.topicForLog(suspects[0].Entry.Topic), rejection)
		s.culprits = append(s.culprits, suspects[0])
		return nil
	}
	if err := s.among(ctx, suspects[:len(suspects)/2]); err != nil {
		return err
	}
	return s.among(ctx, suspects[len(suspects)/2:])
}

func (p *producer) restart(ctx context.Context) error {
	if err := p.client.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return err
	}
	p.open = false
	return p.begin(ctx)
}
