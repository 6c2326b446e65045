// Package agenda is the priority queue of dates behind the event loop.
package agenda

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

// Places records, by ID, where entries are in their heap, so that they can be
// moved or removed. Heaps that have no ID in common may share one; a heap that
// is only pushed and popped needs none.
type Places []int32

// A Heap is a four-way heap of entries. The zero Heap is empty.
type Heap []Entry

// Next returns the earliest date, or +Inf.
func (h Heap) Next() float64 {
	if len(h) == 0 {
		return math.Inf(1)
	}
	return h[0].Date()
}

// Push adds an entry.
func (h *Heap) Push(date float64, id ID, places Places) {
	*h = append(*h, Entry{})
	h.up(len(*h)-1, Entry{bits: math.Float64bits(date), ID: id}, places)
}

// Remove takes out the entry at a place; 0 is the earliest.
func (h *Heap) Remove(place int32, places Places) Entry {
	old := *h
	removed, last := old[place], old[len(old)-1]
	*h = old[:len(old)-1]
	if int(place) < len(old)-1 {
		h.put(int(place), last, places)
	}
	return removed
}

// Move gives the entry at a place a new date.
func (h Heap) Move(place int32, date float64, places Places) {
	h.put(int(place), Entry{bits: math.Float64bits(date), ID: h[place].ID}, places)
}

// put fills the hole at i with e.
func (h Heap) put(i int, e Entry, places Places) {
	if i > 0 && e.bits < h[(i-1)>>2].bits {
		h.up(i, e, places)
		return
	}
	for {
		child := 4*i + 1
		if child+4 <= len(h) {
			// Which child is earliest cannot be predicted, so it is found without a branch.
			c := h[child : child+4 : child+4]
			left, right := less(c[1].bits, c[0].bits), 2+less(c[3].bits, c[2].bits)
			child += left + (right-left)&-less(min(c[2].bits, c[3].bits), min(c[0].bits, c[1].bits))
		} else if child < len(h) {
			for other := child + 1; other < len(h); other++ {
				if h[other].bits < h[child].bits {
					child = other
				}
			}
		} else {
			break
		}
		if h[child].bits >= e.bits {
			break
		}
		h.set(i, h[child], places)
		i = child
	}
	h.set(i, e, places)
}

func (h Heap) up(i int, e Entry, places Places) {
	for i > 0 {
		parent := (i - 1) >> 2
		if h[parent].bits <= e.bits {
			break
		}
		h.set(i, h[parent], places)
		i = parent
	}
	h.set(i, e, places)
}

func (h Heap) set(i int, e Entry, places Places) {
	h[i] = e
	if places != nil {
		places[e.ID] = int32(i)
	}
}

// less is 1 if a < b and 0 otherwise, for values below 1<<63.
func less(a, b uint64) int { return int((a - b) >> 63) }
