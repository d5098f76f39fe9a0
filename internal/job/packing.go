package job

import "fmt"

// PackingObstacle says why each record of the stream must be a message of its own. It gives "" if one message may
// carry a batch, because only Sluice's components will ever see it.
func (j *Job) PackingObstacle() string {
	switch {
	case j.OnlyInput() == nil:
		return "the input is neither kafka_txn nor a poll"
	case j.Output == nil || !isOurOutput(j.Output):
		return "the output is not a single kafka_txn"
	case len(j.Input.Children) > 0:
		return "the input has processors"
	case len(j.Output.Children) > 0:
		return "the output has processors"
	case j.Output.output.PackingObstacle != "":
		return j.Output.output.PackingObstacle
	case j.Buffer != nil && j.Buffer.Name != "none":
		return "there is a buffer"
	case j.Tracer != nil && j.Tracer.Name != "none":
		return "there is a tracer"
	}
	for _, processor := range j.Processors {
		if !isRules(processor) {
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
