package program

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/rules/value"
)

// sharedSlot gives the place where a machine keeps the result of a costly call for the rest of a record, or 0.
// Rules cannot name each other's values, so they repeat such calls, and explode repeats them for each element.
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

// appendKey spells a node that depends on nothing but the record, so that the same spelling means the same value.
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

// spell gives a text for appendKey, or "" for a kind of constant whose text does not tell all of it.
func spell(v *value.Value) string {
	if !v.Is(value.Text | value.Number) {
		return ""
	}
	return strconv.Itoa(int(v.Kind())) + ":" + v.Text()
}
