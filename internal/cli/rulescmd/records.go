package rulescmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/record"
)

// sample is a record to run the rules on, or a line that is none.
type sample struct {
	entry   *record.Entry
	line    int    // 0 for a record from Kafka
	err     error  // why the line is not a record, or why Kafka gave no more
	failure string // the sluice_error of the dead letter that it was read from
}

// place says where to find the record again.
func (s sample) place() string {
	if s.line > 0 {
		return "line " + strconv.Itoa(s.line)
	}
	return record.Place(s.entry)
}

func recordFlags(last int, more ...cli.Flag) []cli.Flag {
	return commonFlags(append([]cli.Flag{
		&cli.StringSliceFlag{Name: "topic", Aliases: []string{"t"}, Usage: "read the last committed records of `TOPIC`, or one as topic:partition:offset"},
		&cli.IntFlag{Name: "last", Aliases: []string{"n"}, Value: last, Usage: "read `N` records of each topic; without --topic, of those that the config reads"},
		&cli.StringFlag{Name: "records", Usage: "read records from `FILE` in place of standard input"},
		&cli.StringFlag{Name: "as", Usage: "take each line as the bare value of a record of `TOPIC`"},
	}, more...)...)
}

// readSamples gives the records that the flags choose. It calls idle before it waits for more lines.
func readSamples(c *cli.Context, j *job.Job, fromKafka bool, idle func()) (iter.Seq[sample], error) {
	fromKafka = fromKafka || c.IsSet("topic") || c.IsSet("last")
	switch {
	case fromKafka && (c.IsSet("records") || c.IsSet("as")):
		return nil, errors.New("--topic and --last read from Kafka, --records and --as from lines: give one or the other")
	case fromKafka:
		return readKafka(c, j)
	}
	lines := lineReader{bare: c.IsSet("as"), topic: c.String("as"), idle: idle}
	if !c.IsSet("records") {
		return lines.samples(c.App.Reader), nil
	}
	file, err := os.Open(c.String("records"))
	if err != nil {
		return nil, err
	}
	return func(yield func(sample) bool) {
		defer file.Close()
		lines.samples(file)(yield)
	}, nil
}

func readKafka(c *cli.Context, j *job.Job) (iter.Seq[sample], error) {
	if c.Int("last") < 1 {
		return nil, errors.New("--last must be 1 or more")
	}
	cluster, err := sourceCluster(c, j)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(c, j, cluster)
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return func(yield func(sample) bool) {
		defer cluster.Close()
		for _, entries := range chosen {
			for entry, err := range entries {
				if err != nil {
					yield(sample{entry: &record.Entry{}, err: err})
					return
				}
				if !yield(asRead(j, entry)) {
					return
				}
			}
		}
	}, nil
}

// entries reads records as they are needed, since together they may not fit in memory.
type entries = iter.Seq2[*record.Entry, error]

// choose finds the records of every topic, so that a wrong name is told before any output.
func choose(c *cli.Context, j *job.Job, cluster *kafka.Peeker) (chosen []entries, err error) {
	ctx, cancel := withTimeout(c)
	defer cancel()
	topics := c.StringSlice("topic")
	if len(topics) == 0 {
		if topics, err = subscribed(ctx, j, cluster); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	for _, topic := range topics {
		some, err := chooseOf(ctx, c, cluster, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			name, _, _ := strings.Cut(topic, ":")
			return nil, fmt.Errorf("topic %q does not exist on this cluster: check its spelling, and the brokers", name)
		}
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		chosen = append(chosen, some)
	}
	return chosen, nil
}

func entriesOf(c *cli.Context, selection *kafka.Selection) entries {
	take := func() ([]*record.Entry, error) {
		ctx, cancel := withTimeout(c)
		defer cancel()
		taken, err := selection.Take(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		return taken, nil
	}
	return func(yield func(*record.Entry, error) bool) {
		for !selection.Empty() {
			taken, err := take()
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range taken {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// asRead gives the record that one of the config's dead letters was made of, as a replay would, and any other as it is.
func asRead(j *job.Job, entry *record.Entry) sample {
	for _, output := range j.Outputs {
		if letter, err := record.ReadDeadLetter(entry); err == nil && output.Kafka.DeadLetterTopic == entry.Topic {
			return sample{entry: letter.Original, failure: letter.Cause}
		}
	}
	return sample{entry: entry}
}

var position = regexp.MustCompile(`^([^:]+):(\d{1,9}):(\d{1,18})$`)

func chooseOf(ctx context.Context, c *cli.Context, cluster *kafka.Peeker, topic string) (entries, error) {
	if !strings.Contains(topic, ":") {
		selection, err := cluster.SelectLast(ctx, topic, c.Int("last"))
		return entriesOf(c, selection), err
	}
	parts := position.FindStringSubmatch(topic)
	if parts == nil {
		return nil, fmt.Errorf("--topic %q is neither a topic nor topic:partition:offset", topic)
	}
	partition, _ := strconv.ParseInt(parts[2], 10, 32)
	offset, _ := strconv.ParseInt(parts[3], 10, 64)
	entry, err := cluster.At(ctx, parts[1], int32(partition), offset)
	return func(yield func(*record.Entry, error) bool) { yield(entry, nil) }, err
}
