package program

import (
	"slices"
	"strings"
)

// Field is a field of the record's value that an expression names.
type Field struct {
	Label string   // such as this.user.id
	Keys  []string // from the value down to the field
}

// Fields lists each field below this that the expressions compiled so far name, also those on the way to another.
// It leaves out what lies below an element of a list.
func (c *Compiler) Fields() (fields []Field) {
	for _, p := range c.paths {
		var keys []string
		root := p
		for ; root.field != ""; root = root.parent {
			keys = append(keys, root.field)
		}
		if root.parent == nil && root.label == "this" && len(keys) > 0 {
			slices.Reverse(keys)
			fields = append(fields, Field{p.label, keys})
		}
	}
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Label, b.Label) })
	return fields
}
