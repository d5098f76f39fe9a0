package value

import (
	"strings"

	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// wide is the number of keys past which an object gets an index.
const wide = 32

// List wraps items, which it keeps.
func (a *Arena) List(items []Item) *Value {
	v := a.new(List)
	v.items = items
	return v
}

// Object wraps items whose keys all differ.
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

// sameKey is ==, with no call for most keys that differ.
func sameKey(a, b string) bool { return len(a) == len(b) && (a == "" || a[0] == b[0] && a == b) }

// Items gives the members of a list or an object, which the caller must not change.
// Of a repeated key, the last value stands in the first one's place.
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
	a, src := v.arena, v.text
	nodes := a.tape.Nodes
	count := 0
	for end := v.node; end > nodes[v.node].First; end = nodes[end-1].First {
		count++
	}
	v.flags &^= pending
	if a.steps < 3*count {
		a.steps = -1
		return
	}
	items := a.Items(count)[:count]
	for end := v.node; count > 0; end = nodes[end-1].First {
		count--
		items[count] = Item{a.key(src, &nodes[end-1]), a.read(src, end-1)}
	}
	if v.kind == List {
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

// repeatedKeys in an expanded object's num says that it was read with a key twice.
const repeatedKeys = -1

// RepeatsKey says whether an object was read with a key twice.
func (v *Value) RepeatsKey() bool { return len(v.Items()) > 0 && v.num == repeatedKeys }

func (a *Arena) key(src string, n *jsonscan.Node) string {
	if n.Flags&jsonscan.KeyEscaped != 0 {
		return a.unescape(src[n.Key:n.KeyEnd])
	}
	return src[n.Key:n.KeyEnd]
}

// Field gives an object's member, and whether it has one of that name. Other values have none.
func (v *Value) Field(key string) (member *Value, ok bool) {
	if v == nil || v.kind != Object {
		return nil, false
	}
	// A few searches of the tape cost less than decoding every member. While pending, num counts the members passed.
	const searchLimit = 1024
	if v.flags&pending == 0 || v.num > searchLimit {
		v.Items()
		if i := v.find(key); i >= 0 {
			return v.items[i].Value, true
		}
		return nil, false
	}
	a, src, passed := v.arena, v.text, 0
	nodes := a.tape.Nodes
	for end, first := v.node, nodes[v.node].First; end > first; passed++ { // backwards, so the last of a repeated key wins
		n := &nodes[end-1]
		if (int(n.KeyEnd-n.Key) == len(key) || n.Flags&jsonscan.KeyEscaped != 0) && sameKey(a.key(src, n), key) {
			member, ok = a.read(src, end-1), true
			break
		}
		end = n.First
	}
	v.num += int64(passed)
	a.steps -= passed / 8
	return member, ok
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

// Freeze gives a copy that outlives the arena and that goroutines may share, as nothing in it is left to decode.
// It spends a step on each part, and is cut short if the arena is exhausted.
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
