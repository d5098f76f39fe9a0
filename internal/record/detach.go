package record

import (
	"bytes"
	"slices"
	"strings"
)

// Detach copies an entry, which would otherwise keep all that was read with it in memory.
func Detach(entry *Entry) *Entry {
	own := *entry
	own.Key, own.Value, own.Headers = bytes.Clone(own.Key), bytes.Clone(own.Value), slices.Clone(own.Headers)
	for i, header := range own.Headers {
		own.Headers[i] = Header{Key: strings.Clone(header.Key), Value: bytes.Clone(header.Value)}
	}
	return &own
}
