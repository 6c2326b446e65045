// Package eventq holds the event queues: a [Queue], whose entries stay until they are due,
// and a [Schedule], whose dates change. No date is negative or NaN. The order among equal
// dates depends only on the calls made.
package eventq

import "math"

// An ID names what an entry is about.
type ID int32

// An Entry is something due at a date.
type Entry struct {
	// bits are those of the date. It is never negative, so they sort as it does.
	bits uint64
	ID   ID
	// Stamp lets the user of a [Queue] tell an entry that no longer holds.
	Stamp uint32
}

// Date returns when e is due.
func (e Entry) Date() float64 { return math.Float64frombits(e.bits) }

// A Heap is four-way, with the earliest entry first.
type Heap []Entry

// Push adds an entry.
func (h *Heap) Push(date float64, id ID) {
	*h = append(*h, Entry{})
	h.up(len(*h)-1, Entry{bits: math.Float64bits(date), ID: id})
}

// Pop removes the earliest entry.
func (h *Heap) Pop() Entry {
	old, rest := *h, (*h)[:len(*h)-1]
	first, last := old[0], old[len(rest)]
	*h = rest
	i := 0
	for child := 1; child < len(rest); child = 4*i + 1 {
		child = rest.earliestFrom(child)
		if rest[child].bits >= last.bits {
			break
		}
		rest[i], i = rest[child], child
	}
	old[i] = last
	return first
}

// earliestFrom returns the place of the earliest of the siblings that start at a place.
func (h Heap) earliestFrom(place int) int {
	if c := h[place:]; len(c) >= 4 {
		// Which one that is cannot be predicted, so it is found without a branch.
		left, right := less(c[1].bits, c[0].bits), 2+less(c[3].bits, c[2].bits)
		return place + left + (right-left)&-less(c[right&3].bits, c[left&1].bits)
	}
	for other := place + 1; other < len(h); other++ {
		if h[other].bits < h[place].bits {
			place = other
		}
	}
	return place
}

func (h Heap) up(i int, e Entry) {
	for i > 0 {
		parent := (i - 1) >> 2
		if h[parent].bits <= e.bits {
			break
		}
		h[i], i = h[parent], parent
	}
	h[i] = e
}

// less is 1 if a < b and 0 otherwise, for values below 1<<63.
func less(a, b uint64) int { return int((a - b) >> 63) }
