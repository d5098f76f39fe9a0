package replaycmd

import "github.com/sluice/sluice/internal/record"

// generations serves a replay of letters that have been taken before. Each time that a record failed again or was kept,
// it got a further letter. Of these, the first stands for all, so that no result is written more than once more.
type generations struct {
	first   map[lineage]*firstLetter
	waiting map[lineage]record.Owed // by letters that the replay takes anyway
}

// lineage is the letters of one record. Those of backfills are apart, since only they owe a backfilled rule.
type lineage struct {
	recordID
	backfill bool
}

type firstLetter struct {
	partition record.Partition
	offset    int64
	owed      record.Owed // by it and its successors
}

func newGenerations() *generations {
	return &generations{first: map[lineage]*firstLetter{}, waiting: map[lineage]record.Owed{}}
}

func lineageOf(l letter) lineage { return lineage{idOf(l.Original), l.Owed.Backfill} }

func (g *generations) addTaken(l letter) {
	id := lineageOf(l)
	if first := g.first[id]; first != nil {
		first.owed = union(first.owed, l.Owed)
	} else {
		g.first[id] = &firstLetter{l.in.Of(), l.entry.Offset, l.Owed}
	}
}

func (g *generations) addWaiting(l letter) {
	id := lineageOf(l)
	if earlier, found := g.waiting[id]; found {
		l.Owed = union(earlier, l.Owed)
	}
	g.waiting[id] = l.Owed
}

// owedBy gives what a letter that was taken before stands for.
func (g *generations) owedBy(l letter) (_ record.Owed, some bool) {
	id := lineageOf(l)
	first := g.first[id]
	if first == nil || first.partition != l.in.Of() || first.offset != l.entry.Offset {
		return record.Owed{}, false
	}
	if waiting, found := g.waiting[id]; found {
		return minus(first.owed, waiting)
	}
	return first.owed, true
}
