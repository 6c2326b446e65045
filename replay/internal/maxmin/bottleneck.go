package maxmin

import "github.com/retrace-mpi/retrace/replay/internal/eventq"

// A bottleneck is the state of a resource that may fill. The flows on it are either
// held, which is to say bottlenecked there, or cross flows, which something else holds back.
// Once settled, one that holds flows is exactly full, and no cross flow is faster than they.
type bottleneck struct {
	sums
	capacity float64
	// rate is that of the count held flows.
	rate          float64
	count         int32
	queued, moved bool

	next *bottleneck // in the queue
	out  []edge
	in   []backEdge
	id   eventq.ID
	// held is ordered by the reading of the clock at which each flow ends.
	held eventq.Queue
	// clock is the work that a flow held from the start had done by the date since.
	clock, since float64
	// lowest is at most the bound of each held flow.
	lowest   float64
	resource *Resource
}

type sums struct {
	// crossLoad is the load of all cross flows, and highest at least the rate of each.
	crossLoad, highest float64
	// The same for the unconstrained cross flows alone, and their number.
	unconstrainedLoad, unconstrainedHighest float64
	unconstrained                           int32
	// weight is that of the held flows, total that of all and fresh that of the fresh ones. The last two only guide guesses.
	weight, total, fresh float64
}

// An edge sums up the flows that one bottleneck holds and that cross another.
type edge struct {
	weight float64
	to     *bottleneck
	back   int32 // its place in the in list of to
	flows  int32
}

type backEdge struct {
	from *bottleneck
	edge int32 // its place in the out list of from
}

func (b *bottleneck) clockAt(now float64) float64 { return b.clock + b.rate*(now-b.since) }

// firstEnd returns when the first of a bottleneck's held flows ends, which it leaves First in their queue.
func (s *Solver) firstEnd(b *bottleneck) float64 {
	for {
		if s.holds(b.held.First()) {
			return b.since + (b.held.Next()-b.clock)/b.rate
		}
		b.held.Pop()
	}
}

// heldBy appends the flows that a bottleneck holds.
func (s *Solver) heldBy(flows []Flow, b *bottleneck) []Flow {
	for e := range b.held.All {
		if s.holds(e) {
			flows = append(flows, Flow(e.ID))
		}
	}
	return flows
}

// openBottleneck gives a resource a bottleneck, with the flows that are on it as cross flows.
func (s *Solver) openBottleneck(r *Resource) {
	var b *bottleneck
	if n := len(s.freeBottlenecks); n > 0 {
		b, s.freeBottlenecks = s.freeBottlenecks[n-1], s.freeBottlenecks[:n-1]
	} else {
		b = &bottleneck{id: eventq.ID(len(s.bottlenecks))}
		s.bottlenecks = append(s.bottlenecks, b)
	}
	r.bottleneck, b.resource = b, r
	b.capacity = r.Capacity
	s.leaving = s.FlowsOn(s.leaving[:0], r)
	for _, id := range s.leaving {
		f := &s.flows[id]
		if f.role == inComponent {
			s.dismiss(id, f)
		}
		f.role = atBottleneck
		weight := f.weightOn(r)
		b.total += weight
		if f.state == fresh {
			b.fresh += weight
		} else {
			s.load(b, f, weight)
		}
	}
}

// closeBottleneck frees a bottleneck as its last flow leaves.
func (s *Solver) closeBottleneck(b *bottleneck, last *flow) {
	if len(b.in) > 0 {
		last.bottleneck.removeEdge(b.in[0].edge)
	}
	b.resource.bottleneck = nil
	b.sums = sums{}
	s.freeBottlenecks = append(s.freeBottlenecks, b)
}

// place puts a fresh flow where it most likely belongs: in the bottleneck that
// promises the lowest rate, if that is below its bound. Settling mends a wrong guess.
func (s *Solver) place(id Flow, f *flow) {
	f.state = placed
	if f.role != atBottleneck {
		s.runUnconstrained(id, f, f.bound)
		return
	}
	var best *bottleneck
	rate := f.bound
	for _, use := range f.uses {
		b := use.Resource.bottleneck
		if b == nil {
			continue
		}
		// Neither is above the rate that the bottleneck would fill at.
		guess := later(b.capacity/later(b.total, use.Weight), (b.capacity-b.crossLoad)/later(b.weight+b.fresh, use.Weight))
		b.fresh -= use.Weight
		if b.count > 0 {
			guess *= 1 - tolerance // of equal bottlenecks, few should hold flows
		}
		if guess < rate {
			best, rate = b, guess
		}
	}
	if best != nil && best.count == 0 {
		best.rate = rate
	}
	s.join(id, f, best)
	s.loadAll(f)
}

// join gives a flow to a bottleneck, whose rate is set, or else leaves it unconstrained.
func (s *Solver) join(id Flow, f *flow, b *bottleneck) {
	if b == nil {
		s.runUnconstrained(id, f, f.bound)
		return
	}
	f.bottleneck = b
	if s.observer != nil {
		s.observer.joined(s, id, f)
	}
	b.count++
	if b.count == 1 {
		b.clock, b.since = 0, s.now
		b.lowest = f.bound
		b.held.Clear()
	} else {
		f.left += b.clockAt(s.now)
		if f.bound < b.lowest {
			b.lowest = f.bound
		}
		if b.held.Len() > 2*int(b.count)+8 {
			s.tidyHeld(b)
		}
	}
	b.held.Push(f.left, eventq.ID(id), f.queueGeneration)
	s.markMoved(b)
}

func (s *Solver) runUnconstrained(id Flow, f *flow, rate float64) {
	f.bottleneck, f.rate = nil, rate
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

func (s *Solver) tidyHeld(b *bottleneck) {
	s.scratch = s.heldBy(s.scratch[:0], b)
	b.held.Clear()
	for _, id := range s.scratch {
		b.held.Push(s.flows[id].left, eventq.ID(id), s.flows[id].queueGeneration)
	}
}

// leave undoes join, but for the flow's bottleneck field, which unloading needs.
func (s *Solver) leave(id Flow, f *flow) {
	b := f.bottleneck
	if b == nil {
		s.stop(id, f)
		return
	}
	f.queueGeneration++
	b.count--
	f.left = later(f.left-b.clockAt(s.now), 0)
	s.markMoved(b)
	if s.observer != nil {
		s.observer.left(s, id, b.resource, f.left)
	}
}

// move hands a placed flow to another bottleneck, or lets it unconstrained.
func (s *Solver) move(id Flow, to *bottleneck) {
	f := &s.flows[id]
	s.leave(id, f)
	for _, use := range f.uses {
		if b := use.Resource.bottleneck; b != nil {
			s.unload(b, f, use.Weight)
		}
	}
	s.join(id, f, to)
	s.loadAll(f)
}

// touch queues a bottleneck whose load has changed, if it was full or is now overfull.
func (s *Solver) touch(b *bottleneck) {
	switch {
	case b.queued:
	case b.count > 0:
		s.unsettled.push(b)
	case b.crossLoad > b.capacity*s.margin:
		s.overfull.push(b)
	}
}

func (s *Solver) markMoved(b *bottleneck) {
	if !b.moved {
		b.moved = true
		s.moved = append(s.moved, b)
	}
}
