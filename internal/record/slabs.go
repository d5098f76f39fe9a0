package record

import "sync"

// Slabs reuses the slices that hold a batch. They are a third of all that Sluice would otherwise allocate, and
// most of what the garbage collector would have to scan. The zero value is ready.
type Slabs[T any] struct{ pool sync.Pool }

// Take gives an empty slice with room for n elements.
func (s *Slabs[T]) Take(n int) []T {
	if slab, ok := s.pool.Get().(*[]T); ok && cap(*slab) >= n && cap(*slab) <= 4*n+64 {
		return *slab
	}
	return make([]T, 0, n+n/8)
}

// Give takes back a slice that nothing refers to any more.
func (s *Slabs[T]) Give(slab []T) {
	clear(slab)
	slab = slab[:0]
	s.pool.Put(&slab)
}
