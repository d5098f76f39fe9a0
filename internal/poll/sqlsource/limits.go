package sqlsource

import (
	"context"
	"fmt"
)

// Limits implements poll.Limited.
func (c *Incremental) Limits(ctx context.Context) (limits []string, err error) {
	err = c.onTable(ctx, func(t *table) error {
		greatest, err := t.greatest(ctx, t.rows())
		if err != nil {
			return err
		}
		stamped, noZone := len(t.names) > 1, t.kinds[0].HasNoZone() // An empty table has no value to go by.
		if greatest != nil {
			s, isStamp := readStamp(t.kinds[0], greatest[0])
			stamped, noZone = mayBeTime(greatest[0]), noZone || isStamp && s.offset == nil
		}
		limits = []string{fmt.Sprintf("the cursor sees no delete, and no row that is given a lower %s than the last one read, or that a join or a filter lets in later", t.names[0])}
		if noZone {
			limits = append(limits, fmt.Sprintf("%s has no time zone. Rows are missed after its clock steps back, as local time does each autumn. "+
				"A TIMESTAMP (MySQL) or timestamptz has no such limit", t.names[0]))
		}
		if noZone && c.future.location == nil {
			limits = append(limits, fmt.Sprintf("after each start, %s is taken to be in the database's time zone until writes show another. "+
				"If it is not, rows may wait for hours, or be missed behind one that is dated ahead. Set cursor.time_zone to rule that out", t.names[0]))
		}
		if c.delay != nil {
			limits = append(limits, fmt.Sprintf("a row is missed if its transaction, with any replica's lag, takes longer than cursor.delay (%v)", *c.delay))
			return nil
		}
		if stamped {
			limits = append(limits, "a row may be missed if an application takes its stamp over half a second before its transaction begins, or on a clock that is behind")
		}
		own, err := t.writers.limits(ctx, stamped)
		limits = append(limits, own...)
		return err
	})
	return limits, err
}
