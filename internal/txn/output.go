package txn

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/sluice/sluice/internal/record"
)

// Output holds the settings of one output. Several share a transaction if their TransactionalID and Brokers agree.
type Output struct {
	TransactionalID string // a prefix
	Brokers         string
	DeadLetterTopic string   // empty makes a lane wait at a failed record
	AllowedTopics   []string // globs; none allows any
	CreateTopics    bool
	Timeout         time.Duration // of a transaction
	// Connect gives a producer that has fenced every earlier one of that id.
	Connect func(ctx context.Context, transactionalID string) (Producer, error)
}

// IDSuffix gives what follows an output's prefix in the transactional id of a replica. It lets the members of a
// group tell whose an open transaction is.
func IDSuffix(group, instance string) string {
	return "/sluice/" + url.PathEscape(group) + "/" + url.PathEscape(instance)
}

// Result is one record for an output to write.
type Result struct {
	Record record.Entry // its topic, key, value, headers and time
	Source *record.Entry
	Output *Output
	Rule   string
	Err    error // fails Source

	letter bool // it is the dead letter of Source
}

var slabs record.Slabs[Result]

// NewResults gives room for the results to stage.
func NewResults(n int) []Result { return slabs.Take(n) }

// Producer writes transactions. After any error, only Close is called.
type Producer interface {
	Cluster() string
	// Describe tells what each of the topics accepts. With create, it first creates those that are missing.
	Describe(ctx context.Context, topics []string, create bool) ([]Topic, error)
	// Produce adds results to the transaction, which begins if need be, and calls done once it holds them no more.
	// It leaves the errors of single records to Commit.
	Produce(ctx context.Context, results []Result, done func()) error
	// Commit commits what was produced, with progress unless that is nil. A *Refused proves that nothing
	// committed. Any other error leaves that open.
	Commit(ctx context.Context, progress *Progress) error
	// Close aborts an open transaction, if the broker can be reached.
	Close(ctx context.Context)
}

// Refused says that a broker will never take these results. Each holds the cause in Err.
type Refused struct{ Results []*Result }

func (r *Refused) Error() string {
	return fmt.Sprintf("the broker refused %d of its records, the first with: %v", len(r.Results), r.Results[0].Err)
}
