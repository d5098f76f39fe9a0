package program

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/rules/value"
)

// sharedSlot gives the index in Machine.cache for the result of a costly call, or 0 if it is not cached. The same call
// often runs many times on one record: in several rules, or for each item of an explode.
func (c *Compiler) sharedSlot(n *node) int {
	if !n.fn.Costly {
		return 0
	}
	key, ok := appendKey(nil, n)
	if !ok {
		return 0
	}
	return c.intern(pathKey{name: string(key)}, &path{}).slot
}

// appendKey appends a cache key for a node, such that equal keys mean equal values. It reports false if the value
// depends on more than the record, or if the key would be too long.
func appendKey(key []byte, n *node) (_ []byte, ok bool) {
	const longest = 2000
	if len(key)+len(n.spelling) > longest {
		return nil, false
	}
	switch n.form {
	case constantForm:
		return fmt.Appendf(key, "%d:%s", len(n.spelling), n.spelling), n.spelling != ""
	case pathForm:
		return strconv.AppendInt(append(key, '#'), int64(n.path.slot), 10), n.path.slot != 0
	case callForm:
		if n.fn.Impure && len(n.args) == 0 { // now(); a lookup sees the same tables throughout a record
			return nil, false
		}
		key = append(append(key, n.fn.Name...), '(')
		for _, arg := range n.args {
			if key, ok = appendKey(key, arg); !ok {
				return nil, false
			}
			key = append(key, ',')
		}
		return append(key, ')'), true
	}
	return nil, false
}

// spell gives a constant's part of a cache key. It gives "" for kinds whose text does not identify the value.
func spell(v *value.Value) string {
	if !v.Is(value.Text | value.Number) {
		return ""
	}
	return strconv.Itoa(int(v.Kind())) + ":" + v.Text()
}
