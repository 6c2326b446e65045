// Package maxmin divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// Every flow runs at a rate. It loads each resource that it uses with its
// weight there times its rate, and does that much work per second. Rates
// rise together until a flow reaches its bound or one of its resources fills.
// After [Solver.Solve], no [Resource] is loaded beyond its capacity, and each
// [Flow] is at its bound or has the highest rate on some full resource.
//
// Four ideas keep the cost of an event local:
//
//   - A resource that could serve all its flows at their bounds holds nobody
//     back, and is only a list and a sum. Any other resource is tight.
//   - A few flows that contend only with each other are a component, which is solved
//     directly. A tight resource of anything larger gets the state of a bottleneck.
//   - The flows that a bottleneck holds back share its rate and its
//     virtual clock, so a new rate is one update however many they are.
//   - A bottleneck knows the cross flows that another holds back only by their
//     total weight, so a new rate costs one update for each bottleneck downstream.
package maxmin

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A Solver holds resources and flows.
type Solver struct {
	resourceTable
	now             float64
	flows           []flow
	freeFlow        Flow
	bottlenecks     []*bottleneck
	freeBottlenecks []*bottleneck

	// unconstrained has the end of each unconstrained flow, and firstEnds that of the first held flow of each bottleneck.
	unconstrained eventq.Queue
	firstEnds     eventq.Schedule

	// What Solve has to do.
	dirty               bool
	fresh               []Flow
	reviewed            []*Resource
	unsettled, overfull bottleneckQueue
	moved               []*bottleneck
	next                float64

	// margin is one plus the tolerance.
	margin   float64
	crossing []crossFlow
	// leaving lists flows while they are moved, and scratch any others.
	leaving, scratch []Flow
	component        component

	observer *observer
}

// New returns a solver for resources of the given number and first capacities. It sets room aside for so many flows.
func New(resources int, capacity func(ResourceID) float64, flows int) *Solver {
	return &Solver{
		resourceTable: resourceTable{resources: resources, capacity: capacity, pages: make([][]Resource, resources/pageSize+1)},
		flows:         make([]flow, 1+flows)[:1],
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
			if s.holds(due[i]) {
				s.end(Flow(due[i].ID), ended)
			}
		}
	}
	if s.firstEnds.Next() < limit {
		s.endHeld(limit, ended)
	}
}

func (s *Solver) endHeld(limit float64, ended *[]Ended) {
	due := s.leaving[:0]
	for s.firstEnds.Next() < limit {
		b := s.bottlenecks[s.firstEnds.First()]
		s.firstEnds.Cancel(b.id)
		for left := b.count; left == b.count || left > 0 && s.firstEnd(b) < limit; left-- {
			due = append(due, Flow(b.held.First().ID))
			b.held.Pop()
		}
	}
	s.leaving = due
	for i, id := range due {
		s.fetchAhead(due, i)
		s.end(id, ended)
	}
}

// holds reports whether the flow of a queue's entry is still there.
func (s *Solver) holds(e eventq.Entry) bool { return s.flows[e.ID].queueGeneration == e.Stamp }

func (s *Solver) end(id Flow, ended *[]Ended) {
	f, bottleneck := &s.flows[id], NoResource
	if f.bottleneck != nil || s.observer != nil {
		s.leave(id, f)
	}
	s.unlist(f)
	if s.observer != nil {
		s.observer.setRate(s, id, 0)
		bottleneck = s.observer.flows[id].bottleneck
	}
	*ended = append(*ended, Ended{f.owner, bottleneck})
	f.owner, s.freeFlow = Owner(s.freeFlow), id
}

// Solve works out the rates after flows have come and gone, and dates the flows again.
func (s *Solver) Solve() {
	if s.dirty {
		s.solve()
	}
}

func (s *Solver) solve() {
	if len(s.reviewed) > 0 {
		s.relieve()
	}
	for i, id := range s.fresh {
		s.fetchAhead(s.fresh, i)
		if f := &s.flows[id]; f.state == fresh {
			s.place(id, f)
		}
	}
	s.dirty, s.fresh = false, s.fresh[:0]
	if s.unsettled.first != nil || s.overfull.first != nil {
		s.settleAll()
	}
	if s.observer != nil {
		s.observer.solved(s)
	}
	if len(s.moved) > 0 {
		s.redate()
	}
	next := s.firstEnds.Next()
	for ; s.unconstrained.Next() < next; s.unconstrained.Pop() {
		if s.holds(s.unconstrained.First()) {
			next = s.unconstrained.Next()
			break
		}
	}
	s.next = next
}

// redate brings the firstEnds up to date with the bottlenecks that have moved.
func (s *Solver) redate() {
	for _, b := range s.moved {
		b.moved = false
		if b.count > 0 {
			s.firstEnds.Set(b.id, later(s.firstEnd(b), s.now))
		} else {
			s.firstEnds.Cancel(b.id)
		}
	}
	s.moved = s.moved[:0]
}

// later is max without its care for NaN and signed zeros, which is slow.
func later(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

var infinity = math.Inf(1)
