package sqlsource

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/poll"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/dberr"
	"github.com/sluice/sluice/internal/telemetry"
)

// settle is long enough for the second of the upper bound's timestamp to end, even if the database rounds it up.
// Until then, a row with the same timestamp and a lower id could still be written.
const settle = 1500 * time.Millisecond

// Incremental is a source that reads the rows after a cursor, and skips none that commits late. A poll has four steps:
//
//  1. Find the upper bound, which is the greatest position that is visible.
//  2. Settle: wait until new writers get a later timestamp.
//  3. Drain: wait for the open transactions, since only they can still commit a row below the upper bound.
//  4. Read up to the upper bound, page by page.
type Incremental struct {
	*Query
	columns cursor.Columns
	delay   *time.Duration  // If it is set, this fixed wait replaces steps 2 and 3.
	after   cursor.Position // This is the position of the last row that was passed on.

	future         future
	recount        recount
	catalogChecked bool
	log            telemetry.Logger // It may be nil.
	lines          telemetry.Throttle
}

// NewIncremental takes ownership of the query: closing the source closes it.
func NewIncremental(query *Query, columns cursor.Columns, delay *time.Duration) *Incremental {
	return &Incremental{Query: query, columns: columns, delay: delay}
}

// InZone names the zone of the first column's times, where they do not tell it. With nil the zone is learned, and the
// log is told when rows wait for that.
func (c *Incremental) InZone(location *time.Location, log telemetry.Logger) *Incremental {
	c.future.location, c.log = location, log
	return c
}

// Columns implements cursor.Reader.
func (c *Incremental) Columns() cursor.Columns { return c.columns }

// Seek implements cursor.Reader.
func (c *Incremental) Seek(after cursor.Position) { c.after = after }

// Resolve implements cursor.Reader.
func (c *Incremental) Resolve(ctx context.Context, start cursor.Start) (position cursor.Position, err error) {
	err = c.onTable(ctx, func(t *table) (err error) {
		position, err = c.future.upperBound(ctx, t, start.After)
		if !start.Latest {
			position = start.After
		}
		return err
	})
	return position, err
}

// Check implements poll.Source. It reads the first page, where a cursor that is not unique is likely to show.
func (c *Incremental) Check(ctx context.Context) error {
	return c.onTable(ctx, func(t *table) error {
		upperBound, stamped, err := c.survey(ctx, t)
		if err != nil {
			return err
		}
		if t.writers != nil {
			if _, err := together(t.writers.lists(stamped)...)(ctx); err != nil {
				return err
			}
		}
		if upperBound == nil {
			return nil
		}
		return c.readPage(ctx, t, &page{limit: firstPageRows}, upperBound, func() {})
	})
}

