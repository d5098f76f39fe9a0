package txn

import (
	"hash/maphash"
	"maps"
	"time"

	"github.com/sluice/sluice/internal/record"
)

const (
	// verdictLife counts from a verdict's first use. A lane that waits at the record then offers it to the broker again.
	verdictLife = 15 * time.Second
	// unusedVerdictLife drops the verdicts on records that another replica has taken over.
	unusedVerdictLife = time.Hour
)

// verdicts remembers, from one epoch to the next, the source records that a broker refused a result or the dead
// letter of. It goes by the source, as a processor need not give the same result twice.
type verdicts map[verdictKey]*verdict

type verdictKey struct {
	lane   Lane
	offset int64
	value  uint64 // a hash, which tells apart polled rows
	letter bool
}

type verdict struct {
	refusal   *refusal
	expiresAt time.Time
}

var verdictSeed = maphash.MakeSeed()

func keyOf(source *record.Entry, letter bool) verdictKey {
	return verdictKey{Lane{source.Topic, source.Partition}, source.Offset, maphash.Bytes(verdictSeed, source.Value), letter}
}

func (vs verdicts) learn(refused *Refused, now time.Time) {
	for _, r := range refused.Results {
		why := refusef("rejected", "the broker refused the record for topic %s: %v", r.Record.Topic, r.Err)
		vs[keyOf(r.Source, r.letter)] = &verdict{why, now.Add(unusedVerdictLife)}
	}
}

// vet sets the error of each result whose like was refused before.
func (vs verdicts) vet(results []Result, now time.Time) {
	maps.DeleteFunc(vs, func(_ verdictKey, v *verdict) bool { return now.After(v.expiresAt) })
	if len(vs) == 0 {
		return
	}
	for i := range results {
		r := &results[i]
		if v := vs[keyOf(r.Source, r.letter)]; v != nil && r.Err == nil {
			r.Err, v.expiresAt = v.refusal, earlier(v.expiresAt, now.Add(verdictLife))
		}
	}
}
