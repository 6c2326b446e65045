package export

import (
	"cmp"
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// InFlight keeps a value for each message between its Send and its Recv. Its
// memory follows the most that it has held at once. The zero InFlight is empty.
//
// Ids are consecutive and most messages are soon received, so a ring indexed
// by id spares nearly all of them the cost of a map.
type InFlight[T any] struct {
	ring []flight[T] // its length is a power of two
	// lapped holds the messages whose place in the ring a later one took.
	lapped map[tracing.MessageID]T
	count  int
}

type flight[T any] struct {
	id    tracing.MessageID // 0 marks a free place
	value T
}

// Add keeps the value of a message.
func (f *InFlight[T]) Add(id tracing.MessageID, value T) {
	f.count++
	if 2*f.count > len(f.ring) {
		f.grow()
	}
	place := f.place(id)
	if place.id != 0 {
		f.lapped[place.id] = place.value
	}
	place.id, place.value = id, value
}

// Take removes a message and returns its value, or the zero T if it is not there.
func (f *InFlight[T]) Take(id tracing.MessageID) (value T) {
	if f.count == 0 {
		return value
	}
	if place := f.place(id); place.id == id {
		place.id = 0
		f.count--
		return place.value
	}
	value, ok := f.lapped[id]
	if ok {
		delete(f.lapped, id)
		f.count--
	}
	return value
}

// All yields the messages that are in flight when it is called, in the order of their ids.
func (f *InFlight[T]) All() iter.Seq2[tracing.MessageID, T] {
	all := make([]flight[T], 0, f.count)
	for _, place := range f.ring {
		if place.id != 0 {
			all = append(all, place)
		}
	}
	for id, value := range f.lapped {
		all = append(all, flight[T]{id, value})
	}
	slices.SortFunc(all, func(a, b flight[T]) int { return cmp.Compare(a.id, b.id) })
	return func(yield func(tracing.MessageID, T) bool) {
		for _, m := range all {
			if !yield(m.id, m.value) {
				return
			}
		}
	}
}

func (f *InFlight[T]) place(id tracing.MessageID) *flight[T] {
	return &f.ring[int(id)&(len(f.ring)-1)]
}

// grow doubles the ring. Ids that had places of their own still do.
func (f *InFlight[T]) grow() {
	const smallest = 1024
	old := f.ring
	f.ring = make([]flight[T], max(2*len(old), smallest))
	if f.lapped == nil {
		f.lapped = map[tracing.MessageID]T{}
	}
	for _, m := range old {
		if m.id != 0 {
			*f.place(m.id) = m
		}
	}
}
