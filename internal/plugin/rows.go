package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/sluice/sluice/internal/rules/jsonscan"
)

func rowsJSON(conf *service.ParsedConfig, field string) ([]byte, error) {
	value, err := conf.FieldAny(field)
	if err != nil {
		return nil, err
	}
	node, isNode := value.(*yaml.Node)
	if !isNode { // from a template, or a config built in code
		node = new(yaml.Node)
		if err := node.Encode(value); err != nil {
			return nil, err
		}
	}
	rows, err := RowsFromYAML(node)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return rows, nil
}

// RowsFromYAML writes a YAML list as JSON, with the order of its keys and the digits of its numbers.
func RowsFromYAML(node *yaml.Node) ([]byte, error) {
	// Decoding refuses a repeated key, and an anchor that holds itself or multiplies.
	if node.Decode(new([]any)) != nil || node.ShortTag() == "!!null" {
		return nil, cmp.Or(node.Decode(new(any)), fmt.Errorf("line %d: expected a list of rows", node.Line))
	}
	return appendJSON(nil, node)
}

func appendJSON(dst []byte, node *yaml.Node) (_ []byte, err error) {
	switch node.Kind {
	case yaml.DocumentNode:
		return appendJSON(dst, node.Content[0])
	case yaml.AliasNode:
		return appendJSON(dst, node.Alias)
	case yaml.MappingNode:
		return appendObject(dst, node)
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range node.Content {
			if dst, err = appendJSON(separate(dst, i), item); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	return appendScalar(dst, node)
}

func appendObject(dst []byte, node *yaml.Node) (_ []byte, err error) {
	var fields map[string]yaml.Node // decoding resolves merge keys
	if err := node.Decode(&fields); err != nil {
		return nil, err
	}
	names := slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
		return cmp.Or(fields[a].Line-fields[b].Line, fields[a].Column-fields[b].Column, cmp.Compare(a, b))
	})
	dst = append(dst, '{')
	for i, name := range names {
		value := fields[name]
		if dst, err = appendJSON(append(jsonscan.AppendQuoted(separate(dst, i), name), ':'), &value); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func appendScalar(dst []byte, node *yaml.Node) ([]byte, error) {
	switch node.ShortTag() {
	case "!!null":
		return append(dst, "null"...), nil
	case "!!bool":
		return append(dst, strings.ToLower(node.Value)...), nil
	case "!!int", "!!float":
		if !json.Valid([]byte(node.Value)) { // 007 may be a postcode, or octal
			return nil, fmt.Errorf("line %d: %s is not a plain number; put it in quotes if it is text", node.Line, node.Value)
		}
		return append(dst, node.Value...), nil
	case "!!str", "!!timestamp":
		return jsonscan.AppendQuoted(dst, node.Value), nil
	}
	return nil, fmt.Errorf("line %d: YAML takes %s for a tag; put an expression that starts with ! in quotes", node.Line, node.Tag)
}

func separate(dst []byte, i int) []byte {
	if i > 0 {
		return append(dst, ',')
	}
	return dst
}
