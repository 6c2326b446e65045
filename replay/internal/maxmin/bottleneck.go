package maxmin

import (
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A bottleneck is the state of a resource that is full, or nearly so. The flows on it are either
// held, which is to say bottlenecked there, or cross flows, which something else holds back.
// Once settled, one that holds flows is exactly full, and no cross flow is faster than they.
//
// Held flows all run at one rate, so one virtual clock counts the work that each does. A flow with 30 to
// do that joins when the clock reads 100 ends when it reads 130, whatever the rates in between. So a
// new rate changes neither those readings nor their order, only the date at which the clock reaches the first.
type bottleneck struct {
	// The fields are in the order of their use, so that a new rate touches few cache lines.

	// crossLoad is the load of all cross flows, and highest at least the rate of each.
	crossLoad Lanes
	highest   float64
	// threshold is the cross load above which it must be queued. That is its capacity while it holds no flow,
	// -Inf while it does, since any change then matters, and +Inf once it is queued.
	threshold float64
	// rate is that of the held flows.
	rate float64
	// held has, for each held flow, the reading of the clock at which it ends.
	held eventq.Schedule
	id   eventq.ID
	// moved says that it is in Solver.moved, and queued in Solver.unsettled.
	moved, queued bool

	// weight is the total of the held flows here, and lowest at most the bound of each.
	weight           Lanes
	capacity, lowest float64
	// reserved is the most that a held flow counts for in the demand of its resources. It is not below rate once Solve ends.
	reserved float64
	// clock is the work that a flow held from the start had done by the date since.
	clock, since float64
	// out[:summed] has one edge to each bottleneck that held flows cross. The rest are changes since.
	summed int
	out    []edge
	// slot is scratch space for sumEdges.
	slot int32
	// full is the lane that holds its flows back, for the observer.
	full ResourceID
	// total is the weight of all flows, and fresh that of the fresh ones. They only guide guesses.
	total, fresh Lanes
	// flows takes the place of the resource's own list.
	flows    []weighted
	resource *Resource
}

// A holder says which bottleneck holds a flow, as one more than its id, or 0, and its
// generation in the lists of bottlenecks. Reading that in the flow itself would cost a cache
// miss for each flow that waterFill looks at.
type holder struct {
	generation uint32
	bottleneck eventq.ID
}

// weighted is a flow in the list of a bottleneck, with its weight there.
type weighted struct {
	listing
	weight Lanes
}

func (b *bottleneck) clockAt(now float64) float64 { return b.clock + b.rate*(now-b.since) }

// firstEnd returns when the first of the held flows ends.
func (b *bottleneck) firstEnd() float64 { return b.since + (b.held[0].Date()-b.clock)/b.rate }

// openBottleneck gives a resource a bottleneck, with the flows that are on it as cross flows.
func (s *Solver) openBottleneck(r *Resource) {
	if len(s.freeBottlenecks) == 0 {
		b := &bottleneck{id: eventq.ID(len(s.bottlenecks))}
		s.bottlenecks = append(s.bottlenecks, b)
		s.freeBottlenecks = append(s.freeBottlenecks, b)
		s.bottleneckPlaces = append(s.bottleneckPlaces, 0)
	}
	last := len(s.freeBottlenecks) - 1
	b := s.freeBottlenecks[last]
	s.freeBottlenecks = s.freeBottlenecks[:last]

	// The flows are read first, while the resource's own list still serves.
	s.scratch = s.FlowsOn(s.scratch[:0], r)
	r.bottleneck = b
	b.resource = r
	r.constrains = false
	b.capacity = r.Capacity
	b.crossLoad = Lanes{}
	b.highest = 0
	b.total = Lanes{}
	b.fresh = Lanes{}
	b.full = r.id
	for _, id := range s.scratch {
		f := &s.flows[id]
		if f.role == inComponent {
			s.evict(id, f)
		}
		f.role = atBottleneck
		weight := f.weightOn(r)
		s.enlist(b, listing{id, f.listGeneration}, weight)
		if f.state == fresh { // it has no rate to count yet
			b.fresh = b.fresh.Plus(weight)
			continue
		}
		b.crossLoad = b.crossLoad.Plus(weight.Times(f.currentRate()))
		b.highest = later(b.highest, f.currentRate())
		if from := f.bottleneck; from != nil {
			from.addEdge(edge{weight, b, 1})
		}
	}
	s.setThreshold(b)
	s.checkLoad(b)
}

// closeBottleneck frees a bottleneck that holds no flow.
func (s *Solver) closeBottleneck(b *bottleneck) {
	r := b.resource
	r.bottleneck = nil
	r.listed = 0
	// The resource gets its list back, and the bottlenecks of these flows stop reporting to it.
	for _, w := range b.flows {
		if s.hasLeft(w) {
			continue
		}
		s.list(r, w.listing)
		if from := s.flows[w.flow].bottleneck; from != nil {
			from.addEdge(edge{w.weight.Times(-1), b, -1})
		}
	}
	b.crossLoad = Lanes{}
	b.flows = s.spareFlows.Take(b.flows)
	b.held = s.spareHeld.Take(b.held)
	s.freeBottlenecks = append(s.freeBottlenecks, b)
}

// enlist adds a flow to the list of a bottleneck.
func (s *Solver) enlist(b *bottleneck, l listing, weight Lanes) {
	b.flows = slab.Grow(s.spareFlows.Lend(b.flows))
	b.flows[len(b.flows)-1] = weighted{l, weight}
	b.total = b.total.Plus(weight)
	s.holders[l.flow].generation = l.generation
}

func (s *Solver) hasLeft(w weighted) bool { return s.holders[w.flow].generation != w.generation }

func (s *Solver) tidyBottleneck(b *bottleneck) {
	b.flows = slices.DeleteFunc(b.flows, func(w weighted) bool { return s.hasLeft(w) })
}

// join gives a flow to a bottleneck, whose rate is set, or else leaves it unconstrained.
func (s *Solver) join(id Flow, f *flow, b *bottleneck) {
	if b == nil {
		s.runUnconstrained(id, f, f.bound)
		return
	}
	f.bottleneck = b
	s.holders[id] = holder{f.listGeneration, b.id + 1}
	if s.observer != nil {
		s.observer.joined(s, id, f)
	}
	if len(b.held) == 0 {
		// The clock starts again with its first flow, which keeps its readings small and precise.
		b.clock = 0
		b.since = s.now
		b.weight = Lanes{}
		b.lowest = f.bound
		b.reserved = b.rate * headroom
	}
	b.lowest = earlier(b.lowest, f.bound)
	// From here on, left is the reading at which the flow ends.
	f.left += b.clockAt(s.now)
	b.held = s.spareHeld.Lend(b.held)
	b.held.Set(s.flowPlaces, eventq.ID(id), f.left)
	s.setThreshold(b)
	s.markMoved(b)
}

// leave undoes join, but for the flow's bottleneck field.
func (s *Solver) leave(id Flow, f *flow) {
	b := f.bottleneck
	if b == nil {
		s.stop(id, f)
		return
	}
	s.holders[id].bottleneck = 0
	b.held.Cancel(s.flowPlaces, eventq.ID(id))
	if len(b.held) == 0 {
		b.out = b.out[:0]
		b.summed = 0
		b.weight = Lanes{}
		s.setThreshold(b)
	}
	// The reading turns back into work.
	f.left = later(f.left-b.clockAt(s.now), 0)
	s.markMoved(b)
	if s.observer != nil {
		s.observer.left(s, id, b.full, f.left)
	}
}

// move hands a placed flow to another bottleneck, or else leaves it unconstrained.
func (s *Solver) move(id Flow, to *bottleneck) {
	f := &s.flows[id]
	before := f.share()
	s.leave(id, f)
	s.join(id, f, to)
	s.changeShare(f, before, f.share())
}

func (s *Solver) markMoved(b *bottleneck) {
	if !b.moved {
		b.moved = true
		s.moved = append(s.moved, b)
	}
}
