package eventq

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Queue gives entries by date, and costs next to nothing for those that come
// nearly in order, as like messages and computations do. The zero Queue is empty.
type Queue struct {
	// next is the bits of the earliest date, flipped by never so that zero means none.
	next uint64
	// run[head:] is sorted, and none of it is after the date whose bits are last.
	run  []Entry
	head int
	last uint64
	// early holds the entries that came far out of order.
	early Heap
}

const (
	// never is the bits of +Inf.
	never = 0x7ff << 52
	// reach is how many entries of the run may be shifted for one that comes out of order.
	reach = 24
)

// Len returns the number of entries.
func (q *Queue) Len() int { return len(q.run) - q.head + len(q.early) }

// Next returns the earliest date, or +Inf.
func (q *Queue) Next() float64 { return math.Float64frombits(q.next ^ never) }

func (q *Queue) runIsFirst() bool { return len(q.early) == 0 || q.early[0].bits != q.next^never }

// First returns the earliest entry of a queue that is not empty.
func (q *Queue) First() Entry {
	if q.runIsFirst() {
		return q.run[q.head]
	}
	return q.early[0]
}

// Push adds an entry. An infinite date becomes the greatest finite one.
func (q *Queue) Push(date float64, id ID, stamp uint32) {
	e := Entry{min(math.Float64bits(date), never-1), id, stamp}
	q.next = min(e.bits, q.next^never) ^ never
	if n := len(q.run); n < cap(q.run) && e.bits >= q.last {
		q.run, q.last = q.run[:n+1], e.bits
		q.run[n] = e
		return
	}
	q.insert(e)
}

func (q *Queue) insert(e Entry) {
	n := len(q.run)
	switch {
	case n-q.head > reach && e.bits < q.run[n-reach].bits:
		q.early = slab.Grow(q.early)
		q.early.up(len(q.early)-1, e)
		return
	case n == cap(q.run) && q.head > n/2+reach:
		q.run, q.head = q.run[:1+copy(q.run, q.run[q.head:])], 0
	default:
		q.run = slab.Grow(q.run)
	}
	run := q.run[q.head:]
	i := len(run) - 1
	for ; i > 0 && run[i-1].bits > e.bits; i-- {
		run[i] = run[i-1]
	}
	run[i] = e
	q.last = run[len(run)-1].bits
}

// Pop removes the First entry.
func (q *Queue) Pop() {
	if q.runIsFirst() {
		q.head++
	} else {
		q.early.Pop()
	}
	q.findNext()
}

func (q *Queue) findNext() {
	next := uint64(never)
	if q.head < len(q.run) {
		next = q.run[q.head].bits
	}
	if len(q.early) > 0 {
		next = min(next, q.early[0].bits)
	}
	q.next = next ^ never
}

// Take removes and returns, in order, the First entry, which is before limit, and
// perhaps others that are. They hold until the queue is next changed.
func (q *Queue) Take(limit float64) []Entry {
	end := math.Float64bits(limit)
	if len(q.early) > 0 {
		if !q.runIsFirst() {
			return q.takeEarly(limit)
		}
		end = min(end, q.early[0].bits)
	}
	run := q.run[q.head:]
	n := 1
	for n < len(run) && run[n].bits < end {
		n++
	}
	q.head += n
	q.findNext()
	return run[:n]
}

func (q *Queue) takeEarly(limit float64) []Entry {
	if len(q.early) >= slab.Large && len(q.early) > len(q.run)-q.head {
		q.merge()
		return q.Take(limit)
	}
	first := q.early.Pop()
	q.findNext()
	return append(q.early[len(q.early):], first)
}

// merge sorts a crowd of early entries into the run. A heap that outgrows the cache costs a miss on each level.
func (q *Queue) merge() {
	all := append(q.early, q.run[q.head:]...)
	slices.SortFunc(all, func(a, b Entry) int { return less(b.bits, a.bits) - less(a.bits, b.bits) })
	q.run, q.early = all, q.run[:0]
	q.head, q.last = 0, all[len(all)-1].bits
}

// Clear removes every entry.
func (q *Queue) Clear() { *q = Queue{run: q.run[:0], early: q.early[:0]} }

// All yields each entry, in no particular order.
func (q *Queue) All(yield func(Entry) bool) {
	for _, part := range [...][]Entry{q.run[q.head:], q.early} {
		for _, e := range part {
			if !yield(e) {
				return
			}
		}
	}
}
