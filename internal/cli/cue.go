package cli

import (
	"bytes"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
)

func listsCUE(args []string) bool {
	return slices.Contains(args, "list") && (slices.Contains(args, "cue") || slices.Contains(args, "--format=cue"))
}

// cueEnvironment declares the `inline` fields of the rules processor as untyped. They have a type of their own, so that
// they keep their digits and order, and `list --format cue` panics on a type that it does not know.
func cueEnvironment() *service.Environment {
	env, spec := service.NewEnvironment(), service.NewConfigSpec()
	view, _ := env.GetProcessorConfig("rules")
	declared, _ := view.FormatJSON()
	if spec.EncodeJSON(bytes.ReplaceAll(declared, []byte(`"type":"array"`), []byte(`"type":"unknown"`))) == nil {
		_ = env.RegisterBatchProcessor("rules", spec, nil)
	}
	return env
}
