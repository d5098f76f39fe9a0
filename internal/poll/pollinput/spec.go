// Package pollinput is what the poll inputs share as Benthos components: their common fields, and the input itself.
package pollinput

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/bridge"
	"github.com/sluice/sluice/internal/poll"
)

// Fields gives interval, initial_delay, snapshot and timeout.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField("interval").
			Description("The time from the start of one poll to the start of the next, or a cron line, with seconds optional and in UTC unless it begins with `TZ=`. With a cron line, only a snapshot or a cursor is also polled at start. Polls never overlap or pile up. A poll that fails is tried again within 5 seconds.").
			Example("30s").Example("*/5 * * * *").Example("TZ=Europe/Berlin 0 6 * * MON-FRI").Default("5s"),
		service.NewDurationField("initial_delay").Description("How long to wait before the first poll.").Default("0s"),
		service.NewBoolField("snapshot").
			Description("Emit one message for each poll, a JSON array of every row, as the `rules` processor wants from its sources. A failed poll emits nothing. Otherwise each row is a message.").
			Default(false),
		service.NewDurationField("timeout").
			Description("A poll that makes no progress for this long is cut off and tried again. Waits for the pipeline and for open transactions do not count.").
			Default("30s"),
	}
}

// ParsePoller reads the fields that Fields declares.
func ParsePoller(conf *service.ParsedConfig, source poll.Source) (*poll.Poller, error) {
	p := &poll.Poller{Source: source, Log: conf.Resources().Logger(), Meter: bridge.NewMeter(conf.Resources())}
	interval, err := conf.FieldString("interval")
	if err != nil {
		return nil, err
	}
	if p.Schedule, err = poll.ParseSchedule(interval); err != nil {
		return nil, fmt.Errorf("interval: %w", err)
	}
	if p.InitialDelay, err = conf.FieldDuration("initial_delay"); err != nil {
		return nil, err
	}
	if p.Timeout, err = conf.FieldDuration("timeout"); err != nil {
		return nil, err
	}
	if p.Timeout <= 0 || p.InitialDelay < 0 {
		return nil, errors.New("timeout must be longer than zero, and initial_delay cannot be negative")
	}
	p.Snapshot, err = conf.FieldBool("snapshot")
	return p, err
}
