package poll

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"unsafe"
)

const (
	// pieceBytes is the most that is copied at once. The runtime cannot interrupt a copy, and a collection that waits
	// for one stops every record.
	pieceBytes = 1 << 20
	// freeEvery is how many pieces are filled or copied before spare memory goes back to the system.
	freeEvery = 16
)

// snapshotText gathers a snapshot of unknown size, and never holds it twice, as a growing slice would.
//
// While the text repeats the previous snapshot, it takes no memory. Keeping that one costs none either, since a large
// table is an index into the same bytes.
type snapshotText struct {
	previous []byte
	size     int
	pieces   [][]byte // nil while the text is previous[:size]
}

func (s *snapshotText) add(text []byte) {
	if s.pieces == nil {
		if bytes.HasPrefix(s.previous[s.size:], text) {
			s.size += len(text)
			return
		}
		s.pieces = append(slices.Collect(slices.Chunk(s.previous[:s.size], pieceBytes)), nil)
	}
	last := len(s.pieces) - 1
	if len(s.pieces[last])+len(text) > pieceBytes {
		s.pieces, last = append(s.pieces, make([]byte, 0, pieceBytes)), last+1
		if last%freeEvery == 0 {
			debug.FreeOSMemory() // Or what the driver discards would lie on top of the old table and the new one.
		}
	}
	s.pieces[last] = append(s.pieces[last], text...)
	s.size += len(text)
}

// whole gives the text, to which nothing may write. It is called once.
func (s *snapshotText) whole() []byte {
	if s.pieces == nil {
		return s.previous[:s.size:s.size]
	}
	var whole strings.Builder // Unlike make, it does not clear its memory, so each page is taken only when it is filled.
	whole.Grow(s.size)
	for i, piece := range s.pieces {
		if len(s.pieces) > freeEvery && i%freeEvery == 0 {
			debug.FreeOSMemory()
		}
		whole.Write(piece)
		s.pieces[i] = nil
		runtime.Gosched()
	}
	return unsafe.Slice(unsafe.StringData(whole.String()), s.size)
}
