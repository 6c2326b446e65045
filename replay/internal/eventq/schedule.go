package eventq

import "math"

// A Schedule holds at most one date for each id, which can be changed. The zero Schedule is empty.
type Schedule struct {
	heap Heap
	// places has, by id, one more than its place in the heap.
	places []int32
}

// Next returns the earliest date, or +Inf.
func (s *Schedule) Next() float64 {
	if len(s.heap) == 0 {
		return math.Float64frombits(never)
	}
	return s.heap[0].Date()
}

// First returns the id of the earliest date.
func (s *Schedule) First() ID { return s.heap[0].ID }

// Set gives an id a date.
func (s *Schedule) Set(id ID, date float64) {
	for int(id) >= len(s.places) {
		s.places = append(s.places, 0)
	}
	place := int(s.places[id]) - 1
	if place < 0 {
		place, s.heap = len(s.heap), append(s.heap, Entry{})
	}
	s.put(place, Entry{bits: math.Float64bits(date), ID: id})
}

// Cancel takes away the date of an id, if it has one.
func (s *Schedule) Cancel(id ID) {
	if int(id) >= len(s.places) || s.places[id] == 0 {
		return
	}
	place, last := int(s.places[id])-1, s.heap[len(s.heap)-1]
	s.places[id], s.heap = 0, s.heap[:len(s.heap)-1]
	if place < len(s.heap) {
		s.put(place, last)
	}
}

// put fills the hole at i with e.
func (s *Schedule) put(i int, e Entry) {
	h := s.heap
	for i > 0 && e.bits < h[(i-1)>>2].bits {
		parent := (i - 1) >> 2
		s.store(i, h[parent])
		i = parent
	}
	for child := 4*i + 1; child < len(h); child = 4*i + 1 {
		child = h.earliestFrom(child)
		if h[child].bits >= e.bits {
			break
		}
		s.store(i, h[child])
		i = child
	}
	s.store(i, e)
}

func (s *Schedule) store(i int, e Entry) { s.heap[i], s.places[e.ID] = e, int32(i+1) }
