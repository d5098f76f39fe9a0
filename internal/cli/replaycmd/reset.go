package replaycmd

import (
	"context"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/telemetry"
)

// SetPosition has the next replay of a job take every dead letter or, with latest, only those that are yet to come.
func SetPosition(ctx context.Context, j *job.Job, cursorTopic string, latest bool, log telemetry.Logger) error {
	r, err := newReplay(j, cursorTopic, false, log)
	if err != nil {
		return err
	}
	peeker, err := kafka.NewPeeker(r.conn)
	if err != nil {
		return err
	}
	defer peeker.Close()
	at, _ := parsePosition(nil) // Nothing stored is always a valid position.
	if latest {
		for _, topic := range r.topics {
			extents, err := peeker.Extents(ctx, topic)
			if err != nil {
				return err
			}
			for _, extent := range extents {
				at = at.movedTo(extent, extent.End, 0, 0)
			}
		}
	}
	output := j.Outputs[0].Kafka
	output.Log = log
	_, err = r.cursor.Move(ctx, output, at.bytes())
	return err
}
