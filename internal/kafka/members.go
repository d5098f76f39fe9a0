package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// This file finds out who else is in a consumer group.

// lingers is how long the brokers may still list a replica that has stopped.
const lingers = sessionTimeout + 2*time.Second

// DescribeGroup gives a group that does not exist with no members. Of a group with group.protocol=consumer, it gives
// only the members' clients, as those of strangers: Sluice does not use that protocol.
func DescribeGroup(ctx context.Context, client *kgo.Client, name string) (kadm.DescribedGroup, error) {
	groups, err := kadm.NewClient(client).DescribeGroups(ctx, name)
	if err != nil {
		return kadm.DescribedGroup{}, err
	}
	if group := groups[name]; group.State != "Dead" && !errors.Is(group.Err, kerr.GroupIDNotFound) {
		return group, group.Err
	}
	// DescribeGroups answers the same for a group of that protocol as for none.
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err != nil {
		return kadm.DescribedGroup{}, err
	}
	for _, api := range versions.ApiKeys {
		if kmsg.Key(api.ApiKey) == kmsg.ConsumerGroupDescribe {
			return describeNewProtocol(ctx, client, name)
		}
	}
	return kadm.DescribedGroup{}, nil
}

func describeNewProtocol(ctx context.Context, client *kgo.Client, name string) (described kadm.DescribedGroup, err error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{name}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return described, err
	}
	for _, group := range response.Groups {
		// Kafka 3.9 lists the request even where the protocol is switched off.
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) && !errors.Is(err, kerr.UnsupportedVersion) {
			return described, err
		}
		for _, m := range group.Members {
			member := kadm.DescribedGroupMember{MemberID: m.MemberID, ClientID: m.ClientID, ClientHost: m.ClientHost}
			if m.MemberType == classicMember {
				member.InstanceID = m.InstanceID
			}
			described.Members = append(described.Members, member)
		}
	}
	return described, nil
}

// classicMember is the type of a member that has stayed with the older protocol, as a replica of Sluice does.
const classicMember = 0

func (g *group) describe(ctx context.Context, client *kgo.Client) (kadm.DescribedGroup, error) {
	return DescribeGroup(ctx, client, g.name)
}

// Rival names a member that takes partitions from the job with this transactional id. It is empty for one of the job's replicas.
func Rival(m kadm.DescribedGroupMember, transactionalID string) string {
	client := fmt.Sprintf("client %q at %s", m.ClientID, m.ClientHost)
	switch worn, ok := badgeOf(m); {
	case m.InstanceID == nil: // Every replica of Sluice has one, its own or a random one.
		return "a member that is not Sluice: " + client
	case !ok || worn.TransactionalID == transactionalID:
		return ""
	case worn.TransactionalID == "":
		return "a member of another job, which has no kafka_txn output: " + client
	default:
		return fmt.Sprintf("a member of another job, whose transactional_id is %q: %s", worn.TransactionalID, client)
	}
}

func (g *group) sharedWith(rival string) error {
	return txn.Fatalf("group %s has %s. Each of the two would get only some of the records: stop that one, or give this job a consumer_group of its own", g.name, rival)
}

// awaitNoRival keeps a replica from joining the group of another job. It first waits, since that one may have stopped.
func (g *group) awaitNoRival(ctx context.Context, client *kgo.Client) error {
	var throttle telemetry.Throttle
	for deadline := time.Now().Add(lingers); ; {
		described, err := g.describe(ctx, client)
		if err != nil {
			return fmt.Errorf("consumer group %s: %w", g.name, err)
		}
		rival := ""
		for _, m := range described.Members {
			rival = cmp.Or(rival, Rival(m, g.worn().TransactionalID))
		}
		switch {
		case rival == "":
			return nil
		case time.Now().After(deadline):
			return g.sharedWith(rival)
		case throttle.Once(""):
			g.log.Warnf("Group %s has %s. Waiting, since one that has just stopped may be listed for %s", g.name, rival, sessionTimeout)
		}
		if err := pause(ctx, heartbeatEvery); err != nil {
			return err
		}
	}
}

// checkNoEarlierRival settles it between two jobs that joined at the same moment: the one that started later stops.
func (g *group) checkNoEarlierRival(ctx context.Context, client *kgo.Client) error {
	described, err := g.describe(ctx, client)
	if err != nil {
		return fmt.Errorf("consumer group %s: %w", g.name, err)
	}
	own := g.worn()
	for _, m := range described.Members {
		if other, ok := badgeOf(m); ok && other.TransactionalID != own.TransactionalID && other.Since <= own.Since {
			return g.sharedWith(Rival(m, own.TransactionalID))
		}
	}
	return nil
}

var errInUse = errors.New("the cursor is in use, and was not moved: stop every replica of the job first")

// awaitEmpty fails with errInUse if the group still has members when ctx ends.
func (g *group) awaitEmpty(ctx context.Context, client *kgo.Client) error {
	for inUse := false; ; inUse = true {
		switch group, err := g.describe(ctx, client); {
		case inUse && ctx.Err() != nil:
			return errInUse
		case err != nil:
			return fmt.Errorf("consumer group %s: %w", g.name, err)
		case len(group.Members) == 0:
			return nil
		case !inUse:
			g.log.Warnf("Group %s has members. Waiting, since one that has just stopped may be listed for %s.", g.name, sessionTimeout)
		}
		if pause(ctx, heartbeatEvery) != nil {
			return errInUse
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
