package kafka

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/record"
)

// abortOrphans aborts the open transactions of replicas that have left the group and, with own, of this replica's
// earlier producers. Until then they hold up every reader of their topics. It only saves time: the broker would abort them
// after their timeout, and their commits are refused anyway.
func (g *group) abortOrphans(ctx context.Context, client *kgo.Client, own bool) {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	listing, enough := context.WithTimeout(ctx, time.Second) // it asks every broker, and one may hang
	defer enough()
	// In this order: whoever had a transaction open and is no member afterwards has left.
	open, _ := kadm.NewClient(client).ListTransactions(listing, nil, []string{"Ongoing"}) // what the brokers that are up have said
	ids := slices.DeleteFunc(open.TransactionalIDs(), func(id string) bool { return !strings.Contains(id, IDSuffix(g.name, "")) })
	if len(ids) == 0 {
		return
	}
	described, err := g.describe(ctx, client)
	if err != nil {
		return
	}
	for _, id := range ids {
		owns := func(m kadm.DescribedGroupMember) bool {
			return m.InstanceID != nil && (!own || *m.InstanceID != g.instance) && strings.HasSuffix(id, IDSuffix(g.name, *m.InstanceID))
		}
		if slices.ContainsFunc(described.Members, owns) {
			continue
		}
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = &id, int32(sessionTimeout.Milliseconds())
		if response, err := request.RequestWith(ctx, client); err == nil && (response.ErrorCode == 0 || response.ErrorCode == kerr.ConcurrentTransactions.Code) {
			g.log.Infof("Aborted the transaction that %s left open", id)
		}
	}
}

// readBack gives the offsets of some partitions once no earlier transaction can move them any more.
func (g *group) readBack(ctx context.Context, client *kgo.Client, partitions map[string][]int32, meta Metadata) (offsets record.Positions, err error) {
	var aborted time.Time
	err = retryOn(ctx, kerr.UnstableOffsetCommit, func() error {
		offsets, err = fetchOffsets(ctx, client, g.name, partitions, meta, true)
		if errors.Is(err, kerr.UnstableOffsetCommit) && time.Since(aborted) > time.Second {
			g.abortOrphans(ctx, client, true)
			aborted = time.Now()
		}
		return err
	})
	return offsets, err
}
