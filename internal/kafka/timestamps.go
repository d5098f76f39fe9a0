package kafka

import (
	"time"

	"github.com/sluice/sluice/internal/record"
)

// mendTimestamp gives a fetched entry back a time past the year 2262, as from a producer that counts in microseconds.
// The client multiplies the milliseconds by a million, which wraps around and gives a plausible time with a fraction of
// a millisecond. A million is 2^6 * 15625, and to multiply by an odd number loses nothing, so the low 58 bits can be had back.
func mendTimestamp(e *record.Entry) {
	const inverseOf15625 = 0x10fb65668c26139 // modulo 2^58
	if e.Timestamp.Nanosecond()%int(time.Millisecond) != 0 {
		e.Timestamp = time.UnixMilli(int64((uint64(e.Timestamp.UnixNano()) >> 6) * inverseOf15625 % (1 << 58)))
	}
}
