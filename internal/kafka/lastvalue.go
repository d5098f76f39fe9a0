package kafka

import (
	"fmt"

	"github.com/sluice/sluice/internal/txn"
)

// SlotOf implements txn.Overwriter. A compacted topic takes no record without a key, so such a one replaces nothing.
func (w *writer) SlotOf(r *txn.Result) (txn.Slot, bool, error) {
	if r.DeadLetter || r.Entry.Key == nil {
		return txn.Slot{}, false, nil
	}
	switch state := w.routes[route{output: r.Output.(*Output), topic: r.Entry.Topic}]; {
	case state == nil: // The name is too long for a topic.
	case state.limits.policyHidden:
		return txn.Slot{}, false, fmt.Errorf("topic %s may be compacted, but %w: grant DescribeConfigs on it", r.Entry.Topic, txn.ErrTargetHidden)
	case state.limits.compacted:
		return txn.Slot{Target: r.Entry.Topic, Key: string(r.Entry.Key)}, true, nil
	}
	return txn.Slot{}, false, nil
}
