package cursorcmd

import (
	"context"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/poll/cursor"
)

// target is one input's cursor, with the place where it is stored.
type target struct {
	*job.Input
	id    cursor.Identity
	where string
	load  func(context.Context) ([]byte, error)
	move  func(ctx context.Context, stored []byte) (before []byte, err error)
}

func inputsOf(c *cli.Context) (*job.Job, []*job.Input, error) {
	j, err := cmdutil.ReadJob(c)
	if err != nil {
		return nil, nil, err
	}
	label := c.String("input")
	var inputs []*job.Input
	for _, input := range j.AllInputs {
		if label != "" && input.Label != label {
			continue
		}
		if input.Consumer != nil {
			inputs = append(inputs, input)
		}
		if input.Poll == nil {
			continue
		}
		if err := input.Check("cursor"); err != nil { // A poll whose fields cannot be read would seem to have no cursor.
			return nil, nil, err
		}
		if input.Poll.Cursor != nil {
			inputs = append(inputs, input)
		}
	}
	switch {
	case len(inputs) > 0:
		return j, inputs, nil
	case label != "":
		return nil, nil, fmt.Errorf("%s has no kafka_txn input and no sql_poll input with a cursor and the label %q", j.File, label)
	default:
		return nil, nil, fmt.Errorf("%s has no kafka_txn input and no sql_poll input with a cursor", j.File)
	}
}

func withTarget(c *cli.Context, j *job.Job, input *job.Input, act func(context.Context, *target) error) error {
	if err := input.Check(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
	defer cancel()
	t, locate := &target{Input: input, id: cursor.Identity{Columns: input.Poll.Cursor.Columns}}, (*target).inKafka
	if input.Poll.Cursor.Cache != "" {
		locate = (*target).inCache
	}
	if err := locate(t, c, j, func() error { return act(ctx, t) }); err != nil {
		return fmt.Errorf("%s: %w", t.Label, err)
	}
	return nil
}

func (t *target) inCache(c *cli.Context, j *job.Job, act func() error) error {
	label := t.Poll.Cursor.Cache
	cache := j.Resource(job.CacheKind, label)
	if cache == nil {
		return fmt.Errorf("no cache resource has the label %q", label)
	}
	if cache.Is(job.CacheKind, "memory", "lru", "ttlru", "noop") {
		return fmt.Errorf("the cache %s lives inside the running process, out of this command's reach", label)
	}
	config, err := cache.ResourceConfig()
	if err != nil {
		return err
	}
	res, stop, err := plugin.OpenResources(config, cmdutil.Logger(c))
	if err != nil {
		return err
	}
	defer stop(c.Context) //nolint:errcheck // A save has ended by then, and has given its own error.
	store, err := t.Poll.Cursor.Store(res)
	if err != nil {
		return err
	}
	t.where, t.load = "the cache "+label, store.Load
	t.move = func(ctx context.Context, stored []byte) ([]byte, error) {
		before, err := store.Load(ctx)
		if err != nil {
			return nil, err
		}
		return before, store.Save(ctx, stored)
	}
	return act()
}

func (t *target) inKafka(c *cli.Context, j *job.Job, act func() error) error {
	output, place := j.CommitsWith(t.Input), t.Poll.Cursor
	if output == nil {
		return fmt.Errorf("no kafka_txn output has the label %s", place.CommitWith)
	}
	if err := output.Check(); err != nil {
		return err
	}
	output.Kafka.Log = service.NewLoggerFromSlog(cmdutil.Logger(c))
	t.id.Job, t.where = output.Kafka.TransactionalID, "the topic "+place.Topic
	t.load = func(ctx context.Context) ([]byte, error) {
		stored, err := place.Load(ctx, output.Kafka.Connection)
		if stored == nil && err == nil {
			err = place.CheckNew(ctx, output.Kafka)
		}
		return stored, err
	}
	t.move = func(ctx context.Context, stored []byte) ([]byte, error) { return place.Move(ctx, output.Kafka, stored) }
	return act()
}

// resolve gives the position that start stands for, once the database has accepted it.
func (t *target) resolve(ctx context.Context, start cursor.Start) (cursor.Position, error) {
	source, err := t.Poll.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return source.(cursor.Reader).Resolve(ctx, start)
}
