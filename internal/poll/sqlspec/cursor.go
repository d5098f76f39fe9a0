package sqlspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/txn"
)

// The words that cursor.start takes.
const (
	Earliest = "earliest"
	Latest   = "latest"
)

// CursorField gives cursor.
func CursorField() *service.ConfigField {
	return service.NewObjectField("cursor",
		service.NewStringListField("columns").
			Description("Columns of the query that are never NULL, are unique together, and grow as rows are written. Give them an index.").
			Example([]string{"id"}).Example([]string{"updated_at", "id"}),
		service.NewAnyField("start").
			Description("Where a new cursor begins: `earliest`, `latest`, or after a list of values, one for each column. A stored cursor takes precedence.").
			Example(Latest).Example([]any{"2026-01-01 00:00:00", 0}).Default(Earliest),
		service.NewStringField("commit_with").
			Description("The label of a `kafka_txn` output. The cursor commits in its transactions, so each row is written exactly once. Of several replicas, one polls and the others stand by.").
			Optional(),
		service.NewStringField("topic").
			Description("The compacted topic that holds the cursor under `commit_with`. It is created if it is missing.").
			Default("sluice.cursors").Advanced(),
		service.NewStringField("instance_id").
			Description("Under `commit_with`, this replica's stable name. A restart then resumes at once. Unset, it is random, and after a crash the next poll waits about 10 s.").
			Default("").Example("${HOSTNAME}"),
		service.NewStringField("cache").
			Description("In place of `commit_with`, the label of a cache resource. The cursor is saved there after each batch is acknowledged, so a crash may repeat one batch.").
			Optional(),
		service.NewDurationField("delay").
			Description("Wait this long between seeing a row and reading it, in place of waiting for open transactions. A row whose transaction stays open for longer is skipped. It is meant for replicas and for users who lack the grant.").
			Example("1m").Optional().Advanced(),
	).Description("Emit only the rows after the last one seen. The cursor is stored under the input's `label`. A row whose transaction commits late is not skipped.").
		Optional()
}

// Cursor is an input's cursor as configured. One of CommitWith and Cache is set.
type Cursor struct {
	Reader            cursor.Reader
	Start             cursor.Start
	Label             string
	CommitWith, Cache string
	Place             kafka.Cursor // under CommitWith; its Connection is the output's, and not set yet
}

// HasCursor says whether a cursor is asked for. Benthos fills the field with its defaults even when it is left out.
func HasCursor(conf *service.ParsedConfig) bool {
	columns, _ := conf.FieldStringList("cursor", "columns")
	start, _ := conf.FieldAny("cursor", "start")
	return len(columns) > 0 || start != nil && start != Earliest ||
		slices.ContainsFunc([]string{"commit_with", "cache", "delay"}, func(field string) bool { return conf.Contains("cursor", field) })
}

// ParseCursor reads a config that HasCursor. The caller closes the result's Reader.
func ParseCursor(conf *service.ParsedConfig) (*Cursor, error) {
	fields := conf.Namespace("cursor")
	texts, label := kafkaspec.Reader{Conf: fields}, conf.Resources().Label()
	c := &Cursor{
		Label: label, CommitWith: texts.Optional("commit_with"), Cache: texts.Optional("cache"),
		Place: kafka.Cursor{Key: label, Topic: texts.Text("topic"), InstanceID: texts.Text("instance_id"), Log: conf.Resources().Logger()},
	}
	texts.Check("instance_id", kafka.CheckInstanceID(c.Place.InstanceID))
	if texts.Err != nil {
		return nil, fmt.Errorf("cursor.%w", texts.Err)
	}
	switch snapshot, _ := conf.FieldBool("snapshot"); {
	case snapshot:
		return nil, errors.New("cursor and snapshot exclude each other: a snapshot holds every row, and a cursor gives only the new ones")
	case !txn.LegalTopic(c.Place.Topic):
		return nil, fmt.Errorf("cursor.topic: %q cannot be a topic's name", c.Place.Topic)
	case c.Label == "":
		return nil, errors.New("the input needs a label, under which its cursor is stored")
	case (c.CommitWith == "") == (c.Cache == ""):
		return nil, errors.New("the cursor needs one place to be stored: set cursor.commit_with to the label of a kafka_txn output, or cursor.cache to that of a cache")
	}
	columns, err := parseColumns(fields)
	if err != nil {
		return nil, err
	}
	start, err := fields.FieldAny("start")
	if err != nil {
		return nil, err
	}
	if c.Start, err = ParseStart(start, columns); err != nil {
		return nil, fmt.Errorf("cursor.start: %w", err)
	}
	delay, err := parseDelay(fields)
	if err != nil {
		return nil, err
	}
	query, err := ParseQuery(conf)
	if err != nil {
		return nil, err
	}
	c.Reader = sqlsource.NewIncremental(query, columns, delay)
	return c, nil
}

func parseColumns(fields *service.ParsedConfig) (cursor.Columns, error) {
	columns, err := fields.FieldStringList("columns")
	if err != nil {
		return nil, err
	}
	for i := range columns {
		columns[i] = strings.TrimSpace(columns[i])
	}
	if len(columns) == 0 || len(slices.Compact(slices.Sorted(slices.Values(columns)))) < len(columns) {
		return nil, errors.New("cursor.columns must name one or more columns, each of them once")
	}
	return columns, nil
}

func parseDelay(fields *service.ParsedConfig) (*time.Duration, error) {
	if !fields.Contains("delay") {
		return nil, nil
	}
	delay, err := fields.FieldDuration("delay")
	if err == nil && delay < 0 {
		err = errors.New("cursor.delay cannot be negative")
	}
	return &delay, err
}

// ParseStart reads Earliest, Latest or a list of values.
func ParseStart(given any, columns cursor.Columns) (start cursor.Start, err error) {
	values, isList := given.([]any)
	switch {
	case !isList && (given == Earliest || given == Latest):
		return cursor.Start{Latest: given == Latest}, nil
	case len(values) != len(columns):
		return start, fmt.Errorf("give %s, %s, or a list with one value for each of %v", Earliest, Latest, columns)
	}
	for i, value := range values {
		switch value.(type) {
		case string, bool, int, int64, uint64, float64, json.Number:
		default: // also a time that YAML has parsed, which has lost its spelling and gained a zone
			return start, fmt.Errorf("the value for %q must be a number, or text in quotes", columns[i])
		}
		written, err := json.Marshal(value)
		if err != nil {
			return start, fmt.Errorf("the value for %q: %w", columns[i], err)
		}
		start.After = append(start.After, written)
	}
	return start, nil
}
