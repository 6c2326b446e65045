package agenda

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Queue gives entries by date, and costs next to nothing for those that come
// in order, as equal messages do. The zero Queue is empty.
type Queue struct {
	// first is the earliest entry, but for its bits, which are flipped by never so that zero means none.
	first Entry
	// run[head:] is sorted. It holds the latest of the other entries, if there are any.
	run  []Entry
	head int
	// early holds the entries that came out of order.
	early Heap
}

// never is the bits of +Inf.
const never = 0x7ff << 52

// Len returns the number of entries.
func (q *Queue) Len() int {
	if q.first.bits == 0 {
		return 0
	}
	return 1 + len(q.run) - q.head + len(q.early)
}

// Next returns the earliest date, or +Inf.
func (q *Queue) Next() float64 { return math.Float64frombits(q.first.bits ^ never) }

// First returns the id and the stamp of the earliest entry of a queue that is not empty.
func (q *Queue) First() (ID, uint32) { return q.first.ID, q.first.Stamp }

// Push adds an entry. An infinite date becomes the greatest finite one.
func (q *Queue) Push(date float64, id ID, stamp uint32) {
	e := Entry{min(math.Float64bits(date), never-1), id, stamp}
	if first := q.first; e.bits < first.bits^never {
		if q.first = (Entry{e.bits ^ never, id, stamp}); first.bits == 0 {
			return
		}
		if e = (Entry{first.bits ^ never, first.ID, first.Stamp}); q.head > 0 {
			q.head--
			q.run[q.head] = e
			return
		}
	}
	if n := len(q.run); n < cap(q.run) && (n == 0 || e.bits >= q.run[n-1].bits) {
		q.run = q.run[:n+1]
		q.run[n] = e
		return
	}
	q.insert(e)
}

func (q *Queue) insert(e Entry) {
	switch n := len(q.run); {
	case n > 0 && e.bits < q.run[n-1].bits:
		q.early = slab.Grow(q.early)
		q.early.up(len(q.early)-1, e)
		return
	case q.head > n/2:
		q.run, q.head = q.run[:1+copy(q.run, q.run[q.head:])], 0
	default:
		q.run = slab.Grow(q.run)
	}
	q.run[len(q.run)-1] = e
}

// Pop removes the First entry.
func (q *Queue) Pop() {
	if q.head >= len(q.run) {
		q.first.bits = 0
		return
	}
	e := q.run[q.head]
	if len(q.early) > 0 && q.early[0].bits < e.bits {
		if len(q.early) >= slab.Large && len(q.early) > len(q.run)-q.head {
			q.merge()
			q.Pop()
			return
		}
		e = q.early.Pop()
	} else if q.head++; q.head == len(q.run) {
		q.run, q.head = q.run[:0], 0
	}
	q.first = Entry{e.bits ^ never, e.ID, e.Stamp}
}

// merge sorts a crowd of early entries into the run. A heap that outgrows the cache costs a miss on each level.
func (q *Queue) merge() {
	all := append(q.early, q.run[q.head:]...)
	slices.SortFunc(all, func(a, b Entry) int { return less(b.bits, a.bits) - less(a.bits, b.bits) })
	q.run, q.head, q.early = all, 0, q.run[:0]
}

// Clear removes every entry.
func (q *Queue) Clear() { q.first.bits, q.run, q.head, q.early = 0, q.run[:0], 0, q.early[:0] }

// All yields the id and the stamp of each entry, in no particular order.
func (q *Queue) All(yield func(ID, uint32) bool) {
	if q.first.bits == 0 || !yield(q.First()) {
		return
	}
	for _, part := range [...][]Entry{q.run[q.head:], q.early} {
		for _, e := range part {
			if !yield(e.ID, e.Stamp) {
				return
			}
		}
	}
}
