package record

import "slices"

// Owed says which rules have yet to give their results for a record. The zero value owes every rule. It is part of a
// dead letter, and so a stored format.
type Owed struct {
	// Rules lists the rules that are owed. If it and Swap are both empty, every rule is owed but those in Except.
	Rules  []string `json:"rules,omitempty"`
	Except []string `json:"except,omitempty"`
	// Swap lists the rules of a held change that withdrew one of them. Whichever of them run in the end are owed.
	Swap []string `json:"swap,omitempty"`
	// Backfill says that a backfill failed on the record, so its results are missing although its offset was backfilled.
	Backfill bool `json:"backfill,omitempty"`
}

// Includes says whether a rule is owed.
func (o Owed) Includes(rule string) bool {
	if len(o.Rules) == 0 && len(o.Swap) == 0 {
		return !slices.Contains(o.Except, rule)
	}
	return slices.Contains(o.Rules, rule) || slices.Contains(o.Swap, rule)
}
