package kafka

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"time"

	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/telemetry"
	"github.com/sluice/sluice/internal/txn"
)

// writer is the half of a session that checks and writes results. Every sink of this package has one, and adds where
// the positions are kept. It outlives the sessions, and remembers what they learned of the topics.
type writer struct {
	output *Output // whose login and tuning the producer has; if the sink was given none, the first that stages a result
	reads  func(topic string) bool
	apart  bool // results commit apart from positions, so the producer may be on another cluster than the member
	dryRun bool // no topic is created
	routes routes
	meter  *telemetry.Meter

	takesLetters map[string]bool // by topic
	throttling   throttling

	member   member    // of the session in hand
	producer *producer // nil until the session needs one
}

func newWriter(output *Output, reads func(topic string) bool, meter *telemetry.Meter) *writer {
	meter.Observe(commits, 0)
	meter.Observe(aborts, 0)
	return &writer{output: output, reads: reads, routes: routes{}, meter: meter, takesLetters: map[string]bool{}}
}

// IDSuffix gives what follows an output's prefix in the transactional id of a replica. It lets the members of a
// group tell whose an open transaction is.
func IDSuffix(group, instance string) string {
	return "/sluice/" + url.PathEscape(group) + "/" + url.PathEscape(instance)
}

// Check implements txn.Session.
func (w *writer) Check(ctx context.Context, results []txn.Result) error {
	now := time.Now()
	w.routes.trim()
	byOutput := map[*Output][]route{}
	for r := range w.routes.check(results, now) {
		byOutput[r.output] = append(byOutput[r.output], r)
	}
	for output, unknown := range byOutput {
		if err := w.connect(ctx, output); err != nil {
			return err
		}
		if err := w.lookUp(ctx, output, unknown); err != nil {
			return fmt.Errorf("looking up target topics: %w", err)
		}
	}
	if len(byOutput) > 0 {
		w.routes.check(results, now)
	}
	return nil
}

func (w *writer) lookUp(ctx context.Context, output *Output, unknown []route) error {
	reads := w.reads
	if w.member.cluster != "" && w.member.cluster != w.producer.cluster {
		reads = ReadsNothing
	}
	w.takesLetters[output.DeadLetterTopic] = true
	var asked []route
	var names []string
	for _, r := range unknown {
		if rejection := output.CheckTopic(r.topic, r.deadLetter, reads); rejection != nil {
			w.routes.reject(r, rejection, time.Now())
		} else {
			asked, names = append(asked, r), append(names, r.topic)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	found, err := w.producer.describe(ctx, names, output.CreateTopics && !w.dryRun, w.takesLetters)
	for i, l := range found {
		if l.missing && output.CreateTopics && w.dryRun {
			l = limits{maxBytes: defaultTopicBytes}
		}
		w.routes.learn(asked[i], l, time.Now())
	}
	return err
}

// connect makes sure that there is a producer, and that it can write for output.
func (w *writer) connect(ctx context.Context, output *Output) (err error) {
	if w.output == nil {
		w.output = output
	}
	if output.TransactionalID != w.output.TransactionalID || output.String() != w.output.String() {
		return txn.Fatalf("the results of one input go to kafka_txn outputs that cannot share a transaction (%q on %s, and %q on %s): give them the same transactional_id and seed_brokers",
			w.output.TransactionalID, w.output.Connection, output.TransactionalID, output.Connection)
	}
	if w.producer != nil {
		return nil
	}
	prefix := w.output.TransactionalID
	if w.apart && w.member.cluster != "" { // Groups on two clusters may have one name.
		prefix += "/" + w.member.cluster
	}
	if w.producer, err = w.output.startProducer(ctx, prefix+IDSuffix(w.member.group, w.member.instance), w.meter, &w.throttling); err != nil {
		return fmt.Errorf("starting a producer on %s: %w", w.output.Connection, err)
	}
	if !w.apart && w.producer.cluster != w.member.cluster {
		return txn.Fatalf("the input is on cluster %s and the output on cluster %s, and a transaction cannot span two: set delivery: at_least_once on the input to accept repeats after a crash",
			w.member.cluster, w.producer.cluster)
	}
	return nil
}

// Write implements txn.Session. Check has started the producer, since a new session distrusts every route.
func (w *writer) Write(ctx context.Context, results []txn.Result, done func()) error {
	return w.producer.produce(ctx, results, done)
}

// Pacing implements txn.Session.
func (w *writer) Pacing() txn.Pacing {
	if w.output == nil {
		return txn.Pacing{Headroom: 2}
	}
	var took time.Duration
	if w.producer != nil {
		took, w.producer.commitTook = w.producer.commitTook, 0
	}
	return txn.Pacing{Interval: w.output.CommitInterval, Headroom: w.throttling.headroom(time.Now(), took, w.output.Timeout)}
}

// checkCluster refuses at the start, and not at the first result, a cluster that could not fence the positions.
func (w *writer) checkCluster(positionsOn *dialed) error {
	if w.output == nil || w.apart {
		return nil
	}
	return positionsOn.requireFencing()
}

func (w *writer) inTransaction() bool { return w.producer != nil && w.producer.open }

// disconnect gives up the producer, and any transaction with it.
func (w *writer) disconnect(ctx context.Context) {
	if w.producer != nil {
		w.producer.close(ctx)
		w.producer = nil
		w.routes.distrust()
	}
}

// resultSink commits results alone. It keeps no position and shares nothing, so it is its own session.
type resultSink struct{ *writer }

// ResultSink gives a sink that keeps no positions, for a job that reads those topics on the output's cluster. For a
// dry run, its checks create no topic.
func (o *Output) ResultSink(reads func(topic string) bool, dryRun bool) txn.Sink {
	w := newWriter(o, reads, o.Meter)
	w.apart, w.dryRun, w.member = true, dryRun, member{instance: rand.Text()}
	return &resultSink{w}
}

func (s *resultSink) Open(context.Context) (txn.Session, error) { return s, nil }
func (s *resultSink) Positions() record.Positions               { return nil }
func (s *resultSink) Ownership() context.Context                { return context.Background() }
func (s *resultSink) Close(ctx context.Context)                 { s.disconnect(ctx) }

func (s *resultSink) Commit(ctx context.Context, _ record.Positions) error {
	if !s.inTransaction() {
		return nil
	}
	return s.producer.commit(ctx, nil)
}
