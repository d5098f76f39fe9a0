package value

import (
	"strings"

	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// wide is the number of keys past which an object gets an index.
const wide = 32

// List makes a list of items, without copying them.
func (a *Arena) List(items []Item) *Value {
	v := a.new(List)
	v.items = items
	return v
}

// Object makes an object of items, without copying them. Their keys must all differ.
func (a *Arena) Object(items []Item) *Value {
	v := a.new(Object)
	v.items = items
	return v
}

// Set adds a member to an object that is still being built. A key that is there keeps its place.
func (v *Value) Set(key string, member *Value) {
	if i := v.find(key); i >= 0 {
		v.items[i].Value = member
		return
	}
	if v.rare != nil {
		v.rare.index[key] = len(v.items)
	}
	v.items = append(v.items, Item{key, member})
}

func (v *Value) find(key string) int {
	if len(v.items) <= wide {
		for i := range v.items {
			if sameKey(v.items[i].Key, key) {
				return i
			}
		}
		return -1
	}
	if v.rare == nil {
		v.arena.Spend(len(v.items))
		v.rare = v.arena.newIndex()
		v.fillIndex()
	}
	if i, ok := v.rare.index[key]; ok {
		return i
	}
	return -1
}

func (v *Value) fillIndex() {
	for i, item := range v.items {
		v.rare.index[item.Key] = i
	}
}

// sameKey is a == b. It compares the length and first byte inline, which saves a call for most keys that differ.
func sameKey(a, b string) bool { return len(a) == len(b) && (a == "" || a[0] == b[0] && a == b) }

// Items gives the members of a list or an object, which the caller must not change.
// A repeated key appears once, at its first position and with its last value.
func (v *Value) Items() []Item {
	if !v.Is(List | Object) {
		return nil
	}
	if v.flags&pending != 0 {
		v.expand()
	}
	return v.items
}

func (v *Value) expand() {
	a, src, own := v.arena, v.text, v.arena.tape.Nodes[v.node]
	v.flags &^= pending
	if a.steps < 3*int(own.Count) {
		a.steps = -1
		return
	}
	if own.Flags&jsonscan.Unlisted != 0 {
		if !v.list() {
			return
		}
		own = a.tape.Nodes[v.node]
	}
	items := a.Items(int(own.Count))[:own.Count]
	var fingerprints [64]uint64 // a bit for each key's fingerprint: if no bit is set twice, no key repeats
	mayRepeat := own.Flags&jsonscan.EscapedKeys != 0
	for i := range items {
		n := &a.tape.Nodes[own.First+uint32(i)]
		word, bit := &fingerprints[(n.KeyPrint^n.KeyPrint>>10)%64], uint64(1)<<(n.KeyPrint>>6%64)
		mayRepeat, *word = mayRepeat || *word&bit != 0, *word|bit
		key := src[n.Key:n.KeyEnd]
		if own.Flags&jsonscan.EscapedKeys != 0 {
			key = a.unescape(key)
		}
		items[i] = Item{key, a.read(src, own.First+uint32(i))}
	}
	if v.kind == List || !mayRepeat {
		v.items = items
		return
	}
	v.items = items[:0]
	for _, item := range items {
		v.Set(item.Key, item.Value)
	}
	if len(v.items) < len(items) {
		v.num = repeatedKeys
	}
}

// list puts the members of an unlisted value on the tape, unless the steps run out.
func (v *Value) list() bool {
	a := v.arena
	if !a.Spend(len(v.raw)/stepBytes + int(a.tape.Nodes[v.node].Count)/2) {
		return false
	}
	a.tape.List(v.text, v.node)
	return true
}

// repeatedKeys is stored in the num field of a decoded object whose JSON had the same key twice.
const repeatedKeys = -1

// Source gives the JSON that a value was read from, as a part of the text that was parsed.
func (v *Value) Source() string { return v.raw }

// RepeatsKey says whether an object was read with a key twice.
func (v *Value) RepeatsKey() bool { return len(v.Items()) > 0 && v.num == repeatedKeys }

// Field gives an object's member, and whether it has one of that name. Other values have none.
func (v *Value) Field(key string) (member *Value, ok bool) {
	if v == nil || v.kind != Object {
		return nil, false
	}
	// A few searches of the tape cost less than decoding every member. While pending, num counts the members searched.
	const searchLimit, fewSearches = 16 << 10, 16
	if v.flags&pending != 0 {
		a := v.arena
		own := &a.tape.Nodes[v.node]
		if own.Flags&jsonscan.Unlisted != 0 {
			return v.listedField(key)
		}
		if own.Flags&jsonscan.EscapedKeys == 0 && (v.num < searchLimit || v.num < fewSearches*int64(own.Count)) {
			members, fingerprint := a.tape.Nodes[own.First:own.First+own.Count], jsonscan.Fingerprint(key)
			v.num += int64(len(members))
			a.steps -= len(members) / 16
			for i := len(members) - 1; i >= 0; i-- { // backwards, so that the last of a repeated key wins
				if n := &members[i]; n.KeyPrint == fingerprint && v.text[n.Key:n.KeyEnd] == key {
					return a.read(v.text, own.First+uint32(i)), true
				}
			}
			return nil, false
		}
	}
	v.Items()
	if i := v.find(key); i >= 0 {
		return v.items[i].Value, true
	}
	return nil, false
}

func (v *Value) listedField(key string) (member *Value, ok bool) {
	if !v.list() {
		return nil, false
	}
	return v.Field(key)
}

// Index gives a list's element, counting from the end if i is negative, and nil past either end.
func (v *Value) Index(i int) *Value {
	items := v.Items()
	if i < 0 {
		i += len(items)
	}
	if i < 0 || i >= len(items) {
		return nil
	}
	return items[i].Value
}

// Freeze gives a fully decoded copy, which stays valid after Reset and which goroutines may share.
// It spends a step on each part. If the steps run out, the copy is incomplete.
func (a *Arena) Freeze(v *Value) *Value {
	if v == nil || v.arena == nil {
		return v
	}
	items := v.Items()
	if !a.Spend(1 + len(items)) {
		return nil
	}
	if v.kind == Number {
		v.decodeNumber()
	}
	text := v.Text()
	frozen := *v
	a.SpendBytes(len(text) + len(v.raw))
	frozen.arena, frozen.text, frozen.raw = nil, strings.Clone(text), strings.Clone(v.raw)
	if v.Is(List | Object) {
		frozen.items, frozen.rare = make([]Item, len(items)), nil
		for i, item := range items {
			frozen.items[i] = Item{strings.Clone(item.Key), a.Freeze(item.Value)}
		}
		if v.kind == Object && len(items) > wide {
			frozen.rare = &rare{index: map[string]int{}}
			frozen.fillIndex()
		}
	}
	return &frozen
}
