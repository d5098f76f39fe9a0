package checker

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/tests/workload"
)

// A route leads from a source partition to a target partition. Order holds along each.
type route struct {
	sourcePartition int
	topic           string
	partition       int32
}

type position struct{ record, result int }

// routes holds the last result that took each route.
type routes map[route]position

// follow checks that a result is in the right partition, and behind those that were made before it.
func (all routes) follow(r *kgo.Record, sourcePartition int, at position, f *Findings) {
	checkPlace(r, f)
	way := route{sourcePartition, r.Topic, r.Partition}
	if last := all[way]; at.record < last.record || at.record == last.record && at.result < last.result {
		f.note(&f.Reordered, "reordered", r)
	}
	all[way] = at
}

func checkPlace(r *kgo.Record, f *Findings) {
	if len(r.Key) > 0 && javaPartition(r.Key, workload.TargetPartitions) != r.Partition {
		f.note(&f.Misplaced, "misplaced", r)
	}
}
