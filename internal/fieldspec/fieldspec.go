// Package fieldspec declares the config fields that Benthos has no constructor for.
package fieldspec

import (
	"encoding/json"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Verbatim declares a list that is read as it was written. Benthos decodes an "any" field into Go maps and floats,
// which would sort a row's columns and turn 19.90 into 19.9. For a type that it does not know, it hands over the YAML.
func Verbatim(name string) *service.ConfigField {
	return declare(service.NewInternalField, declaration{Name: name, Type: "array", Kind: "scalar"})
}

// Secret declares a text that is hidden wherever the config is shown. Do not add the Secret method to it: its
// scrubber fails on a secret that YAML takes for a number, stops the start, and quotes the secret in the error.
func Secret(name string) *service.ConfigField { return secret(name, "scalar") }

// SecretMap declares Secrets by name.
func SecretMap(name string) *service.ConfigField { return secret(name, "map") }

func secret(name, kind string) *service.ConfigField {
	const scrubber = `root = if this == null { "" } else if this != "" { "!!!SECRET_SCRUBBED!!!" }`
	return declare(service.NewInternalField, declaration{Name: name, Type: "string", Kind: kind, IsSecret: true, Scrubber: scrubber})
}

type declaration struct {
	Name, Type, Kind, Scrubber string
	IsSecret                   bool `json:"is_secret"`
}

// declare is generic because Spec is a type that Benthos does not export.
func declare[Spec any](newField func(Spec) *service.ConfigField, d declaration) *service.ConfigField {
	var spec Spec
	text, _ := json.Marshal(d)
	_ = json.Unmarshal(text, &spec)
	return newField(spec)
}
