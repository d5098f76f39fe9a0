package safety

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/configfile"
)

// PackingObstacle says why each record of the stream must be a message of its own. It gives "" if one message may
// carry a batch, because only Sluice's components will ever see it.
func PackingObstacle(config *configfile.Config) string {
	input, output := config.Input, config.Output
	switch {
	case !input.Is(configfile.Input, KafkaTxn) && !input.Is(configfile.Input, Polls...):
		return "the input is neither kafka_txn nor a poll"
	case !isWriter(output):
		return "the output is not a single kafka_txn"
	case len(input.Children) > 0:
		return "the input has processors"
	case len(output.Children) > 0:
		return "the output has processors"
	case output.Value("batching") != nil:
		return "the output has batching"
	case output.Value("metadata") != nil:
		return "the output writes metadata as headers"
	case config.Buffer != nil && config.Buffer.Name != "none":
		return "there is a buffer"
	case config.Tracer != nil && config.Tracer.Name != "none":
		return "there is a tracer"
	}
	for _, field := range []string{"topic", "key", "timestamp_ms"} {
		if strings.Contains(output.Text(field), "${!") {
			return fmt.Sprintf("the output's %s is interpolated", field)
		}
	}
	for _, processor := range config.Processors {
		if processor.Name != "rules" {
			return fmt.Sprintf("%s is %s, not rules", processor.Path, processor.Name)
		}
		for _, c := range processor.Tree() {
			if c.Name == "resource" {
				return c.Path + " is a resource"
			}
		}
	}
	return ""
}
