// Package slab helps with the large arrays of the engine, where the cost is
// that of touching memory: fresh pages, and lines that are not in the cache.
// A slab is a plain slice that is indexed by an id. Nothing here changes a result.
package slab

import "unsafe"

// Grow appends an element, whose value is any that it had before. It doubles a full slice,
// where append, which adds a quarter to a large one, would touch five times the final size on the way.
func Grow[T any](s []T) []T {
	if len(s) == cap(s) {
		return doubled(s)
	}
	return s[:len(s)+1]
}

func doubled[T any](s []T) []T {
	larger := make([]T, 2*len(s)+4)
	return larger[:copy(larger, s)+1]
}

// A Spare holds the memory of one [Large] list for the next that needs it. Without
// it, each of many reused lists would in time be as large as the largest.
type Spare[T any] struct{ memory []T }

// Take empties a list, and takes its memory if that is large.
func (s *Spare[T]) Take(list []T) []T {
	if cap(list) < Large {
		return list[:0]
	}
	if cap(list) > cap(s.memory) {
		s.memory = list[:0]
	}
	return nil
}

// Lend moves a list that is full, and about to become large, into the spare memory.
func (s *Spare[T]) Lend(list []T) []T {
	if len(list) == cap(list) && len(list) >= Large/2 && len(list) < cap(s.memory) {
		list, s.memory = append(s.memory, list...), nil
	}
	return list
}

// Prefetch asks the processor to bring *p into its cache, and does not wait for it.
func Prefetch[T any](p *T) { prefetch(unsafe.Pointer(p)) }

const (
	// Large is the number of elements from which a slab is unlikely to be in the cache.
	Large = 1 << 13
	// batch is about the number of misses that a processor can have under way.
	batch = 32
)

// Batch returns the items to prefetch for before item i of a list is handled,
// which mostly are none. In a [Large] slab each step from an item to its data is
// a miss; taken for a whole batch at once, the misses overlap.
func Batch[T any](list []T, i int) []T {
	if i%batch != 0 || i+1 == len(list) {
		return nil
	}
	return list[i:min(i+batch, len(list))]
}
