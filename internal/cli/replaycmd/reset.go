package replaycmd

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
)

// SetPosition has the next replay of a job take every dead letter or, with latest, only those that are yet to come.
// What has been backfilled stays on record. The command has the flags timeout and cursor-topic.
func SetPosition(ctx context.Context, c *cli.Context, j *job.Job, latest bool) error {
	s, err := newSetup(c, j)
	if err != nil {
		return err
	}
	defer s.peeker.Close()
	if err := s.needLetterTopic(); err != nil {
		return err
	}
	letters, err := s.letterExtents(ctx)
	if err != nil {
		return err
	}
	_, err = s.cursor.Change(ctx, j.Outputs[0].Kafka, func(stored []byte) ([]byte, error) {
		at, err := parsePosition(stored)
		if errors.Is(err, errDamaged) { // This command is the way to replace it.
			s.log.Warnf("Replacing it, and with it the record of what has been backfilled, since %v", err)
			at = newPosition()
		} else if err != nil {
			return nil, err
		}
		at.reset(letters, latest)
		return at.bytes(), nil
	})
	return err
}

func (p *position) reset(letters []kafka.Extent, latest bool) {
	p.Again, p.Rewound = nil, nil
	if !latest {
		p.Next, p.Rewound = map[string]int64{}, offsets{}.add(letters...)
		return
	}
	var rules []string
	if n := len(p.Replays); n > 0 {
		rules = p.Replays[n-1].rules // They do not run, and so take no room.
	}
	p.Replays.open(manner{Discarded: true}, rules)
	_, waiting := p.split(letters)
	for _, e := range waiting {
		p.Replays.note(e, span{})
		p.moveTo(e)
	}
}
