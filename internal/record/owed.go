package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// maxOwedBytes bounds an Owed as JSON. A letter takes them from the room of its error, so that it grows no larger.
const maxOwedBytes = 768

// Owed says which rules have yet to give their results for a record. The zero value owes every rule. It is part of a
// dead letter, and so a stored format.
//
// It has two forms. A list owes only the rules in Rules and Swap. The open form owes every rule but those in Except.
type Owed struct {
	// Rules are owed. A replay keeps the letter for each of them that is disabled or gone.
	Rules []string `json:"rules,omitempty"`
	// Swap lists the rules of a held change that withdrew one of them. Whichever of them run in the end are owed. A replay
	// keeps the letter if none of them matches, and one is disabled or gone.
	Swap []string `json:"swap,omitempty"`
	// Others makes the form open although Rules or Swap name rules, as after a swap under `isolation: record`.
	Others bool `json:"others,omitempty"`
	// Except lists the rules that the open form does not owe.
	Except []string `json:"except,omitempty"`
	// Backfill says that a backfill failed on the record, so its results are missing although its offset was backfilled.
	Backfill bool `json:"backfill,omitempty"`

	// Failed is the rule of the letter that is replayed, and is not stored: see DeadLetter.ToReplay. In the open form
	// it counts as one of Rules, unless Swap or Except names it.
	Failed string `json:"-"`
}

// IsList says whether only the rules in Rules and Swap are owed.
func (o *Owed) IsList() bool { return !o.Others && len(o.Rules)+len(o.Swap) > 0 }

// Includes says whether a rule is owed.
func (o Owed) Includes(rule string) bool {
	return slices.Contains(o.Rules, rule) || slices.Contains(o.Swap, rule) || !o.IsList() && !slices.Contains(o.Except, rule)
}

// Awaited gives the rules for each of which a letter is kept while it is disabled or gone.
func (o *Owed) Awaited() []string {
	if o.IsList() || o.Failed == "" || slices.Contains(o.Except, o.Failed) || slices.Contains(o.Swap, o.Failed) || slices.Contains(o.Rules, o.Failed) {
		return o.Rules
	}
	return append([]string{o.Failed}, o.Rules...)
}

// Fits says whether a dead letter has room for it.
func (o *Owed) Fits() bool {
	const frame, longestEscape = len(`{"rules":[],"swap":[],"others":true,"except":[],"backfill":true}`), len(`\u0000`)
	most := frame
	for _, rules := range [...][]string{o.Rules, o.Swap, o.Except} {
		for _, rule := range rules {
			most += longestEscape*len(rule) + len(`"",`)
		}
	}
	return most <= maxOwedBytes || len(o.json()) <= maxOwedBytes
}

func (o *Owed) equal(other *Owed) bool {
	return slices.Equal(o.Rules, other.Rules) && slices.Equal(o.Swap, other.Swap) && slices.Equal(o.Except, other.Except) &&
		o.Others == other.Others && o.Backfill == other.Backfill
}

// saysNothing is true of what the first format of a letter implies.
func (o *Owed) saysNothing() bool { return len(o.Rules)+len(o.Swap)+len(o.Except) == 0 && !o.Backfill }

func (o *Owed) json() []byte {
	text, _ := json.Marshal(*o) // It holds only texts and flags.
	return text
}

// parseOwed is strict, since a field that it passed over could turn a few rules into all.
func parseOwed(text []byte) (o Owed, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if !json.Valid(text) || decoder.Decode(&o) != nil || o.saysNothing() {
		return Owed{}, errors.New("its header " + headerOwes + " is missing or damaged")
	}
	return o, nil
}
