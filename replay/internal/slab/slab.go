// Package slab helps with the large arrays of the engine, where the cost is
// that of touching memory: fresh pages, and lines that are not in the cache.
package slab

import "unsafe"

// Grow appends a zero value. It doubles a full slice, where append, which adds a
// quarter to a large one, would touch five times the final size on the way.
func Grow[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, 2*len(s)+4), s...)
	}
	var zero T
	return append(s, zero)
}

// Prefetch asks the processor to bring *p into its cache, and does not wait for it.
func Prefetch[T any](p *T) { prefetch(unsafe.Pointer(p)) }
