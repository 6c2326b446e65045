package eventq

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Schedule is a [Heap] with at most one date for each id, which can be changed. The zero Schedule is empty.
type Schedule Heap

// Places has, by id, one more than its place in a [Schedule], or 0. Schedules without an id in common may share it.
type Places []int32

// Next returns the earliest date, or +Inf.
func (s Schedule) Next() float64 {
	if len(s) == 0 {
		return math.Float64frombits(never)
	}
	return s[0].Date()
}

// Set gives an id a date.
func (s *Schedule) Set(places Places, id ID, date float64) {
	place := int(places[id]) - 1
	if place < 0 {
		place = len(*s)
		*s = slab.Grow(*s)
	}
	s.put(places, place, Entry{bits: math.Float64bits(date), ID: id})
}

// Cancel takes away the date of an id, if it has one.
func (s *Schedule) Cancel(places Places, id ID) {
	place, end := int(places[id])-1, len(*s)-1
	if place < 0 {
		return
	}
	places[id] = 0
	last := (*s)[end]
	*s = (*s)[:end]
	if place < end {
		s.put(places, place, last)
	}
}

// put fills the hole at i with e.
func (s Schedule) put(places Places, i int, e Entry) {
	for i > 0 && e.bits < s[(i-1)>>2].bits {
		parent := (i - 1) >> 2
		s.store(places, i, s[parent])
		i = parent
	}
	for child := 4*i + 1; child < len(s); child = 4*i + 1 {
		child = Heap(s).earliestFrom(child)
		if s[child].bits >= e.bits {
			break
		}
		s.store(places, i, s[child])
		i = child
	}
	s.store(places, i, e)
}

func (s Schedule) store(places Places, i int, e Entry) { s[i], places[e.ID] = e, int32(i+1) }
