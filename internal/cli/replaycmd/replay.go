package replaycmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// replay takes a job's dead letters that were there when it began, and that no earlier replay has taken. It is the
// source of a coordinator, and gives each letter as the record that it was made of.
type replay struct {
	name    string                  // of the job, as its dead letters give it
	reads   func(topic string) bool // says whether the job reads a topic, which is "" for a poll
	bridges bool                    // the job reads on another cluster than it writes
	topics  []string                // of the dead letters
	conn    kafka.Connection        // to their cluster
	cursor  kafka.Cursor            // keeps the position, on that cluster
	dryRun  bool
	timeout time.Duration // how long it may stand still
	log     telemetry.Logger

	peeker  *kafka.Peeker
	extents []kafka.Extent
	done    chan struct{} // closed when the last letter is committed, and never if there was none

	mu      sync.Mutex
	from    *position // at which this replay first held the cursor
	at      position
	summary summary
	movedAt time.Time // when it began, or last made progress
	setback error     // the latest since then
}

var errAnotherReplay = errors.New("another replay of this job is running")

func newReplay(j *job.Job, cursorTopic string, dryRun bool, log telemetry.Logger) (*replay, error) {
	if unsafe := j.Unsafe(); len(unsafe) > 0 {
		return nil, unsafe[0]
	}
	r := &replay{dryRun: dryRun, log: log, done: make(chan struct{}), summary: summary{Results: map[string]int64{}, Failed: map[string]int64{}}}
	for _, output := range j.Outputs {
		if err := output.Check(); err != nil {
			return nil, err
		}
		if topic := output.Kafka.DeadLetterTopic; topic != "" && !slices.Contains(r.topics, topic) {
			r.topics, r.conn = append(r.topics, topic), output.Kafka.Connection
		}
	}
	if len(r.topics) == 0 {
		return nil, fmt.Errorf("%s has no kafka_txn output with a dead_letter_topic, so there is nothing to replay", j.File)
	}
	if output := j.UnstagedOutput(); dryRun && output != nil {
		return nil, fmt.Errorf("%s: a dry run cannot keep this output from writing; try a config without it", output)
	}
	err := r.readInput(j.OnlyInput())
	r.cursor = kafka.Cursor{Topic: cursorTopic, Key: kafka.ReplayPrefix + r.name}
	return r, err
}

// readInput sets which letters are the job's.
func (r *replay) readInput(input *job.Input) error {
	switch {
	case input == nil:
		return errors.New("a replay needs a config whose input is one kafka_txn or poll, written in place. Behind a stock input, " +
			"a dead letter holds what the processors had made of the record, and they must not run on it twice")
	case input.Consumer != nil:
		r.name, r.reads = input.Consumer.Group, input.Consumer.Includes
		r.bridges = input.Consumer.AtLeastOnce && input.Consumer.String() != r.conn.String()
		return input.Check()
	case input.Label == "":
		return fmt.Errorf("%s: give it a label, under which a replay keeps its position", input)
	}
	r.name, r.reads = input.Label, func(topic string) bool { return topic == "" }
	return nil
}

// owns keeps a replay from the letters of a job that shares the topic: this one may have written their results.
func (r *replay) owns(letter record.DeadLetter) bool {
	return r.reads(letter.Original.Topic) && (letter.Job == r.name || letter.Job == "")
}

// findLetters looks at the stored position and at the dead-letter topics.
func (r *replay) findLetters(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	defer func() {
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("the dead letters were not found in %s: Kafka does not answer, or a transaction on their topic stays open. --timeout waits longer: %w", r.timeout, err)
		}
	}()
	stored, err := r.cursor.Load(ctx, r.conn)
	if err != nil {
		return err
	}
	if r.at, err = parsePosition(stored); err != nil {
		return err
	}
	for _, topic := range r.topics {
		extents, err := r.peeker.Extents(ctx, topic)
		if err != nil {
			return err
		}
		r.extents = append(r.extents, extents...)
	}
	r.summary.Total = r.at.left(r.extents)
	r.summary.Left = r.summary.Total
	return nil
}

// config gives the settings of the coordinator that replays into output. It rejects the targets that the job would.
func (r *replay) config(output *kafka.Output) txn.Config {
	reads := func(topic string) bool { return !r.bridges && r.reads(topic) || topic == r.cursor.Topic }
	sink := r.cursor.Sink(output, reads, r.log, nil)
	if r.dryRun {
		sink = output.ResultSink(reads, true)
	}
	return txn.Config{Job: r.name, Source: r, Sink: countingSink{sink, r}, Log: r.log, OnSetback: r.noteSetback}
}

// Open implements txn.Source.
func (r *replay) Open(_ context.Context, from record.Positions) (txn.Reader, error) {
	stored, held := from[record.Partition{}]
	if !held {
		r.log.Warnf("Another replay of this job is running; waiting for it to end")
		r.noteSetback(errAnotherReplay)
		return &letters{replay: r}, nil
	}
	at, err := parsePosition(stored.Cursor)
	if err != nil {
		return nil, txn.Fatalf("%w", err)
	}
	r.reached(at)
	return &letters{replay: r, extents: r.extents, at: at}, nil
}

func (r *replay) reached(at position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.from == nil {
		r.from = &at
	}
	wasLeft := r.summary.Left
	r.at = at
	r.summary.Taken, r.summary.Skipped, r.summary.Left = at.Taken-r.from.Taken, at.Skipped-r.from.Skipped, at.left(r.extents)
	if r.summary.Left != wasLeft || errors.Is(r.setback, errAnotherReplay) {
		r.movedAt, r.setback = time.Now(), nil
	}
	if wasLeft > 0 && r.summary.Left == 0 {
		close(r.done)
	}
}

// soFar may be called at any time.
func (r *replay) soFar() summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.summary
	s.Results, s.Failed = maps.Clone(s.Results), maps.Clone(s.Failed)
	return s
}
