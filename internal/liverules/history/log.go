package history

import (
	"fmt"
	"slices"
	"strings"
)

// The bounds of a history. It always keeps the version in force and the one before.
const (
	maxVersions = 100
	maxBytes    = 16 << 20 // of their rules, as JSON
)

// The kinds of entry, with which their keys begin. A reader passes over any other.
const (
	versionKind = "version/"
	startKind   = "start/"
	sizeKind    = "size/"
)

// Entry is one record of a log. No version or start has its key written twice, since compaction would change which of two rivals came first.
type Entry struct {
	Key   string
	Value []byte // nil deletes the key
	Place string // says where it was read
}

// Log is a job's history of one processor's rules. The zero value is empty.
type Log struct {
	Versions []Version      // the oldest first
	Damaged  []string       // says of each entry that was skipped where it is, and what is wrong with it
	Sizes    map[string]int // the rows that each lookup table had lately
	// Brief keeps the rules of the last version only, which is all that a replica needs.
	Brief bool

	bytes  []int // of each of Versions
	starts starts
	keys   map[string]int64 // of the entries that were read, each with the number of the version that it belongs to
}

// Add takes the next entries of the log. Of the versions that follow one, the first that was logged wins.
func (l *Log) Add(entries ...Entry) {
	if l.keys == nil {
		l.keys, l.starts, l.Sizes = map[string]int64{}, starts{}, map[string]int{}
	}
	deleted := map[string]bool{}
	for _, e := range entries {
		deleted[e.Key] = e.Value == nil
	}
	for _, e := range entries {
		var err error
		switch {
		case deleted[e.Key]:
			delete(l.keys, e.Key)
		case strings.HasPrefix(e.Key, versionKind):
			err = l.addVersion(e)
		case strings.HasPrefix(e.Key, startKind):
			l.keys[e.Key], err = l.starts.add(e.Value)
		case strings.HasPrefix(e.Key, sizeKind):
			err = l.addSize(e)
		}
		if err != nil {
			l.keys[e.Key] = l.Head().Number
			l.Damaged = append(l.Damaged, fmt.Sprintf("the record at %s is skipped: %v", e.Place, err))
		}
	}
}

func (l *Log) addVersion(e Entry) error {
	v, size, err := parseVersion(e.Value)
	if err != nil {
		return err
	}
	l.keys[e.Key] = v.Number
	if v.Number <= l.Head().Number {
		return nil
	}
	if l.Brief && len(l.Versions) > 0 {
		l.Versions[len(l.Versions)-1].Set = Set{}
	}
	l.Versions, l.bytes = append(l.Versions, v), append(l.bytes, size)
	l.trim()
	return nil
}

func (l *Log) trim() {
	first, total := len(l.Versions), 0
	for kept := 0; first > 0 && kept < maxVersions; kept++ {
		if total += l.bytes[first-1]; total > maxBytes && kept >= 2 {
			break
		}
		first--
	}
	l.Versions, l.bytes = slices.Delete(l.Versions, 0, first), l.bytes[first:]
	l.starts.forgetBefore(l.oldestNeeded())
}

// oldestNeeded is the number of the oldest version to which a start that is still needed belongs.
func (l *Log) oldestNeeded() int64 { return min(l.Versions[0].Number, l.Head().LastStart) }

// Head gives the version in force. Its Number is 0 if there is none.
func (l *Log) Head() Version {
	if len(l.Versions) == 0 {
		return Version{}
	}
	return l.Versions[len(l.Versions)-1]
}

// Expired gives the entries that delete what lies beyond the bounds of the history.
func (l *Log) Expired() []Entry {
	return l.deletions(func(key string, number int64) bool {
		if strings.HasPrefix(key, startKind) {
			return len(l.Versions) > 0 && number < l.oldestNeeded()
		}
		return len(l.Versions) > 0 && number < l.Versions[0].Number
	})
}

// Erasure gives the entries that delete the whole history.
func (l *Log) Erasure() []Entry { return l.deletions(func(string, int64) bool { return true }) }

func (l *Log) deletions(wanted func(key string, number int64) bool) (entries []Entry) {
	for key, number := range l.keys {
		if wanted(key, number) {
			entries = append(entries, Entry{Key: key})
		}
	}
	return entries
}
