package value

import (
	"time"

	"github.com/sluice/sluice/internal/rules/fault"
)

// The Unix times of the years 0 to 9999, which RFC 3339 can spell.
const (
	firstSecond = -62167219200
	lastSecond  = 253402300799
)

// Time wraps a time, which keeps its zone.
func (a *Arena) Time(t time.Time) (*Value, error) {
	v := a.new(Time)
	v.num, v.den = t.Unix(), int64(t.Nanosecond())
	local := v.num
	if zone := t.Location(); zone != time.UTC {
		_, offset := t.Zone()
		v.rare, local = a.rareFor(zone), local+int64(offset)
	}
	if local < firstSecond || local > lastSecond {
		return nil, ErrTimeRange()
	}
	return v, nil
}

// rareFor reuses the rare of the last zone, so that times in the same zone need no allocation.
func (a *Arena) rareFor(zone *time.Location) *rare {
	if a.lastZone == nil || a.lastZone.zone != zone {
		a.lastZone = &rare{zone: zone}
	}
	return a.lastZone
}

// ErrTimeRange is the error for a time that cannot be written.
func ErrTimeRange() *fault.Error {
	return fault.New(fault.Number, "the time is outside the years 0 to 9999")
}

// Time gives a time.
func (v *Value) Time() time.Time { return time.Unix(v.num, v.den).In(v.Zone()) }

// AppendTime appends a time in RFC 3339. That format cannot write a zone offset with seconds, which most zones had
// until about 1900, so such a time is written in UTC.
func (v *Value) AppendTime(dst []byte) []byte {
	t := v.Time()
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return t.AppendFormat(dst, time.RFC3339Nano)
}

// NewZone wraps a time zone.
func NewZone(zone *time.Location) *Value { return &Value{kind: Zone, rare: &rare{zone: zone}} }

// Zone gives a time zone, or that of a time.
func (v *Value) Zone() *time.Location {
	if v.rare == nil {
		return time.UTC
	}
	return v.rare.zone
}

// Duration wraps a duration.
func (a *Arena) Duration(d time.Duration) *Value {
	v := a.new(Duration)
	v.num = int64(d)
	return v
}

// Duration gives a duration.
func (v *Value) Duration() time.Duration { return time.Duration(v.num) }
