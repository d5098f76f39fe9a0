package sqlpoll

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has none

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/record"
)

func cursorField() *service.ConfigField {
	return service.NewObjectField("cursor",
		service.NewStringListField("columns").
			Description("Columns of the query that are never NULL, are unique together, and grow as rows are written. Give them an index.").
			Example([]string{"id"}).Example([]string{"updated_at", "id"}),
		service.NewAnyField("start").
			Description("Where a new cursor begins: `earliest`, `latest`, or after a list of values, one for each column. A stored cursor takes precedence.").
			Example(cursor.Latest).Example([]any{"2026-01-01 00:00:00", 0}).Default(cursor.Earliest),
		service.NewStringField("commit_with").
			Description("The label of a `kafka_txn` output. The cursor commits in its transactions, so each row is written exactly once. Of several replicas, one polls and the others stand by.").
			Optional(),
		service.NewStringField("topic").
			Description("The compacted topic that holds the cursor under `commit_with`. It is created if it is missing.").
			Default(kafka.DefaultCursorTopic).Advanced(),
		service.NewStringField("instance_id").
			Description("Under `commit_with`, this replica's stable name. A restart then resumes at once. Unset, it is random, and after a crash the next poll waits about 10 s.").
			Default("").Example("${HOSTNAME}"),
		service.NewStringField("cache").
			Description("In place of `commit_with`, the label of a cache resource. The cursor is saved there after each batch is acknowledged, so a crash may repeat one batch.").
			Optional(),
		service.NewDurationField("delay").
			Description("Wait this long between seeing a row and reading it, in place of waiting for open transactions. A row whose transaction stays open for longer is skipped. It is meant for replicas and for users who lack the grant.").
			Example("1m").Optional().Advanced(),
		service.NewStringField("time_zone").
			Description("The zone of the first column, if its times do not tell it. It decides which rows are dated in the future, and wait. Unset, it is the database's zone until the stamps of new rows show another.").
			Example("UTC").Example("Asia/Shanghai").Optional().Advanced(),
	).Description("Emit only the rows after the last one seen. The cursor is stored under the input's `label`. A row whose transaction commits late is not skipped.").
		Optional()
}

// readCursor gives nil if no cursor is asked for. Benthos fills the field with its defaults even when it is left out.
func readCursor(f *plugin.Fields) (c *plugin.Cursor, delay *time.Duration) {
	c = &plugin.Cursor{
		Cursor:     kafka.Cursor{Key: f.Label, Topic: f.Text("cursor.topic"), InstanceID: f.Text("cursor.instance_id")},
		CommitWith: f.Text("cursor.commit_with"), Cache: f.Text("cursor.cache"),
	}
	for _, column := range f.Texts("cursor.columns") {
		c.Columns = append(c.Columns, strings.TrimSpace(column))
	}
	start, _ := f.Conf.FieldAny("cursor", "start")
	if len(c.Columns) == 0 && (start == nil || start == cursor.Earliest) && !slices.ContainsFunc([]string{"cursor.commit_with", "cursor.cache", "cursor.delay", "cursor.time_zone"}, f.Has) {
		return nil, nil
	}
	f.Check("cursor.instance_id", kafka.CheckInstanceID(c.InstanceID))
	switch {
	case f.Flag("snapshot"):
		f.Refuse("snapshot", "cursor and snapshot exclude each other: a snapshot holds every row, and a cursor gives only the new ones")
	case !record.LegalTopic(c.Topic):
		f.Check("cursor.topic", fmt.Errorf("%q cannot be a topic's name", c.Topic))
	case f.Label == "":
		f.Refuse("cursor.columns", "the input needs a label, under which its cursor is stored")
	case (c.CommitWith == "") == (c.Cache == ""):
		f.Refuse("cursor.commit_with", "the cursor needs one place to be stored: set cursor.commit_with to the label of a kafka_txn output, or cursor.cache to that of a cache")
	case len(c.Columns) == 0 || len(slices.Compact(slices.Sorted(slices.Values(c.Columns)))) < len(c.Columns):
		f.Refuse("cursor.columns", "cursor.columns must name one or more columns, each of them once")
	}
	var err error
	c.Start, err = cursor.ParseStart(start, c.Columns)
	f.Check("cursor.start", err)
	if f.Has("cursor.delay") {
		if delay = new(f.Duration("cursor.delay")); *delay < 0 {
			f.Refuse("cursor.delay", "cursor.delay cannot be negative")
		}
	}
	return c, delay
}

// readTimeZone gives nil if the config names none.
func readTimeZone(f *plugin.Fields) *time.Location {
	if !f.Has("cursor.time_zone") {
		return nil
	}
	name := f.Text("cursor.time_zone")
	location, err := time.LoadLocation(name)
	if err != nil || name == "" {
		f.Check("cursor.time_zone", fmt.Errorf("%q is not the name of a zone, such as UTC or Asia/Shanghai", name))
	}
	return location
}
