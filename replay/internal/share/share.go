// Package share divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// Every flow runs at a level. It loads each resource that it uses with its
// weight there times its level, and does that much work per second. Levels
// rise together until a flow reaches its ceiling or one of its resources fills.
//
// Three ideas keep the cost of an event local:
//
//   - A resource that could serve all its flows at their ceilings holds nobody
//     back, and is only a list and a sum. Any other resource gets a hub.
//   - The flows that a hub holds back, its members, share its level and its
//     virtual clock, so a new level is one update however many they are.
//   - A hub knows the members of other hubs that cross it only by their total
//     weight, so a new level costs one update for each hub downstream.
package share

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/agenda"
)

type (
	// A Resource is a link or a processor, numbered by the caller from 0.
	Resource int32
	// A Flow is a transfer or a computation. No flow is 0.
	Flow int32
	// An Owner is the caller's name for a flow.
	Owner int32

	hubID     int32 // 0 is none
	elementID int32 // 0 is none
)

// NoResource stands where no resource applies.
const NoResource Resource = -1

// A Use is the weight of a flow on a resource.
type Use struct {
	Weight   float64
	Resource Resource
}

type resource struct {
	capacity float64
	// demand is the load with every flow at its ceiling.
	demand float64
	first  elementID
	hub    hubID
}

// An element puts a flow on the list of a resource.
type element struct {
	weight     float64
	resource   Resource
	flow       Flow
	prev, next elementID
}

type flow struct {
	ceiling float64
	// left is the work that remained at the date since, when the flow last changed hubs.
	left, since float64
	// Its elements are contiguous. A free flow links to the next through first.
	first, count elementID
	// hub holds the flow back. With none the flow is loose, and runs at its ceiling.
	hub    hubID
	owner  Owner
	active bool
	dated  bool // a loose flow that is on the agenda
}

// A Solver holds resources and flows.
type Solver struct {
	now       float64
	resources []resource
	flows     []flow
	elements  []element
	hubs      []hub

	freeFlow Flow
	// freeElements has, by length, a list of free blocks, linked through their first element.
	freeElements []elementID
	freeHubs     []hubID

	// agenda has the end of each loose flow, and of the first member of each hub.
	agenda agenda.Heap
	places agenda.Places

	// What Solve has to do.
	unsettled []hubID
	moved     []hubID
	loosened  []Flow

	tolerance  float64
	passengers []passenger
	leaving    []Flow

	observer *observer
}

// New returns a solver for the given number of resources, each of which needs
// a capacity before its first use. It sets room aside for so many flows.
func New(resources, flows int) *Solver {
	return &Solver{
		resources: make([]resource, resources),
		flows:     make([]flow, 1, 1+flows),
		elements:  make([]element, 1, 1+4*flows),
		hubs:      make([]hub, 1),
		places:    make(agenda.Places, 2, 2+2*flows),
		tolerance: tolerance,
	}
}

// Flows and hubs have their places on the agenda under even and odd ids.
func (f Flow) entry() agenda.ID  { return agenda.ID(2 * f) }
func (h hubID) entry() agenda.ID { return agenda.ID(2*h + 1) }

func (s *Solver) reserve(id agenda.ID) {
	for int(id) >= len(s.places) {
		s.places = append(s.places, 0, 0)
	}
}

func (s *Solver) elementsOf(f *flow) []element { return s.elements[f.first : f.first+f.count] }

// SetCapacity sets a positive capacity, perhaps infinite. It may differ from
// the last only while no active flow uses the resource.
func (s *Solver) SetCapacity(r Resource, capacity float64) { s.resources[r].capacity = capacity }

// Capacity returns the capacity of a resource.
func (s *Solver) Capacity(r Resource) float64 { return s.resources[r].capacity }

// Add makes a flow that is not yet active. Each resource occurs once in uses.
// The ceiling is finite, and no higher than any of them allows a lone flow.
func (s *Solver) Add(owner Owner, uses []Use, ceiling, work float64) Flow {
	id := s.freeFlow
	if id != 0 {
		s.freeFlow = Flow(s.flows[id].first)
	} else {
		id = Flow(len(s.flows))
		s.flows = append(s.flows, flow{})
		s.reserve(id.entry())
	}
	f := &s.flows[id]
	f.owner, f.first, f.count = owner, s.allocate(len(uses)), elementID(len(uses))
	s.Reshape(id, uses, ceiling, work)
	if s.observer != nil {
		s.observer.added(id)
	}
	return id
}

// Reshape gives a flow that is not active new weights on as many resources, a new ceiling and new work.
func (s *Solver) Reshape(id Flow, uses []Use, ceiling, work float64) {
	f := &s.flows[id]
	f.ceiling, f.left = ceiling, work
	elements := s.elementsOf(f)
	for i, use := range uses {
		e := &elements[i]
		e.weight, e.resource, e.flow = use.Weight, use.Resource, id
	}
}

func (s *Solver) allocate(n int) elementID {
	if n == 0 {
		return 0
	}
	for n >= len(s.freeElements) {
		s.freeElements = append(s.freeElements, 0)
	}
	first := s.freeElements[n]
	if first != 0 {
		s.freeElements[n] = s.elements[first].next
		return first
	}
	first = elementID(len(s.elements))
	s.elements = append(s.elements, make([]element, n)...)
	return first
}

