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

// A Use is the weight of a flow on a resource. It is positive in each lane that the resource has.
type Use struct {
	Weight   Lanes
	Resource *Resource
}

// A flow is the state of a [Flow]. It leaves lists and queues by lazy deletion, without a search: each entry
// has the flow's generation at the time, and the flow makes all its entries stale by starting the next.
type flow struct {
	// Its generations in the lists of its resources, and in the queue of the unconstrained.
	listGeneration, queueGeneration uint32
	// bottleneck holds the flow back. With none a placed flow is unconstrained,
	// and runs at rate, which is its bound unless it is in a component.
	bottleneck *bottleneck
	rate       float64
	bound      float64
	// left measures the work to do. For a placed flow it is the reading of its
	// bottleneck's clock, or if unconstrained the date, at which it ends.
	left float64
	uses []Use
	// class is nil for a flow with a copy of its own, which is never bundled.
	class *Class
	// A free flow links to the next through owner.
	owner Owner
	state state
	role  role
	// carries says that it is the carrier of its class's bundle.
	carries bool
	// crowded says that it found a resource tight when it was activated.
	crowded bool
	// ownsUses says that no other flow has these uses, so that the next one can take their memory.
	ownsUses bool
	// index is where it last was in a component.
	index uint8
	// rateChanges counts the times that a component has changed its rate.
	rateChanges uint8
}

type state uint8

const (
	idle   state = iota // not yet active, suspended or ended
	fresh               // active since the last Solve, and in no bottleneck's load yet
	placed              // a held flow or unconstrained
)

// A role says what an active flow has to do with components and bottlenecks.
type role uint8

const (
	alone        role = iota // it contends with no other flow
	inComponent              // it got its rate from progressive filling
	atBottleneck             // it crosses a bottleneck, or has done so
)

// Add makes a flow that is not yet active. It keeps the class, which must not change.
func (s *Solver) Add(owner Owner, c *Class, work float64) Flow {
	id, f := s.newFlow(owner)
	f.class = c
	f.uses = c.Uses
	f.ownsUses = false
	f.bound = c.Bound
	f.left = work
	return id
}

// AddCopy is like Add, but keeps nothing of the class.
func (s *Solver) AddCopy(owner Owner, c *Class, work float64) Flow {
	id, _ := s.newFlow(owner)
	s.Reshape(id, c, work)
	return id
}

func (s *Solver) newFlow(owner Owner) (Flow, *flow) {
	id := s.freeFlow
	if id == 0 {
		id = Flow(len(s.flows))
		s.flows = slab.Grow(s.flows)
		s.flowPlaces = slab.Grow(s.flowPlaces)
		s.holders = slab.Grow(s.holders)
	}
	f := &s.flows[id]
	s.freeFlow = Flow(f.owner)
	f.owner = owner
	if len(s.flows) >= slab.Large {
		slab.Prefetch(&s.flows[s.freeFlow])
	}
	if s.observer != nil {
		s.observer.added(id)
	}
	return id, f
}

// free takes back an idle flow.
func (s *Solver) free(id Flow) {
	f := &s.flows[id]
	f.class = nil
	f.carries = false
	f.owner = Owner(s.freeFlow)
	s.freeFlow = id
}

// Reshape gives a flow that is not active a copy of a new class, and new work.
func (s *Solver) Reshape(id Flow, c *Class, work float64) {
	f := &s.flows[id]
	f.class = nil
	f.reshape(c.Uses, c.Bound, work)
}

func (f *flow) reshape(uses []Use, bound, work float64) {
	if !f.ownsUses {
		f.uses = nil
		f.ownsUses = true
	}
	f.uses = append(f.uses[:0], uses...)
	f.bound = bound
	f.left = work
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
	f := &s.flows[id]
	if c := f.class; c != nil {
		if c.unbundled >= mostUnbundled || c.bundle != nil {
			s.addToBundle(id, c)
			return
		}
		c.unbundled++
	}
	s.activate(id, f)
}

