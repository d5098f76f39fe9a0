package kafka

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// badge is what a replica tells the other members of its group. It travels as the user data of its subscription, which
// other clients and earlier releases ignore.
type badge struct {
	TransactionalID string `json:"transactional_id"`    // tells jobs apart; empty without a kafka_txn output
	Since           int64  `json:"since"`               // when the replica started, in Unix nanoseconds
	FailedAt        int64  `json:"failed_at,omitempty"` // when it last gave a cursor up because it could not poll
}

// parseBadge gives false for the user data of a member that wears none.
func parseBadge(userData []byte) (b badge, ok bool) {
	err := json.Unmarshal(userData, &b)
	return b, err == nil && b.Since != 0
}

// badgeOf gives false also while the group rebalances, since brokers then show no subscriptions.
func badgeOf(m kadm.DescribedGroupMember) (badge, bool) {
	if subscription, ok := m.Join.AsConsumer(); ok {
		return parseBadge(subscription.UserData)
	}
	return badge{}, false
}

// balancer deals partitions out in turn, among the members whose last failure lies furthest back. It is eager, so that
// each generation has one assignment. It keeps the name of the round-robin balancer, which earlier releases ask for.
type balancer struct {
	kgo.GroupBalancer
	badge func() badge
}

func (b balancer) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	subscription := subscriptionIn(b.GroupBalancer.JoinGroupMetadata(topics, owned, generation))
	subscription.UserData, _ = json.Marshal(b.badge()) // It holds only numbers and a text.
	return subscription.AppendTo(nil)
}

func (b balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	failedAt := func(m kmsg.JoinGroupResponseMember) int64 {
		worn, _ := parseBadge(subscriptionIn(m.ProtocolMetadata).UserData)
		return worn.FailedAt
	}
	earliest := int64(math.MaxInt64)
	for _, m := range members {
		earliest = min(earliest, failedAt(m))
	}
	members = slices.Clone(members)
	for i, m := range members {
		if failedAt(m) > earliest {
			members[i].ProtocolMetadata = new(kmsg.ConsumerMemberMetadata).AppendTo(nil) // It subscribes to nothing.
		}
	}
	return b.GroupBalancer.MemberBalancer(members)
}

// subscriptionIn leaves it to the round-robin balancer to report metadata that cannot be read.
func subscriptionIn(metadata []byte) (subscription kmsg.ConsumerMemberMetadata) {
	_ = subscription.ReadFrom(metadata)
	return subscription
}
