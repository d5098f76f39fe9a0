package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	storedFormat = 1
	// compressFrom keeps a usual version readable with any Kafka tool, and lets a large one fit in a record.
	compressFrom = 64 << 10
	// maxSetBytes keeps a damaged entry from taking all memory as it is inflated.
	maxSetBytes = 256 << 20
)

// Version is one state of a job's rules that came into force.
type Version struct {
	Stamp
	Set
}

// Stamp is a version's place in the history. It is a stored format.
type Stamp struct {
	Number int64     `json:"number"` // from 1
	ID     string    `json:"id"`     // tells it from a rival for the same number
	At     time.Time `json:"at"`
	// LastStart is the number of the latest version, up to this one, with which a rule began to run on a topic.
	LastStart int64 `json:"last_start"`
	// UnloggedFrom, if set, says that rules which began in the versions from that one to this had run before they were logged.
	UnloggedFrom int64 `json:"unlogged_from,omitempty"`
}

// storedVersion is the value of a version's entry. One of Set and Gzip is set.
type storedVersion struct {
	Format int `json:"version"`
	Stamp
	Hash string          `json:"rules_version"`
	Set  json.RawMessage `json:"set,omitempty"`
	Gzip []byte          `json:"set_gzip,omitempty"`
}

// Entry gives the version as the log holds it.
func (v Version) Entry() Entry {
	stored := storedVersion{Format: storedFormat, Stamp: v.Stamp, Hash: v.Version(), Set: marshal(v.Set)}
	if len(stored.Set) >= compressFrom {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(stored.Set) // A buffer takes all.
		_ = w.Close()
		stored.Set, stored.Gzip = nil, packed.Bytes()
	}
	return Entry{Key: fmt.Sprintf("%s%d/%s", versionKind, v.Number, v.ID), Value: marshal(stored)}
}

// marshal leaves <, > and &, which rules are full of, as they are.
func marshal[T any](v T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // The stored formats hold only texts, numbers, flags and times.
	return bytes.TrimSpace(text.Bytes())
}

// parseVersion also gives the size of the version's set as JSON.
func parseVersion(value []byte) (v Version, size int, err error) {
	var stored storedVersion
	if err := unmarshal(value, &stored, &stored.Format); err != nil {
		return v, 0, err
	}
	if stored.Gzip != nil {
		r, err := gzip.NewReader(bytes.NewReader(stored.Gzip))
		if err != nil {
			return v, 0, err
		}
		if stored.Set, err = io.ReadAll(io.LimitReader(r, maxSetBytes)); err != nil {
			return v, 0, err
		}
	}
	v.Stamp = stored.Stamp
	if err := json.Unmarshal(stored.Set, &v.Set); err != nil {
		return v, 0, errors.New("its rules cannot be read")
	}
	if v.Number < 1 || v.Version() != stored.Hash || !v.isWhole() {
		return v, 0, errors.New("it has been edited")
	}
	return v, len(stored.Set), nil
}

// unmarshal reads a stored value into one that has its format in that field. Its error never quotes the value.
func unmarshal[T any](value []byte, into *T, format *int) error {
	err := json.Unmarshal(value, into)
	switch {
	case *format > storedFormat:
		return fmt.Errorf("it has format %d, from a later release of Sluice", *format)
	case err != nil || *format != storedFormat:
		return errors.New("it is not what Sluice writes there")
	}
	return nil
}

// isWhole says whether a set that was read has what Next gives every held change.
func (s Set) isWhole() bool {
	for _, change := range s.Held {
		for _, fault := range change.Faults {
			if fault == nil {
				return false
			}
		}
		if len(change.Rows) == 0 || len(change.Faults) == 0 {
			return false
		}
	}
	return true
}

// StartsRule says whether a rule runs under s, on some topic, that did not under the set before it.
func (s Set) StartsRule(before Set) bool {
	type run struct{ id, topic string }
	ran := make(map[run]bool, len(before.Rules))
	for _, rule := range before.Rules {
		ran[run{rule.ID, rule.SourceTopic}] = rule.Enabled
	}
	for _, rule := range s.Rules {
		if rule.Enabled && !ran[run{rule.ID, rule.SourceTopic}] {
			return true
		}
	}
	return false
}
