package otf2

import "github.com/retrace-mpi/retrace/tracing/otf2/wire"

// A table holds definitions by their references. Every event looks one up, and recorders
// number them from 0, so only the few large references go through a map. The zero table is empty.
type table[T any] struct {
	dense  []T
	sparse map[wire.Ref]T
}

func (t *table[T]) set(ref wire.Ref, value T) {
	const largestGap = 16
	switch {
	case int(ref) < len(t.dense):
		t.dense[ref] = value
	case int(ref) < len(t.dense)+largestGap:
		for int(ref) > len(t.dense) {
			t.dense = append(t.dense, t.sparse[wire.Ref(len(t.dense))])
		}
		t.dense = append(t.dense, value)
	case t.sparse == nil:
		t.sparse = map[wire.Ref]T{ref: value}
	default:
		t.sparse[ref] = value
	}
}

// get returns the zero T for a reference that is not defined.
func (t *table[T]) get(ref wire.Ref) T {
	if int(ref) < len(t.dense) {
		return t.dense[ref]
	}
	return t.sparse[ref]
}
