package maxmin

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Solver holds resources and flows.
type Solver struct {
	resourceTable
	now   float64
	flows []flow
	// holders is indexed like flows.
	holders         []holder
	freeFlow        Flow
	bottlenecks     []*bottleneck
	freeBottlenecks []*bottleneck
	spareFlows      slab.Spare[weighted]
	spareHeld       slab.Spare[eventq.Entry]

	// A flow is unconstrained if no bottleneck holds it: it runs at its bound, or at its rate in a component.
	// unconstrained has the end of each unconstrained flow, and firstEnds that of the first held flow of each bottleneck.
	unconstrained eventq.Queue
	firstEnds     eventq.Schedule
	// The places in firstEnds, and in the schedules of held flows.
	bottleneckPlaces, flowPlaces eventq.Places

	// dirty says that Solve has something to do. The lists below say what, in the order that it does it.
	dirty bool
	// rebundled are the classes whose bundle has gained or lost a flow.
	rebundled []*Class
	// reviewed are the resources without a bottleneck that are tight, or were until now.
	reviewed []*Resource
	// fresh are the flows that have no rate yet.
	fresh []Flow
	// unsettled are the bottlenecks whose load has changed, the lowest rate first.
	unsettled eventq.Heap
	// overbooked are the resources that need a bottleneck if they are still tight after settling.
	overbooked []*Resource
	// moved are the bottlenecks whose rate or flows have changed, and so their first end.
	moved []*bottleneck
	// next is when the first of all flows ends.
	next float64

	// margin is one plus the tolerance.
	margin float64
	// These are scratch space, kept so that nothing is allocated.
	crossing  []crossFlow
	scratch   []Flow
	component component

	observer *observer
}

// New returns a solver for resources of the given number and first capacities. It sets room aside for so many flows.
func New(resources int, capacity func(ResourceID) float64, flows int) *Solver {
	return &Solver{
		resourceTable: newResourceTable(resources, capacity),
		flows:         make([]flow, 1+flows)[:1],
		flowPlaces:    make(eventq.Places, 1, 1+flows),
		holders:       make([]holder, 1, 1+flows),
		margin:        1 + tolerance,
		next:          infinity,
	}
}

// Next returns the date at which the first flow ends, or +Inf. It holds after Solve.
func (s *Solver) Next() float64 { return s.next }

// An Ended flow is one that has done its work.
type Ended struct {
	Owner Owner
	// Bottleneck is where it lost most time, if the solver is told to Observe.
	Bottleneck ResourceID
}

// Advance moves the clock to now, which is not after Next. It removes the
// flows that end before the later date limit, and appends them to *ended.
func (s *Solver) Advance(now, limit float64, ended *[]Ended) {
	s.now = now
	if s.next < limit {
		s.endAll(limit, ended)
	}
}

func (s *Solver) endAll(limit float64, ended *[]Ended) {
	for s.unconstrained.Next() < limit {
		due := s.unconstrained.Take(limit)
		for i := range due {
			if len(s.flows) >= slab.Large {
				s.fetchEntries(slab.Batch(due, i))
			}
			if s.isCurrent(due[i]) {
				s.end(Flow(due[i].ID), limit, ended)
			}
		}
	}
	if s.firstEnds.Next() < limit {
		s.endHeld(limit, ended)
	}
}

func (s *Solver) endHeld(limit float64, ended *[]Ended) {
	for s.firstEnds.Next() < limit {
		b := s.bottlenecks[s.firstEnds[0].ID]
		s.firstEnds.Cancel(s.bottleneckPlaces, b.id)
		// The first flow is due whatever rounding says, or time would stand still.
		for due := true; due; due = len(b.held) > 0 && b.firstEnd() < limit {
			s.end(Flow(b.held[0].ID), limit, ended)
		}
	}
}

// isCurrent reports whether the flow of a queue's entry is still there.
func (s *Solver) isCurrent(e eventq.Entry) bool { return s.flows[e.ID].queueGeneration == e.Stamp }

func (s *Solver) end(id Flow, limit float64, ended *[]Ended) {
	f := &s.flows[id]
	if f.carries {
		s.endBundled(f.class, limit, ended)
		return
	}
	if f.bottleneck != nil || s.observer != nil {
		s.leave(id, f)
	}
	s.unlist(id, f)
	if s.observer != nil {
		s.observer.setRate(s, id, 0)
	}
	*ended = append(*ended, Ended{f.owner, s.worstBottleneck(id)})
	s.free(id)
}

// Solve works out the rates after flows have come and gone, and dates the flows again.
func (s *Solver) Solve() {
	if s.dirty {
		s.solve()
	}
}

func (s *Solver) solve() {
	if len(s.rebundled) > 0 {
		s.startCarriers()
	}
	for s.dirty { // a new bottleneck makes more to do
		// Small groups of flows get their rates outright.
		if len(s.reviewed) > 0 {
			s.solveReviewed()
		}

		// The other new flows get a first rate, by a guess.
		for i := 0; i < len(s.fresh); i++ { // breaking up a component adds to the list
			s.fetchAhead(s.fresh, i)
			if f := &s.flows[s.fresh[i]]; f.state == fresh {
				s.place(s.fresh[i], f)
			}
		}
		s.dirty = false
		s.fresh = s.fresh[:0]

		// Settling makes the rates exact. Higher ones may make more resources tight.
		if len(s.unsettled)+len(s.moved)+len(s.overbooked) > 0 {
			s.settleAll()
			s.reserve()
			s.dirty = len(s.unsettled)+len(s.reviewed)+len(s.fresh) > 0
		}
	}
	if s.observer != nil {
		s.observer.solved(s)
	}
	if len(s.moved) > 0 {
		s.rescheduleMoved()
	}

	// The queue still has the entries of flows that have changed their rate since. They are dropped as they come first.
	next := s.firstEnds.Next()
	for ; s.unconstrained.Next() < next; s.unconstrained.Pop() {
		if s.isCurrent(s.unconstrained.First()) {
			next = s.unconstrained.Next()
			break
		}
	}
	s.next = next
}

// rescheduleMoved brings firstEnds up to date with the bottlenecks that have moved.
func (s *Solver) rescheduleMoved() {
	for _, b := range s.moved {
		b.moved = false
		if len(b.held) > 0 {
			s.firstEnds.Set(s.bottleneckPlaces, b.id, later(b.firstEnd(), s.now))
		} else {
			s.firstEnds.Cancel(s.bottleneckPlaces, b.id)
		}
	}
	s.moved = s.moved[:0]
}

// later is max without a branch, and without its care for NaN, which is slow.
// Floats that are not negative are in the order of their bits. Of two negative numbers it returns either.
func later(a, b float64) float64 {
	return math.Float64frombits(uint64(max(int64(math.Float64bits(a)), int64(math.Float64bits(b)))))
}

// earlier is the same for min.
func earlier(a, b float64) float64 {
	return math.Float64frombits(uint64(min(int64(math.Float64bits(a)), int64(math.Float64bits(b)))))
}

var infinity = math.Inf(1)
