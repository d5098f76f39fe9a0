package poll

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule says when polls are due: at a fixed interval, or by a cron line.
type Schedule struct {
	every time.Duration
	line  cron.Schedule
}

var cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// ParseSchedule reads a duration or a cron line. A line with no TZ= prefix is in UTC, so that replicas agree.
func ParseSchedule(text string) (Schedule, error) {
	text = strings.TrimSpace(text)
	if every, err := time.ParseDuration(text); err == nil {
		if every <= 0 {
			return Schedule{}, errors.New("it must be longer than zero")
		}
		return Schedule{every: every}, nil
	}
	zoned := strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=")
	spec := text + " " // The parser panics if no space follows the time zone.
	if !zoned {
		spec = "TZ=UTC " + spec
	}
	line, err := cronParser.Parse(spec)
	if err != nil {
		return Schedule{}, fmt.Errorf("%q is neither a duration such as 5s nor a cron line such as \"*/5 * * * *\": %w", text, err)
	}
	if line.Next(time.Now()).IsZero() {
		return Schedule{}, fmt.Errorf("the cron line %q is never due", text)
	}
	return Schedule{line: line}, nil
}

// after gives the time of the poll that follows one begun at start.
func (s Schedule) after(start time.Time) time.Time {
	if s.line != nil {
		return s.line.Next(start)
	}
	return start.Add(s.every)
}
