package doctorcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/sluice/sluice/internal/kafka"
)

// checkJobsTopic examines the topic in which a job remembers that it has started. A job runs without it, so nothing here is a fault.
func (c *cluster) checkJobsTopic(ctx context.Context) {
	unusable := func(why, remedy string) {
		c.report.Warn(fmt.Sprintf("topic %s %s; %s", kafka.JobsTopic, why, kafka.WithoutJobsTopic), remedy)
	}
	grantAll := grant("Create --operation Read --operation Write", "--topic "+kafka.JobsTopic)
	for _, t := range c.describe(ctx, kafka.JobsTopic) {
		switch fault, remedy := kafka.CheckJobsTopic(t); {
		case t.Denies(kadm.OpRead), t.Denies(kadm.OpWrite):
			unusable("may not be read and written by this user", grantAll)
		case t.Missing():
			switch err := kafka.CreateCompacted(ctx, c.client, t.Name, true); {
			case err == nil:
				c.report.OK("topic %s will be created at the first start", t.Name)
			case errors.Is(err, kerr.TopicAuthorizationFailed):
				unusable("does not exist, and this user lacks the Create permission", grantAll)
			default:
				unusable(fmt.Sprintf("does not exist, and cannot be created: %v", err), createCompacted(t.Name))
			}
		case t.Err != nil:
			c.unchecked("topic "+t.Name, t.Err)
		case fault != "":
			c.report.Warn(fault, remedy)
		default:
			c.report.OK("topic %s can be read and written", t.Name)
		}
	}
}

func createCompacted(topic string) string {
	return "Create it yourself: kafka-topics.sh --bootstrap-server BROKER --create --partitions 1 --config cleanup.policy=compact --topic " + topic
}

// keepsPosition reports what came of asking whether a job has lost its position, and says whether it is known not to have.
func (c *cluster) keepsPosition(err error) bool {
	if lost, ok := errors.AsType[*kafka.LostPosition](err); ok {
		c.report.Fault(lost.Cause, lost.Remedy)
	} else if err != nil {
		c.unchecked("the job's position", err)
	}
	return err == nil
}
