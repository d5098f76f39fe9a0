package rulescmd

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// maxDifferences keeps one example from filling the report.
const maxDifferences = 20

// difference is one field of an example. An empty side means that the field is not there.
type difference struct {
	Field  string `json:"field"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func (d difference) String() string {
	switch {
	case d.Before == "":
		return fmt.Sprintf("+ %s: %s", d.Field, clip(d.After))
	case d.After == "":
		return fmt.Sprintf("- %s: %s", d.Field, clip(d.Before))
	}
	return fmt.Sprintf("~ %s: %s -> %s", d.Field, clip(d.Before), clip(d.After))
}

// compareResults pairs one rule's results by their order.
func compareResults(before, after []record.Record) (differences []difference) {
	n := max(len(before), len(after))
	for i := range n {
		name := "result"
		if n > 1 {
			name = fmt.Sprintf("result %d", i+1)
		}
		switch {
		case i >= len(before):
			differences = append(differences, difference{Field: name, After: showResult(after[i])})
		case i >= len(after):
			differences = append(differences, difference{Field: name, Before: showResult(before[i])})
		default:
			for _, d := range compareResult(before[i], after[i]) {
				if n > 1 {
					d.Field = name + " " + d.Field
				}
				differences = append(differences, d)
			}
		}
	}
	if more := len(differences) - maxDifferences; more > 0 {
		differences = append(differences[:maxDifferences], difference{Field: "...", After: fmt.Sprintf("%d more", more)})
	}
	return differences
}

func showResult(result record.Record) string {
	return fmt.Sprintf("%s, %s, %s", showTarget(result.Target), showKey(result.Key), showValue(result.Value))
}

func compareResult(before, after record.Record) (differences []difference) {
	for _, d := range []difference{
		{"topic", showTarget(before.Target), showTarget(after.Target)},
		{"key", quoteKey(before.Key), quoteKey(after.Key)},
		{"headers", showHeaders(before.Headers), showHeaders(after.Headers)},
	} {
		if d.Before != d.After {
			differences = append(differences, d)
		}
	}
	if sameBytes(before.Value, after.Value) {
		return differences
	}
	oldValue, oldErr := scanJSON(new(jsonscan.Tape), string(before.Value))
	newValue, newErr := scanJSON(new(jsonscan.Tape), string(after.Value))
	if cmp.Or(oldErr, newErr) == nil {
		if fields := compareJSON(nil, "value", oldValue, newValue); len(fields) > 0 {
			return append(differences, fields...)
		}
	}
	// Either is not JSON, or they differ only in spacing or in the order of fields.
	return append(differences, difference{"value", showValue(before.Value), showValue(after.Value)})
}

func compareJSON(dst []difference, path string, before, after jsonNode) []difference {
	if kind := before.raw()[0]; kind != after.raw()[0] || kind != '{' && kind != '[' {
		if before.raw() != after.raw() {
			dst = append(dst, difference{path, before.raw(), after.raw()})
		}
		return dst
	}
	oldPaths, oldMembers := membersByPath(path, before)
	newPaths, newMembers := membersByPath(path, after)
	for _, path := range oldPaths {
		if member, kept := newMembers[path]; kept {
			dst = compareJSON(dst, path, oldMembers[path], member)
		} else {
			dst = append(dst, difference{Field: path, Before: oldMembers[path].raw()})
		}
	}
	for _, path := range newPaths {
		if _, had := oldMembers[path]; !had {
			dst = append(dst, difference{Field: path, After: newMembers[path].raw()})
		}
	}
	return dst
}

func membersByPath(parent string, node jsonNode) (paths []string, members map[string]jsonNode) {
	members = map[string]jsonNode{}
	for i, member := range node.members() {
		path := fmt.Sprintf("%s[%d]", parent, i)
		if node.isObject() {
			path = parent + "." + member.key()
		}
		if _, repeated := members[path]; !repeated {
			paths = append(paths, path)
		}
		members[path] = member
	}
	return paths, members
}
