package funcs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

func omit(c *Context, args []*Value) (*Value, error) {
	result := args[0]
	var blocked []string
	err := c.eachName(args[1:], func(path string) error {
		rest, err := c.without(result, path, 0)
		switch {
		case err != nil:
			blocked = append(blocked, path)
		case rest == result:
			return c.checkUnusedPath(result, path)
		default:
			result = rest
		}
		return nil
	})
	for _, path := range blocked { // a later path may have removed what was in the way
		if err == nil {
			result, err = c.without(result, path, 0)
		}
	}
	return result, err
}

// checkUnusedPath fails if a path removed nothing only because of how it is written. checkNames cannot see a computed one.
func (c *Context) checkUnusedPath(v *Value, path string) error {
	if !strings.ContainsAny(path, ", *[$") {
		return nil
	}
	if isPathPattern(path) {
		return fault.New(fault.Argument, "a path would be taken letter for letter").Hinted(plainNamesHint)
	}
	for part := range strings.SplitSeq(path, ",") {
		if rest, err := c.without(v, strings.TrimSpace(part), 0); err != nil || rest != v {
			return fault.New(fault.Argument, "a path has a comma or a space that the field's name does not").Hinted(`write map(split(paths, ","), trim(#))`)
		}
	}
	return nil
}

// without gives a copy of v with the dotted path removed, or v itself if the path is not in it.
func (c *Context) without(v *Value, path string, depth int) (_ *Value, err error) {
	if depth > maxDepth {
		c.Spend(value.MaxSteps + 1)
	}
	members := v.Items()
	if !c.Spend(1 + len(members)/4) {
		return nil, value.ErrExhausted()
	}
	if !v.Is(value.Object) {
		if err := c.checkFollowable(v, path); err != nil {
			return nil, err
		}
	}
	var kept []value.Item
	changed := false
	for i, item := range members {
		member, gone := item.Value, false
		switch n := len(item.Key); {
		case v.Is(value.List):
			member, err = c.without(member, path, depth+1)
		case n == len(path):
			gone = item.Key == path
		case n < len(path) && path[n] == '.' && path[:n] == item.Key:
			member, err = c.without(member, path[n+1:], depth+1)
		}
		if err != nil {
			return nil, err
		}
		if !changed && (gone || member != item.Value) {
			kept, changed = append(c.Items(len(members)), members[:i]...), true
		}
		if changed && !gone {
			kept = append(kept, value.Item{Key: item.Key, Value: member})
		}
	}
	switch {
	case v.Is(value.Object) && !changed && v.RepeatsKey(): // the original JSON could hold the path under the key's earlier value
		return c.Object(members), nil
	case v.Is(value.List) && !changed && startsWithIndex(path, len(members)):
		return nil, fault.New(fault.Argument, "a path cannot name a place in a list").Hinted(`leave the number out: "cards.cvc" goes into each element`)
	case !changed:
		return v, nil
	case v.Is(value.List):
		return c.List(kept), nil
	}
	return c.Object(kept), nil
}

// encodedJSONStarts are how a list or an object starts in Base64.
var encodedJSONStarts = []string{"eyJ", "eyA", "ewo", "ew0", "W3s"}

// checkFollowable fails if v is text that may hold the path. Plain text holds no field, so nothing is left to remove.
func (c *Context) checkFollowable(v *Value, path string) error {
	if !v.Is(value.Text | value.Bytes) {
		return nil
	}
	text := c.read(v)
	name, _, _ := strings.Cut(path, ".")
	encoded := slices.ContainsFunc(encodedJSONStarts, func(start string) bool { return strings.HasPrefix(text, start) })
	if encoded || holdsObject(strings.TrimLeft(text, `["`+jsonSpace)) || strings.Contains(text, name) && strings.ContainsAny(text, ":=<") {
		return fault.New(fault.Type, "a path leads into text, from which omit can remove no field").
			Hinted(`parse it first, as in merge(this, {user: omit(fromJSON(this.user), "ssn")}), or omit all of it`)
	}
	return nil
}

func startsWithIndex(path string, size int) bool {
	name, _, _ := strings.Cut(path, ".")
	if name == "" || name[0] > '9' { // spares the error that Atoi would allocate
		return false
	}
	i, err := strconv.Atoi(name)
	return err == nil && i < size && size > 0
}