// Poll implements poll.Source.
func (c *Incremental) Poll(ctx context.Context, out *poll.Rows) error {
	return c.onTable(ctx, func(t *table) error {
		upperBound, stamped, err := c.survey(ctx, t)
		if err != nil {
			return err
		}
		c.warnOfDoubt(t)
		if err := c.recount.check(ctx, t, c.after, out); err != nil || upperBound == nil {
			return err
		}
		if err := c.awaitLateRows(ctx, t, stamped, out); err != nil {
			return err
		}
		if err := t.refuseNullBeside(ctx, upperBound); err != nil {
			return err
		}
		for p := (&page{limit: firstPageRows, full: true}); p.full; {
			if err := c.readPage(ctx, t, p, upperBound, out.Progress); err != nil {
				return err
			}
			if err := c.passOn(p, out); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Incremental) warnOfDoubt(t *table) {
	if z := c.future.zone; z.shown && z.offset > z.presumed && c.log != nil && c.lines.Once(z.String()) {
		c.log.Warnf("New rows show that %s is in %s, east of the database's zone. If they are only dated ahead, the rows that follow them are skipped: set cursor.time_zone.", t.names[0], z)
	}
	if c.future.inDoubt && c.log != nil && c.lines.Once("zone") {
		c.log.Warnf("Rows wait because their %s is in the future, if it is in %s. If it is in a zone further east, the next writes will show that. "+
			"To have no row wait for them, set cursor.time_zone.", t.names[0], c.future.zone)
	}
}

func (c *Incremental) onTable(ctx context.Context, work func(*table) error) error {
	return c.run(ctx, func(args []any) error {
		t, err := describe(ctx, c.Query, args, c.columns)
		if err != nil {
			return err
		}
		if c.delay == nil { // Each poll checks again, since a failover may turn the server into a replica.
			if t.writers, err = databases[c.driver].findWriters(ctx, c.session); err != nil {
				return err
			}
		}
		return explainOtherServer(work(t))
	})
}

// survey gives the upper bound, or nil if there is no new row, and says whether it may be a time.
// It fails if the cursor would skip a row.
func (c *Incremental) survey(ctx context.Context, t *table) (upperBound []any, stamped bool, err error) {
	after, err := t.bind(c.after)
	if err != nil {
		return nil, false, err
	}
	if err := t.refuseFutureCursor(c.after); err != nil {
		return nil, false, err
	}
	if err := t.refuseNullFirst(ctx); err != nil {
		return nil, false, err
	}
	if err := t.refuseTwinOf(ctx, after); err != nil {
		return nil, false, err
	}
	position, err := c.future.upperBound(ctx, t, c.after)
	if err != nil {
		return nil, false, err
	}
	if err := c.checkDefinition(ctx, t, position); err != nil || position == nil {
		return nil, false, err
	}
	upperBound, err = t.bind(position)
	return upperBound, mayBeTime(position[0]), err
}

// checkDefinition runs at start, and again before the cursor moves, since the table may have been altered.
func (c *Incremental) checkDefinition(ctx context.Context, t *table, upperBound cursor.Position) error {
	if c.catalogChecked && upperBound == nil {
		return nil
	}
	if err := t.refuseCoarse(upperBound); err != nil {
		return err
	}
	err := databases[c.driver].checkCatalog(ctx, t, c.delay != nil)
	c.catalogChecked = err == nil
	return err
}

func (c *Incremental) awaitLateRows(ctx context.Context, t *table, stamped bool, out *poll.Rows) error {
	if c.delay != nil {
		return out.Pause(ctx, *c.delay)
	}
	if err := out.Pause(ctx, settle); err != nil {
		return err
	}
	for _, list := range t.writers.lists(stamped) {
		if err := out.AwaitWriters(ctx, func() (poll.Writers, error) { return list(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Incremental) readPage(ctx context.Context, t *table, p *page, upperBound []any, progress func()) error {
	after, err := t.bind(c.after)
	if err != nil {
		return err
	}
	if err := t.refuseNullBeside(ctx, after); err != nil {
		return err
	}
	if err := p.read(ctx, t, after, upperBound, progress); err != nil || len(p.ends) == 0 {
		return err
	}
	position, err := c.columns.After(p.row(len(p.ends) - 1))
	if err != nil {
		return err
	}
	last, err := t.bind(position)
	if err != nil {
		return err
	}
	return t.refuseTwinsIn(ctx, after, last)
}

func (c *Incremental) passOn(p *page, out *poll.Rows) error {
	if p.safeRows() == 0 {
		return nil
	}
	after, err := c.columns.After(p.row(p.safeRows() - 1))
	if err != nil {
		return err
	}
	if after.Equal(c.after) { // Otherwise the same row would be read forever.
		return &dberr.Fault{Cause: "the database finds the cursor's own row to be after the cursor " + c.columns.String(), Remedy: "use columns of a whole-number, time or text type"}
	}
	for i := range p.safeRows() {
		if err := out.Add(p.row(i)); err != nil {
			return err
		}
	}
	c.after = after
	c.recount.passed(p.safeRows(), after)
	return nil
}
