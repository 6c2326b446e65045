package maxmin

import (
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

type (
	// A Flow is a transfer or a computation. No flow is 0.
	Flow int32
	// An Owner is the caller's name for a flow.
	Owner int32
)

// A Use is the weight of a flow on a resource.
type Use struct {
	Weight   float64
	Resource *Resource
}

// Lists and queues are not searched for a flow that leaves them. They hold it
// with its generation, and it leaves by starting the next.
type flow struct {
	uses  []Use
	bound float64
	// left measures the work to do. For a placed flow it is the reading of its
	// bottleneck's clock, or if unconstrained the date, at which it ends.
	left float64
	// bottleneck holds the flow back. With none a placed flow is unconstrained,
	// and runs at rate, which is its bound unless it is in a component.
	bottleneck *bottleneck
	rate       float64
	// A free flow links to the next through owner.
	owner Owner
	// Its generations in the lists of its resources, and in the queue of its end.
	listGeneration, queueGeneration uint32
	state                           state
	role                            role
	// ownsUses says that no other flow has these uses, so that the next one can take their memory.
	ownsUses bool
	// place is where it last was in a component.
	place uint8
	// rerates counts the times that a component has changed its rate.
	rerates uint8
}

type state uint8

const (
	idle   state = iota
	fresh        // active since the last Solve, and in no bottleneck's load yet
	placed       // a held flow or unconstrained
)

// A role says what an active flow has to do with components and bottlenecks.
type role uint8

const (
	alone role = iota
	inComponent
	atBottleneck // it crosses a bottleneck, or has done so
)

// Add makes a flow that is not yet active. It keeps uses, in which each resource
// occurs once. The bound is finite, and no higher than any of them allows a lone flow.
func (s *Solver) Add(owner Owner, uses []Use, bound, work float64) Flow {
	id, f := s.newFlow(owner)
	f.uses, f.ownsUses = uses, false
	f.bound, f.left = bound, work
	return id
}

// AddCopy is like Add, but copies uses.
func (s *Solver) AddCopy(owner Owner, uses []Use, bound, work float64) Flow {
	id, _ := s.newFlow(owner)
	s.Reshape(id, uses, bound, work)
	return id
}

func (s *Solver) newFlow(owner Owner) (Flow, *flow) {
	id := s.freeFlow
	if id == 0 {
		id, s.flows = Flow(len(s.flows)), slab.Grow(s.flows)
	}
	f := &s.flows[id]
	s.freeFlow, f.owner = Flow(f.owner), owner
	if len(s.flows) >= slab.Large {
		slab.Prefetch(&s.flows[s.freeFlow])
	}
	if s.observer != nil {
		s.observer.added(id)
	}
	return id, f
}

// Reshape gives a flow that is not active a copy of new uses, a new bound and new work.
func (s *Solver) Reshape(id Flow, uses []Use, bound, work float64) {
	f := &s.flows[id]
	if !f.ownsUses {
		f.uses, f.ownsUses = nil, true
	}
	f.uses = append(f.uses[:0], uses...)
	f.bound, f.left = bound, work
}

// Owner returns the owner of a flow.
func (s *Solver) Owner(id Flow) Owner { return s.flows[id].owner }

// ActivateAll sets going the flows that some entries name.
func (s *Solver) ActivateAll(flows []eventq.Entry) {
	for i := range flows {
		if len(s.flows) >= slab.Large {
			s.fetchEntries(slab.Batch(flows, i))
		}
		s.Activate(Flow(flows[i].ID))
	}
}

// Activate sets a flow going.
func (s *Solver) Activate(id Flow) {
	s.dirty = true
	s.fresh = append(s.fresh, id)
	f := &s.flows[id]
	f.state, f.role = fresh, alone
	f.rerates = 0
	l, bound := listing{id, f.listGeneration}, f.bound
	for _, use := range f.uses {
		r := use.Resource
		if r.count > 0 {
			s.share(r, f, l, use.Weight)
			continue
		}
		r.count, r.listed = 1, 1
		r.few[0] = l
		r.demand = use.Weight * bound
	}
}

// share lists a flow on a resource that has others.
func (s *Solver) share(r *Resource, f *flow, l listing, weight float64) {
	if r.listed == r.room() {
		s.makeRoom(r)
	}
	*r.listing(r.listed) = l
	r.listed++
	r.count++
	if b := r.bottleneck; b != nil {
		b.total += weight
		b.fresh += weight
		f.role = atBottleneck
		return
	}
	r.demand += weight * f.bound
	if r.isTight() {
		s.review(r)
	}
}

// Suspend stops a flow if it is active, and returns the work that it has left.
func (s *Solver) Suspend(id Flow) float64 {
	f := &s.flows[id]
	if f.state == idle {
		return f.left
	}
	if f.state == fresh {
		s.place(id, f)
	}
	s.leave(id, f)
	s.unlist(f)
	if s.observer != nil {
		s.observer.setRate(s, id, 0)
	}
	return f.left
}

// unlist takes a flow that has left its bottleneck off its resources.
func (s *Solver) unlist(f *flow) {
	f.state = idle
	f.listGeneration++
	s.dirty = true
	for _, use := range f.uses {
		r := use.Resource
		b := r.bottleneck
		r.count--
		switch {
		case b != nil && r.count == 0:
			s.closeBottleneck(b, f)
		case b != nil:
			b.total -= use.Weight
			s.unload(b, f, use.Weight)
		case r.count > 0:
			if r.isTight() {
				s.review(r)
			}
			r.demand -= use.Weight * f.bound
		}
	}
}
