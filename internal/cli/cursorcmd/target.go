package cursorcmd

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/kafka/kafkaspec"
	"github.com/sluice/sluice/internal/poll/cursor"
	"github.com/sluice/sluice/internal/poll/sqlspec"
	"github.com/sluice/sluice/internal/txn"
)

// target is one input's cursor, with the place where it is stored.
type target struct {
	*sqlspec.Cursor
	id    cursor.Identity
	where string
	load  func(context.Context) ([]byte, error)
	move  func(ctx context.Context, stored []byte) (before []byte, err error)
}

func inputsOf(c *cli.Context) (*configfile.Config, []*configfile.Component, error) {
	config, err := configfile.FromArgs(c)
	if err != nil {
		return nil, nil, err
	}
	label := c.String("input")
	inputs := slices.DeleteFunc(config.Find(configfile.Input, "sql_poll"), func(input *configfile.Component) bool {
		return input.Value("cursor") == nil || label != "" && input.Label != label
	})
	switch {
	case len(inputs) > 0:
		return config, inputs, nil
	case label != "":
		return nil, nil, fmt.Errorf("%s has no sql_poll input with a cursor and the label %q", config.File, label)
	default:
		return nil, nil, fmt.Errorf("%s has no sql_poll input with a cursor", config.File)
	}
}

func withTarget(c *cli.Context, config *configfile.Config, input *configfile.Component, act func(context.Context, *target) error) error {
	conf, stop, err := input.Open(slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer stop()
	t := &target{}
	if t.Cursor, err = sqlspec.ParseCursor(conf); err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	defer t.Reader.Close()
	t.id.Columns = t.Reader.Columns()
	if t.Cache != "" {
		err = t.inCache(config, t.CacheStore(conf.Resources()))
	} else {
		err = t.inKafka(config)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(c.Context, c.Duration("timeout"))
		defer cancel()
		err = act(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.Label, err)
	}
	return nil
}

func (t *target) inCache(config *configfile.Config, store cursor.Store) error {
	if config.Resource(configfile.Cache, t.Cache).Is(configfile.Cache, "memory", "lru", "ttlru", "noop") {
		return fmt.Errorf("the cache %s lives inside the running process, out of this command's reach", t.Cache)
	}
	t.where, t.load = "the cache "+t.Cache, store.Load
	t.move = func(ctx context.Context, stored []byte) ([]byte, error) {
		before, err := store.Load(ctx)
		if err != nil {
			return nil, err
		}
		return before, store.Save(ctx, stored)
	}
	return nil
}

func (t *target) inKafka(config *configfile.Config) error {
	outputs := config.Find(configfile.Output, "kafka_txn")
	at := slices.IndexFunc(outputs, func(output *configfile.Component) bool { return output.Label == t.CommitWith })
	if at < 0 {
		return fmt.Errorf("no kafka_txn output has the label %s", t.CommitWith)
	}
	conf, err := outputs[at].Parsed()
	if err != nil {
		return err
	}
	place := t.Place
	place.InstanceID = "" // under a replica's own name, this command would push it out
	if place.Connection, err = kafkaspec.Parse(conf); err != nil {
		return err
	}
	producers := &kafka.Producers{
		Connection: place.Connection, Log: place.Log,
		Compression: kafka.Compressions["none"], MaxBatchBytes: 1 << 20, Timeout: 10 * time.Second,
	}
	fields := kafkaspec.Reader{Conf: conf}
	t.id.Job = fields.Required("transactional_id")
	if fields.Err != nil {
		return fields.Err
	}
	output := &txn.Output{TransactionalID: t.id.Job, Brokers: place.String(), Timeout: producers.Timeout, Connect: producers.Connect}
	t.where, t.load = "the topic "+place.Topic, place.Load
	t.move = func(ctx context.Context, stored []byte) ([]byte, error) {
		return cursor.Move(ctx, place, output, stored)
	}
	return nil
}
