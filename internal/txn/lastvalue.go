package txn

import "errors"

// Slot is a place in a sink that keeps only the last value written to it, such as a key of a compacted topic.
type Slot struct{ Target, Key string }

// Overwriter is a Session that can tell which results replace earlier ones. A replay and a backfill need one, since
// they write old records after newer ones.
type Overwriter interface {
	// SlotOf gives the slot of a result that Check has seen, and false if its target keeps every result.
	SlotOf(*Result) (_ Slot, overwrites bool, _ error)
}

// ErrTargetHidden is what SlotOf wraps where the sink may not look at the target's settings.
var ErrTargetHidden = errors.New("its settings cannot be read")
