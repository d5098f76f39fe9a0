package kafka

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/sluice/sluice/internal/txn"
)

// fencingVersions are the requests of Kafka 2.5 that fence a frozen replica. To an older broker, the client would send
// each without the field that does it, and in silence.
var fencingVersions = []struct {
	key   kmsg.Key
	least int16
}{
	{kmsg.TxnOffsetCommit, 3}, // names the group's generation
	{kmsg.OffsetFetch, 7},     // waits for pending commits
	{kmsg.InitProducerID, 3},  // names the epoch that it ends
}

// CheckFencing says why a broker that knows these versions cannot keep transactions exactly once, or gives nil if it can.
func CheckFencing(known []kmsg.ApiVersionsResponseApiKey) error {
	for _, needed := range fencingVersions {
		if !slices.ContainsFunc(known, func(api kmsg.ApiVersionsResponseApiKey) bool {
			return api.ApiKey == needed.key.Int16() && api.MaxVersion >= needed.least
		}) {
			return fmt.Errorf("it lacks version %d of %s, which came with Kafka 2.5, so a frozen replica could write its results twice", needed.least, needed.key.Name())
		}
	}
	return nil
}

// requireFencing refuses the cluster if the seed that answered is too old.
func (d *dialed) requireFencing() error {
	if err := CheckFencing(d.versions); err != nil {
		return txn.Fatalf("the broker at %s is too old for transactions: %w. Upgrade the cluster", d.seed, err)
	}
	return nil
}

// onlyFencingVersions fails a request to an old broker among newer ones, as there are during an upgrade.
func onlyFencingVersions() kgo.Opt {
	var least kversion.Versions
	for _, needed := range fencingVersions {
		least.SetMaxKeyVersion(needed.key.Int16(), needed.least)
	}
	return kgo.MinVersions(&least)
}
