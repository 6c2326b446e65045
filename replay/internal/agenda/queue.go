package agenda

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Queue gives entries by date, and costs next to nothing for those that come
// in order, as equal messages do. The zero Queue is empty.
type Queue struct {
	// run[head:] is sorted. It holds the latest entry, so it is empty only if the queue is.
	run  []Entry
	head int
	// early holds the entries that came out of order.
	early Heap
}

// Empty reports whether the queue has no entry.
func (q *Queue) Empty() bool { return len(q.run) == 0 }

// Len returns the number of entries.
func (q *Queue) Len() int { return len(q.run) - q.head + len(q.early) }

// First returns the earliest entry of a queue that is not empty.
func (q *Queue) First() *Entry {
	first := &q.run[q.head]
	if len(q.early) > 0 && q.early[0].bits < first.bits {
		return &q.early[0]
	}
	return first
}

// Next returns the earliest date, or +Inf.
func (q *Queue) Next() float64 {
	if len(q.run) == 0 {
		return math.Inf(1)
	}
	return q.First().Date()
}

// Push adds an entry.
func (q *Queue) Push(date float64, id ID, stamp uint32) {
	e, n := Entry{math.Float64bits(date), id, stamp}, len(q.run)
	switch {
	case n > 0 && e.bits < q.run[n-1].bits:
		q.early = slab.Grow(q.early)
		q.early.up(len(q.early)-1, e, nil)
		return
	case n < cap(q.run):
		q.run = q.run[:n+1]
	case q.head > n/2:
		q.run, q.head = q.run[:1+copy(q.run, q.run[q.head:])], 0
	default:
		q.run = slab.Grow(q.run)
	}
	q.run[len(q.run)-1] = e
}

// Pop removes the First entry.
func (q *Queue) Pop() {
	if len(q.early) > 0 && q.early[0].bits < q.run[q.head].bits {
		q.early.Remove(0, nil)
	} else if q.head++; q.head == len(q.run) {
		q.run, q.head = q.run[:0], 0
	}
}

// Clear removes every entry.
func (q *Queue) Clear() { q.run, q.head, q.early = q.run[:0], 0, q.early[:0] }

// Parts returns all entries, in no particular order.
func (q *Queue) Parts() [2][]Entry { return [2][]Entry{q.run[q.head:], q.early} }
