package txn

import (
	"hash/maphash"
	"maps"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	// rejectionLife counts from the first use of a rejection. After it, a record that waits is offered to the sink again.
	rejectionLife = 15 * time.Second
	// unusedRejectionLife drops what is known of records that another replica has taken over.
	unusedRejectionLife = time.Hour
)

// rejections remembers the records of which the sink rejected a result, or the dead letter, at a commit. It goes by the
// record that was read, and by the rule that owns the result, since a processor need not give the same result twice.
type rejections struct {
	identify func(*record.Entry) identity
	known    map[rejectionKey]*knownRejection
}

// identity tells one record from all others.
type identity struct {
	entry     *record.Entry
	partition record.Partition
	offset    int64
	value     uint64
}

var valueSeed = maphash.MakeSeed()

// byPlace finds a record again when a later attempt reads it anew. Polled rows have no offset, but their values differ
// in the cursor's columns.
func byPlace(e *record.Entry) identity {
	return identity{partition: record.PartitionOf(e), offset: e.Offset, value: maphash.Bytes(valueSeed, e.Value)}
}

// byAddress is for records that have no place, and of which any two may look alike.
func byAddress(e *record.Entry) identity { return identity{entry: e} }

type rejectionKey struct {
	identity
	owner      string
	deadLetter bool
}

type knownRejection struct {
	cause     error
	expiresAt time.Time
}

func newRejections(identify func(*record.Entry) identity) rejections {
	return rejections{identify, map[rejectionKey]*knownRejection{}}
}

func (rs rejections) keyOf(r *Result) rejectionKey {
	key := rejectionKey{identity: rs.identify(r.Original), deadLetter: r.DeadLetter}
	if r.Owner != nil {
		key.owner = r.Owner.Rule
	}
	return key
}

func (rs rejections) remember(rejected RejectedResults, now time.Time) {
	for _, r := range rejected {
		rs.known[rs.keyOf(r)] = &knownRejection{r.Err, now.Add(unusedRejectionLife)}
	}
}

// failKnown fails each result that the sink rejected at an earlier commit. Written again, it would abort this
// transaction too.
func (rs rejections) failKnown(results []Result, now time.Time) {
	maps.DeleteFunc(rs.known, func(_ rejectionKey, k *knownRejection) bool { return now.After(k.expiresAt) })
	if len(rs.known) == 0 {
		return
	}
	for i := range results {
		r := &results[i]
		if k := rs.known[rs.keyOf(r)]; k != nil && r.Err == nil {
			r.Err, k.expiresAt = k.cause, earlier(k.expiresAt, now.Add(rejectionLife))
		}
	}
}
