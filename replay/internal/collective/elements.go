package collective

import "github.com/retrace-mpi/retrace/tracing"

// MPI lets ranks describe the same bytes by datatypes of different sizes, but
// some algorithms cut their messages, or are chosen, by the count of elements.
// The ranks would then disagree, and never meet. So in such a call they all go
// by the datatypes of the rank that enters it first.

// countsElements reports whether the ranks must agree on the elements in a collective of this kind.
func (s *Selector) countsElements(kind tracing.Kind) bool {
	switch kind.Pattern() {
	case tracing.Bcast, tracing.Allgatherv:
		return s.release.library != SimGrid || s.isTuned
	case tracing.Allgather: // for the broadcast that ends it in han
		return s.release.library == OpenMPI && s.needsNodes
	case tracing.Alltoall:
		return s.release.library == MPICH && kind.IsNonBlocking()
	}
	return false
}

// arrivals follows the ranks of a communicator through those calls, which they all make in one order.
type arrivals struct {
	// entered counts the calls of each rank, and complete those that all have entered. Both wrap around.
	entered  []uint32
	complete uint32
	// open holds the calls that some have entered and others not, oldest first.
	open []openCall
}

type openCall struct {
	first   *tracing.Action
	missing rank
}

// Enter notes that a rank enters a call, and sets its First. Each rank must enter each of its calls once, in order.
func (s *Selector) Enter(call *Call) {
	comm := call.Action.Comm
	if !s.countsElements(call.Action.Kind) || call.Boundary > 0 {
		return
	}
	if int(comm) >= len(s.arrivals) {
		s.arrivals = append(s.arrivals, make([]arrivals, int(comm)+1-len(s.arrivals))...)
	}
	a := &s.arrivals[comm]
	if a.entered == nil {
		a.entered = make([]uint32, call.Size)
	}

	i := int(a.entered[call.Rank] - a.complete)
	a.entered[call.Rank]++
	if i == len(a.open) {
		a.open = append(a.open, openCall{call.Action, call.Size})
	}
	call.First = a.open[i].first
	a.open[i].missing--

	// Only the oldest call can be the one that all have now entered.
	if a.open[0].missing == 0 {
		a.complete++
		if len(a.open) == 1 {
			a.open = a.open[:0] // which keeps its room
		} else {
			a.open = a.open[1:]
		}
	}
}

// measure gives the view of a whole call its count and unit, and the schedule its blocks.
func (s *Selector) measure(c *view, first *tracing.Action) {
	a := c.action()
	if first == nil || first.Kind != a.Kind {
		first = a
	}
	c.count, c.unit = a.SendCount, a.SendType.Size()
	switch pattern := a.Kind.Pattern(); pattern {
	case tracing.Bcast, tracing.Allgather, tracing.Alltoall:
		if first != a && first.SendBytes() == a.SendBytes() {
			c.count, c.unit = first.SendCount, first.SendType.Size()
		}
	case tracing.Gather, tracing.Scatter:
		receives := (c.rank == c.root) == (pattern == tracing.Gather)
		if receives && a.RecvCount >= 0 {
			c.count, c.unit = a.RecvCount, a.RecvType.Size()
		}
	case tracing.Allgatherv:
		if first.RecvType.Size() != a.RecvType.Size() {
			c.schedule.receiver = first
		}
		c.schedule.list = s.listOf(c.schedule.receiver, c.size)
		// Open MPI measures the blocks in the send datatype, if there is one.
		c.schedule.meanUnit = first.SendType.Size()
		if first.InPlace {
			c.schedule.meanUnit = first.RecvType.Size()
		}
	case tracing.ReduceScatter:
		c.schedule.list = s.listOf(a, c.size)
		shares := c.received()
		c.count, c.unit = shares.total, shares.unit
	}
}

// maxListEntries bounds the lists that are kept, since a long trace may have a new one for each call.
const maxListEntries = 1 << 21

type listKey struct {
	counts *tracing.Extra
	size   rank
}

// listOf returns the receive counts of an action, or nil if it has one for all.
func (s *Selector) listOf(a *tracing.Action, size rank) *list {
	if !hasList(a) {
		return nil
	}
	key := listKey{a.Extra, size}
	if known := s.lists[key]; known != nil {
		return known
	}
	if s.listEntries > maxListEntries {
		clear(s.lists)
		s.listEntries = 0
	}
	l := newList(a, size)
	s.lists[key] = l
	s.listEntries += len(l.sums) + 32 // which is about what its entry and its Extra take
	return l
}