// Owner returns the owner of a flow.
func (s *Solver) Owner(id Flow) Owner { return s.flows[id].owner }

// Activate sets a flow going.
func (s *Solver) Activate(id Flow) {
	f := &s.flows[id]
	f.active = true
	// The lowest full resource is the best guess at what will hold the flow back.
	lowest, level, crossesHub := hubID(0), f.ceiling, false
	elements := s.elementsOf(f)
	for i := range elements {
		e := &elements[i]
		r := &s.resources[e.resource]
		r.demand += e.weight * f.ceiling
		if r.hub != 0 {
			crossesHub = true
			if h := &s.hubs[r.hub]; len(h.members) > 0 && h.level < level {
				lowest, level = r.hub, h.level
			}
		} else if r.demand > r.capacity*(1+tolerance) {
			crossesHub = true
			s.openHub(e.resource)
		}
		self := f.first + elementID(i)
		e.prev, e.next = 0, r.first
		s.elements[r.first].prev = self // element 0 takes this write for an empty list
		r.first = self
	}
	s.join(id, lowest)
	if crossesHub {
		s.load(f)
	}
}

// Suspend stops a flow if it is active, and returns the work that it has left.
func (s *Solver) Suspend(id Flow) float64 {
	f := &s.flows[id]
	if !f.active {
		return f.left
	}
	f.active = false
	s.leave(id)
	elements := s.elementsOf(f)
	for i := range elements {
		e := &elements[i]
		r := &s.resources[e.resource]
		if r.hub != 0 {
			s.unloadHub(r.hub, f, e.weight)
		}
		r.demand -= e.weight * f.ceiling
		s.elements[e.next].prev = e.prev
		if e.prev != 0 {
			s.elements[e.prev].next = e.next
		} else if r.first = e.next; r.first == 0 {
			r.demand = 0
			if r.hub != 0 {
				s.freeHubs = append(s.freeHubs, r.hub)
				r.hub = 0
			}
		}
	}
	if s.observer != nil {
		s.observer.suspended(s, id)
	}
	return f.left
}

// FlowsOn appends the active flows that use a resource.
func (s *Solver) FlowsOn(flows []Flow, r Resource) []Flow {
	for e := s.resources[r].first; e != 0; e = s.elements[e].next {
		flows = append(flows, s.elements[e].flow)
	}
	return flows
}

// Next returns the date at which the first flow ends, or +Inf. It holds after Solve.
func (s *Solver) Next() float64 { return s.agenda.Next() }

// An Ended flow is one that has done its work.
type Ended struct {
	Owner Owner
	// Bottleneck is where it lost most time, if the solver is told to Observe.
	Bottleneck Resource
}

// Advance moves the clock to now, which is not after Next. It removes the
// flows that end before the later date limit, and appends them to ended.
func (s *Solver) Advance(now, limit float64, ended []Ended) []Ended {
	s.now = now
	for len(s.agenda) > 0 && s.agenda[0].Date() < limit {
		id := s.agenda[0].ID
		if id&1 == 0 {
			ended = s.end(Flow(id/2), ended)
			continue
		}
		s.agenda.Remove(0, s.places)
		h := &s.hubs[id/2]
		h.dated = false
		for due := true; due; due = len(h.members) > 0 && h.firstEnd() < limit {
			ended = s.end(Flow(h.members[0].ID/2), ended)
		}
	}
	return ended
}

func (s *Solver) end(id Flow, ended []Ended) []Ended {
	s.Suspend(id)
	f := &s.flows[id]
	bottleneck := NoResource
	if s.observer != nil {
		bottleneck = s.observer.flows[id].bottleneck
	}
	if f.count > 0 {
		s.elements[f.first].next = s.freeElements[f.count]
		s.freeElements[f.count] = f.first
	}
	f.first, s.freeFlow = elementID(s.freeFlow), id
	return append(ended, Ended{f.owner, bottleneck})
}

// Solve works out the levels after flows have come and gone, and dates the flows again.
func (s *Solver) Solve() {
	if len(s.unsettled) > 0 {
		s.settleAll()
	}
	if s.observer != nil {
		s.observer.solved(s)
	}
	for _, id := range s.loosened {
		if f := &s.flows[id]; f.active && f.hub == 0 && !f.dated {
			f.dated = true
			s.agenda.Push(s.now+f.left/f.ceiling, id.entry(), s.places)
		}
	}
	s.loosened = s.loosened[:0]
	for _, id := range s.moved {
		h := &s.hubs[id]
		switch {
		case len(h.members) > 0 && h.dated:
			s.agenda.Move(s.places[id.entry()], later(h.firstEnd(), s.now), s.places)
		case len(h.members) > 0:
			s.agenda.Push(later(h.firstEnd(), s.now), id.entry(), s.places)
		case h.dated:
			s.agenda.Remove(s.places[id.entry()], s.places)
		}
		h.moved, h.dated = false, len(h.members) > 0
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
