package rulespec

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// inputSource takes each message of a Benthos input as a snapshot.
type inputSource struct {
	input  *service.OwnedInput
	unread service.MessageBatch
	ack    service.AckFunc // of the batch that unread is left of
}

// Next acks a batch only when it is asked for more. So a command that reads one snapshot commits and deletes nothing.
func (s *inputSource) Next(ctx context.Context) (_ []byte, err error) {
	for len(s.unread) == 0 {
		if s.ack != nil {
			// Also after a refusal, since the same snapshot again would be no better; and at a stop, which waits for it.
			_ = s.ack(context.WithoutCancel(ctx), nil)
		}
		s.unread, s.ack = nil, nil // or they would keep a large table's text in memory until the next one
		if s.unread, s.ack, err = s.input.ReadBatch(ctx); errors.Is(err, service.ErrEndOfInput) {
			return nil, io.EOF
		} else if err != nil {
			return nil, err
		}
	}
	msg := s.unread[0]
	s.unread = s.unread[1:]
	if err := msg.GetError(); err != nil {
		return nil, fmt.Errorf("a processor of the source failed: %w", err)
	}
	return msg.AsBytes()
}

// Close hands back what the input has read ahead, since it does not stop while a batch is out.
func (s *inputSource) Close(ctx context.Context) error {
	go func() {
		for {
			_, ack, err := s.input.ReadBatch(ctx)
			if err != nil {
				return
			}
			_ = ack(ctx, context.Canceled)
		}
	}()
	return s.input.Close(ctx)
}
