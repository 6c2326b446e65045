// Package maxmin divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// Every flow runs at a rate. It loads each resource that it uses with its
// weight there times its rate, and does that much work per second. Rates
// rise together until a flow reaches its bound or one of its resources fills.
// After [Solver.Solve], no [Resource] is loaded beyond its capacity, and each
// [Flow] is at its bound or has the highest rate on some full resource.
//
// Six ideas keep the cost of an event local:
//
//   - A resource that could serve all its flows at the rates that they have
//     reserved holds nobody back, and is only a list and a sum. Any other is tight (reserve.go).
//   - A few flows that contend only with each other are a component, which is solved
//     directly (component.go). A tight resource of anything larger gets the state of a bottleneck.
//   - The flows that a bottleneck holds back share its rate and its
//     virtual clock, so a new rate is one update however many they are (bottleneck.go).
//   - A bottleneck tells a new rate only to the bottlenecks that its flows cross,
//     along one edge each (load.go), and these are settled from the lowest rate up (settle.go).
//   - Many flows of one [Class] travel as one, in a bundle (bundle.go).
//   - Two links that have the same flows are the [Lanes] of one resource (lanes.go).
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

	// unconstrained has the end of each unconstrained flow, and firstEnds that of the first held flow of each bottleneck.
	unconstrained eventq.Queue
	firstEnds     eventq.Schedule
	// The places in firstEnds, and in the schedules of held flows.
	bottleneckPlaces, flowPlaces eventq.Places

	// What Solve has to do, in this order.
	dirty      bool
	rebundled  []*Class
	reviewed   []*Resource
	fresh      []Flow
	unsettled  eventq.Heap
	overbooked []*Resource
	moved      []*bottleneck
	next       float64

	// margin is one plus the tolerance.
	margin    float64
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
			if s.holds(due[i]) {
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
		for due := true; due; due = len(b.held) > 0 && b.firstEnd() < limit {
			s.end(Flow(b.held[0].ID), limit, ended)
		}
	}
}

// holds reports whether the flow of a queue's entry is still there.
func (s *Solver) holds(e eventq.Entry) bool { return s.flows[e.ID].queueGeneration == e.Stamp }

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
	*ended = append(*ended, Ended{f.owner, s.blame(id)})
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
		if len(s.reviewed) > 0 {
			s.relieve()
		}
		for i := 0; i < len(s.fresh); i++ { // breaking up a component adds to the list
			s.fetchAhead(s.fresh, i)
			if f := &s.flows[s.fresh[i]]; f.state == fresh {
				s.place(s.fresh[i], f)
			}
		}
		s.dirty, s.fresh = false, s.fresh[:0]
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

// redate brings firstEnds up to date with the bottlenecks that have moved.
func (s *Solver) redate() {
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

// later is max without a branch, and without its care for NaN, which is slow. Of two negative numbers it returns either.
func later(a, b float64) float64 {
	return math.Float64frombits(uint64(max(int64(math.Float64bits(a)), int64(math.Float64bits(b)))))
}

// earlier is the same for min.
func earlier(a, b float64) float64 {
	return math.Float64frombits(uint64(min(int64(math.Float64bits(a)), int64(math.Float64bits(b)))))
}

var infinity = math.Inf(1)
