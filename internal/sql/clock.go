package sql

import (
	"context"
	"time"
)

// Clock gives the database's time, and how far its own zone is east of UTC. SQLite has our clock, and stamps in UTC.
// Call it only inside Use.
func (s *Session) Clock(ctx context.Context) (now time.Time, offset time.Duration, err error) {
	if s.Syntax.clock == "" {
		return time.Now(), 0, nil
	}
	var millis, seconds int64
	err = s.Conn.QueryRowContext(ctx, s.Syntax.clock).Scan(&millis, &seconds)
	return time.UnixMilli(millis), time.Duration(seconds) * time.Second, err
}
