// Package inflight keeps values under numbers that are handed out in order and soon given back.
package inflight

import (
	"cmp"
	"iter"
	"slices"
)

// A Table keeps a value for each message that is in flight, by its id, which is not 0. Its
// memory follows the most that it has held at once. The zero Table is empty.
//
// Ids are consecutive and most messages are soon received, so a ring indexed
// by id spares nearly all of them the cost of a map.
type Table[ID ~int64, T any] struct {
	ring []slot[ID, T] // its length is a power of two
	// lapped holds the messages whose place in the ring a later one took.
	lapped map[ID]T
	count  int
}

type slot[ID, T any] struct {
	id    ID // 0 marks a free place
	value T
}

// Add keeps the value of a message.
func (t *Table[ID, T]) Add(id ID, value T) {
	t.count++
	if 2*t.count > len(t.ring) {
		t.grow()
	}
	place := t.place(id)
	if place.id != 0 {
		t.lapped[place.id] = place.value
	}
	place.id, place.value = id, value
}

// Get returns the value of a message, or the zero T if it is not there.
func (t *Table[ID, T]) Get(id ID) (value T) {
	if t.count == 0 {
		return value
	}
	if place := t.place(id); place.id == id {
		return place.value
	}
	return t.lapped[id]
}

// Len returns the number of messages.
func (t *Table[ID, T]) Len() int { return t.count }

// Take removes a message and returns its value, or the zero T if it is not there.
func (t *Table[ID, T]) Take(id ID) (value T) {
	if t.count == 0 {
		return value
	}
	if place := t.place(id); place.id == id {
		place.id = 0
		t.count--
		return place.value
	}
	value, ok := t.lapped[id]
	if ok {
		delete(t.lapped, id)
		t.count--
	}
	return value
}

// All yields the messages that are in flight when it is called, in the order of their ids.
func (t *Table[ID, T]) All() iter.Seq2[ID, T] {
	all := make([]slot[ID, T], 0, t.count)
	for _, place := range t.ring {
		if place.id != 0 {
			all = append(all, place)
		}
	}
	for id, value := range t.lapped {
		all = append(all, slot[ID, T]{id, value})
	}
	slices.SortFunc(all, func(a, b slot[ID, T]) int { return cmp.Compare(a.id, b.id) })
	return func(yield func(ID, T) bool) {
		for _, m := range all {
			if !yield(m.id, m.value) {
				return
			}
		}
	}
}

func (t *Table[ID, T]) place(id ID) *slot[ID, T] {
	return &t.ring[int(id)&(len(t.ring)-1)]
}

// grow doubles the ring. Ids that had places of their own still do.
func (t *Table[ID, T]) grow() {
	const smallest = 1024
	old := t.ring
	t.ring = make([]slot[ID, T], max(2*len(old), smallest))
	if t.lapped == nil {
		t.lapped = map[ID]T{}
	}
	for _, m := range old {
		if m.id != 0 {
			*t.place(m.id) = m
		}
	}
}