func (s *Solver) activate(id Flow, f *flow) {
	s.dirty = true
	s.fresh = append(s.fresh, id)
	f.state = fresh
	f.role = alone
	f.rateChanges = 0
	f.crowded = false
	f.bottleneck = nil
	l := listing{id, f.listGeneration}
	bound := f.bound
	for _, use := range f.uses {
		r := use.Resource
		if r.count > 0 {
			s.joinOthers(r, f, l, use.Weight)
			continue
		}
		// A lone flow cannot make a resource tight, since its bound fits every resource on its way.
		r.count = 1
		r.listed = 1
		r.few[0] = l
		r.demand = use.Weight.Times(bound)
	}
}

// joinOthers lists a flow on a resource that has others.
func (s *Solver) joinOthers(r *Resource, f *flow, l listing, weight Lanes) {
	r.count++
	r.demand = r.demand.Plus(weight.Times(f.bound))
	if b := r.bottleneck; b != nil {
		// Stale entries are dropped once they outnumber the others.
		if len(b.flows) > 2*int(r.count)+8 {
			s.tidyBottleneck(b)
		}
		s.enlist(b, l, weight)
		b.fresh = b.fresh.Plus(weight)
		f.role = atBottleneck
		return
	}
	s.list(r, l)
	if r.isTight() {
		f.crowded = true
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
	s.unlist(id, f)
	if s.observer != nil {
		s.observer.setRate(s, id, 0)
	}
	return f.left
}

// Remove takes back a flow that is in no bundle, and returns the work that it had left.
func (s *Solver) Remove(id Flow) float64 {
	left := s.Suspend(id)
	s.free(id)
	return left
}

// unlist takes a flow that has left its bottleneck, but still names it, off its resources.
func (s *Solver) unlist(id Flow, f *flow) {
	f.state = idle
	f.listGeneration++
	if f.class != nil && !f.carries {
		f.class.unbundled--
	}
	s.dirty = true
	if f.role == atBottleneck {
		s.holders[id].generation = f.listGeneration
		s.unlistContended(f)
		return
	}
	// Away from bottlenecks a flow has reserved its bound. Those it contended with may now go faster.
	bound := f.bound
	for _, use := range f.uses {
		r := use.Resource
		if r.isTight() {
			s.review(r)
		}
		r.count--
		r.demand = r.demand.minus(use.Weight.Times(bound))
	}
}

// unlistContended is unlist for a flow that has to do with bottlenecks. It closes those that are no longer needed.
func (s *Solver) unlistContended(f *flow) {
	s.changeShare(f, f.share(), share{})
	for _, use := range f.uses {
		r := use.Resource
		r.count--
		b := r.bottleneck
		if b == nil {
			continue
		}
		b.total = b.total.minus(use.Weight)
		if int(r.count) == len(b.held) {
			// No cross flow is left. Starting again from 0 keeps rounding from building up.
			b.crossLoad = Lanes{}
			b.highest = 0
		}
		if r.count == 0 || len(b.held) == 0 && r.demand.Most() < r.Capacity*closing {
			s.closeBottleneck(b)
		}
	}
}

// currentRate returns the rate of a placed flow.
func (f *flow) currentRate() float64 {
	if f.bottleneck != nil {
		return f.bottleneck.rate
	}
	return f.rate
}

// runUnconstrained fixes the rate of a flow, and with it the date of its end.
func (s *Solver) runUnconstrained(id Flow, f *flow, rate float64) {
	f.bottleneck = nil
	f.rate = rate
	if s.observer != nil {
		s.observer.joined(s, id, f)
	}
	f.left = s.now + f.left/rate
	s.unconstrained.Push(f.left, eventq.ID(id), f.queueGeneration)
}

// stop undoes runUnconstrained.
func (s *Solver) stop(id Flow, f *flow) {
	f.queueGeneration++
	f.left = f.unconstrainedWork(s.now)
	if s.observer != nil && f.rate < f.bound {
		s.observer.left(s, id, s.observer.flows[id].heldAt, f.left)
	}
}

// unconstrainedWork returns the work that an unconstrained flow has left.
func (f *flow) unconstrainedWork(now float64) float64 { return later(f.left-now, 0) * f.rate }
