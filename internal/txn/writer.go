package txn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// abortTimeout keeps a stop short. An abort that does not get through is left to the next producer or the broker.
const abortTimeout = 300 * time.Millisecond

// writer turns staged results into transactions. It outlives its producers, and remembers what they learned.
type writer struct {
	report   *report
	output   *Output // the first one seen, whose settings the producer takes
	routes   routes
	verdicts verdicts

	job      string
	member   Member // set for each epoch
	isSource func(topic string) bool
	bridging bool // the producer may be on another cluster than the member

	producer      Producer // nil until it is needed, so that the input need not know its output
	inTransaction bool
	failures      []failure // dead letters in the open transaction
}

func newWriter(report *report, output *Output) *writer {
	return &writer{report: report, output: output, routes: routes{}, verdicts: verdicts{}}
}

func (w *writer) plan(ctx context.Context, sources []*record.Entry, results []Result) (plan, error) {
	now := time.Now()
	w.routes.trim()
	return makePlan(sources, results, func(results []Result) error {
		w.verdicts.vet(results, now)
		unknown := w.routes.vet(results, now)
		if len(unknown) == 0 {
			return nil
		}
		if err := w.lookUp(ctx, unknown); err != nil {
			return err
		}
		w.routes.vet(results, now)
		return nil
	}, w.job, now)
}

func (w *writer) lookUp(ctx context.Context, unknown map[route]struct{}) error {
	byOutput := map[*Output][]route{}
	for r := range unknown {
		byOutput[r.output] = append(byOutput[r.output], r)
	}
	for output, routes := range byOutput {
		if err := w.connect(ctx, output); err != nil {
			return err
		}
		if err := w.describe(ctx, output, routes); err != nil {
			return fmt.Errorf("looking up target topics: %w", err)
		}
	}
	return nil
}

func (w *writer) describe(ctx context.Context, output *Output, routes []route) error {
	isSource := func(topic string) bool { return w.producer.Cluster() == w.member.Cluster && w.isSource(topic) }
	var asked []route
	var names []string
	for _, r := range routes {
		if refused := r.check(isSource); refused != nil {
			w.routes.refuse(r, refused, time.Now())
		} else {
			asked, names = append(asked, r), append(names, r.topic)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	topics, err := w.producer.Describe(ctx, names, output.CreateTopics)
	for i, topic := range topics {
		w.routes.learn(asked[i], topic, time.Now())
	}
	return err
}

// connect makes sure of a producer that can write for output.
func (w *writer) connect(ctx context.Context, output *Output) error {
	if w.output == nil {
		w.output = output
	}
	if output.TransactionalID != w.output.TransactionalID || output.Brokers != w.output.Brokers {
		return Fatalf("the results of one input go to kafka_txn outputs that cannot share a transaction (%q on %s, and %q on %s): give them the same transactional_id and seed_brokers",
			w.output.TransactionalID, w.output.Brokers, output.TransactionalID, output.Brokers)
	}
	if w.producer != nil {
		return nil
	}
	prefix := w.output.TransactionalID
	if w.bridging && w.member.Cluster != "" { // groups on two clusters may have one name
		prefix += "/" + w.member.Cluster
	}
	producer, err := w.output.Connect(ctx, prefix+IDSuffix(w.member.Group, w.member.Instance))
	if err != nil {
		return fmt.Errorf("starting a producer on %s: %w", w.output.Brokers, err)
	}
	w.producer = producer
	if !w.bridging && producer.Cluster() != w.member.Cluster {
		return Fatalf("the input is on cluster %s and the output on cluster %s, and a transaction cannot span two: set delivery: at_least_once on the input to accept repeats after a crash",
			w.member.Cluster, producer.Cluster())
	}
	return nil
}

// produce calls done once the plan's records are held no more.
func (w *writer) produce(ctx context.Context, p plan, done func()) error {
	if len(p.results) == 0 {
		done()
		return nil
	}
	w.inTransaction = true
	for _, f := range p.failures {
		w.failures = append(w.failures, failure{&record.Entry{Topic: f.source.Topic, Partition: f.source.Partition, Offset: f.source.Offset}, f.cause})
	}
	return w.producer.Produce(ctx, p.results, done)
}

func (w *writer) commit(ctx context.Context, progress *Progress) error {
	if err := w.connect(ctx, w.output); err != nil {
		return err
	}
	began := time.Now()
	w.inTransaction = true
	err := w.producer.Commit(ctx, progress)
	if refused, ok := errors.AsType[*Refused](err); ok {
		w.verdicts.learn(refused, time.Now())
	}
	if err != nil {
		return err
	}
	w.report.committed(time.Since(began), w.failures)
	w.inTransaction, w.failures = false, nil
	return nil
}

// reset gives up the producer, and any transaction with it.
func (w *writer) reset() {
	if w.producer == nil {
		return
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	w.producer.Close(ctx)
	if w.inTransaction {
		w.report.aborted(time.Since(began))
	}
	w.producer, w.inTransaction, w.failures = nil, false, nil
	w.routes.distrust()
}
