package job

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"
)

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// entries yields the keys and values of a mapping, and nothing for any other node.
func entries(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i].Value, node.Content[i+1]) {
				return
			}
		}
	}
}

// child follows keys and list indexes from node, and gives nil where they lead nowhere.
func child(node *yaml.Node, path ...string) *yaml.Node {
	if node == nil || len(path) == 0 {
		return node
	}
	if i, err := strconv.Atoi(path[0]); err == nil && node.Kind == yaml.SequenceNode && 0 <= i && i < len(node.Content) {
		return child(node.Content[i], path[1:]...)
	}
	for key, value := range entries(node) {
		if key == path[0] {
			return child(value, path[1:]...)
		}
	}
	return nil
}

// expand copies a tree with its aliases and merge keys written out and its comments dropped, so that any part of it
// stands alone.
func expand(node *yaml.Node) *yaml.Node {
	switch {
	case node.Kind == yaml.AliasNode:
		return expand(node.Alias)
	case node.Kind == yaml.DocumentNode && len(node.Content) > 0:
		return expand(node.Content[0])
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style &^ yaml.FlowStyle, Tag: node.Tag, Value: node.Value, Line: node.Line}
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i++ {
		if node.Kind != yaml.MappingNode || i%2 == 1 || node.Content[i].Tag != "!!merge" {
			copied.Content = append(copied.Content, expand(node.Content[i]))
			continue
		}
		i++
		if source := expand(node.Content[i]); source.Kind == yaml.SequenceNode {
			merged = append(merged, source.Content...)
		} else {
			merged = append(merged, source)
		}
	}
	front := 0 // merged keys come first, as they do in the rows that the processor reads
	for _, source := range merged {
		for key, value := range entries(source) {
			if child(copied, key) == nil {
				copied.Content, front = slices.Insert(copied.Content, front, keyNode(key), value), front+2
			}
		}
	}
	return copied
}

func keyNode(key string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
}

// withValue gives a copy of a mapping in which key has that value.
func withValue(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{keyNode(key), value}}
	for name, other := range entries(mapping) {
		if name != key {
			copied.Content = append(copied.Content, keyNode(name), other)
		}
	}
	return copied
}

// linePairs pairs each line of a copy with that of its original, as errors spell them, and the innermost nodes first.
func linePairs(copied, original *yaml.Node) (pairs []string) {
	if original == nil || original.Line == 0 && len(original.Content) == 0 {
		return nil
	}
	for i := range min(len(copied.Content), len(original.Content)) {
		pairs = append(pairs, linePairs(copied.Content[i], original.Content[i])...)
	}
	return append(pairs, fmt.Sprintf("line %d:", copied.Line), fmt.Sprintf("line %d:", original.Line))
}

// nodeOf gives the tree of a value that Benthos has parsed. Its components are still nodes, which keep their lines.
func nodeOf(value any) (*yaml.Node, error) {
	node := new(yaml.Node)
	switch value := value.(type) {
	case *yaml.Node:
		return value, nil
	case map[string]any:
		node.Kind = yaml.MappingNode
		for key, item := range value {
			inner, err := nodeOf(item)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, keyNode(key), inner)
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			inner, err := nodeOf(item)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, inner)
		}
	default:
		return node, node.Encode(value)
	}
	return node, nil
}
