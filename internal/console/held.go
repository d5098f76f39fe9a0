package console

import (
	"cmp"
	"slices"

	rulehistory "github.com/sluice/sluice/internal/liverules/history"
)

// These bound what is sent every other second, since one change can hold every rule of a table.
const (
	maxHeldChanges = 5
	maxHeldIDs     = 10
)

// heldChange is a change of the rules that waits for a broken row, while the other rules run.
type heldChange struct {
	Rules     someIDs  `json:"rules"`
	Withdrawn someIDs  `json:"withdrawn"`
	Refusal   *refusal `json:"refusal"`
}

type someIDs struct {
	IDs  []string `json:"ids"`
	More int      `json:"more"`
}

func firstIDs(ids []string) someIDs {
	shown := min(len(ids), maxHeldIDs)
	return someIDs{append([]string{}, ids[:shown]...), len(ids) - shown}
}

// showHeld puts the changes that withdraw rules first, because records fail while those are held.
func showHeld(changes []rulehistory.Change) []heldChange {
	sorted := slices.SortedStableFunc(slices.Values(changes), func(a, b rulehistory.Change) int {
		return cmp.Compare(len(b.Withdrawn), len(a.Withdrawn))
	})
	return convert(sorted[:min(len(sorted), maxHeldChanges)], func(change rulehistory.Change) heldChange {
		return heldChange{firstIDs(change.IDs()), firstIDs(change.Withdrawn), refusalOf(change.Faults)}
	})
}

// isOnlyHeld is false where a later snapshot was refused whole, which can happen while changes are held.
func isOnlyHeld(cause error, changes []rulehistory.Change) bool {
	return cause != nil && len(changes) > 0 && cause.Error() == rulehistory.Set{Held: changes}.Faults().Error()
}
