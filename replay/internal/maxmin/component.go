package maxmin

import "math/bits"

const (
	// A component is solved anew at each change, at a cost that grows with its size. Beyond these sizes, bottlenecks are cheaper.
	largestComponent = 8
	mostConstraints  = 16
	// Each new rate of a flow leaves a stale entry in the queue of ends. A long flow among many short ones
	// would leave thousands, so after this many it goes to a bottleneck, where a new rate leaves none.
	mostRateChanges = 16
)

// A component is a few flows that contend only with each other, as the messages of
// neighbours mostly do. It is gathered and solved from scratch whenever it
// changes, and its flows run unconstrained at their rates, so no bottleneck is built for them.
//
// Once solved, each tight resource either has a bottleneck, or all its flows are in one component and cross no bottleneck.
type component struct {
	// size counts the flows, and constrained the constraints.
	size, constrained int
	ids               [largestComponent]Flow
	flows             [largestComponent]*flow
	constraints       [mostConstraints]constraint
}

// A constraint is a resource that ties flows of a component together.
type constraint struct {
	resource *Resource
	// load is that of the flows whose rate is known, and weight the total of the others.
	load, weight Lanes
	// count and flows are the flows that use it, and weights has the weight of each by its index.
	count   int32
	flows   flowSet
	weights [largestComponent]Lanes
}

// A flowSet has a bit for each index in a component.
type flowSet uint32

func (set flowSet) first() int { return bits.TrailingZeros32(uint32(set)) % largestComponent }

// isTight reports whether a resource cannot serve what its flows have reserved.
func (r *Resource) isTight() bool { return r.demand.exceeds(r.Capacity * (1 + tolerance)) }

// review notes a resource that is tight or has just been.
func (s *Solver) review(r *Resource) {
	if !r.inReview {
		r.inReview = true
		s.reviewed = append(s.reviewed, r)
	}
}

// solveReviewed solves the component of each resource under review. If there is none, the resource gets
// a bottleneck: at once if it held flows back, and else if it is still tight when the fresh flows have their rates.
func (s *Solver) solveReviewed() {
	for i := 0; i < len(s.reviewed); i++ { // breaking up a component adds to the list
		r := s.reviewed[i]
		if !r.inReview {
			continue
		}
		switch {
		case r.count == 0 || r.bottleneck != nil:
			r.constrains = false
		case s.gather(r):
			s.solveComponent()
		case r.constrains:
			s.openBottleneck(r)
		default:
			s.overbooked = append(s.overbooked, r)
		}
		r.inReview = false
	}
	s.reviewed = s.reviewed[:0]
}

// gather makes the component of the flows on a resource and of all that they contend with, and reports whether it could.
func (s *Solver) gather(seed *Resource) bool {
	t := &s.component
	t.size = 0
	t.constrained = 0
	t.constraintOf(seed)
	// A breadth-first search: a resource brings in its flows, and a flow its tight resources, which join the end of the list.
	for j := 0; j < t.constrained; j++ {
		k := &t.constraints[j]
		r := k.resource
		if r.count > largestComponent || r.bottleneck != nil {
			return false
		}
		for i := int32(0); k.count < r.count; i++ {
			l := r.listing(i)
			f := &s.flows[l.flow]
			// An index from an earlier component is never cleared, so it counts only if it leads back to the flow.
			known := int(f.index) < t.size && t.flows[f.index%largestComponent] == f
			if f.listGeneration == l.generation && !known && !t.addFlow(l.flow, f) {
				return false
			}
		}
	}
	return true
}

// addFlow adds a flow and its tight resources, and reports whether it could.
func (t *component) addFlow(id Flow, f *flow) bool {
	i := uint(t.size)
	if i >= largestComponent || f.role == atBottleneck || f.rateChanges >= mostRateChanges {
		return false
	}
	t.size++
	t.ids[i] = id
	t.flows[i] = f
	f.index = uint8(i)
	for _, use := range f.uses {
		if r := use.Resource; r.isTight() || r.inReview {
			k := t.constraintOf(r)
			if k == nil {
				return false
			}
			k.count++
			k.flows |= 1 << i
			k.weights[i] = use.Weight
			k.weight = k.weight.Plus(use.Weight)
		}
	}
	return true
}

// constraintOf finds or adds the constraint of a resource. It returns nil if there are too many.
func (t *component) constraintOf(r *Resource) *constraint {
	if k := &t.constraints[r.index%mostConstraints]; int(r.index) < t.constrained && k.resource == r {
		return k
	}
	if uint(t.constrained) >= mostConstraints {
		return nil
	}
	k := &t.constraints[t.constrained]
	k.resource = r
	k.count = 0
	k.flows = 0
	k.load = Lanes{}
	k.weight = Lanes{}
	r.index = uint8(t.constrained)
	t.constrained++
	return k
}

// A ceiling is a rate that some flows cannot pass, because of a constraint or, if that is nil, of their bound.
type ceiling struct {
	rate  float64
	flows flowSet
	at    *constraint
}

// solveComponent is progressive filling: it raises the rates of the gathered flows
// together, and freezes each at its bound or when one of its constraints is full.
func (s *Solver) solveComponent() {
	t := &s.component
	constraints := t.constraints[:t.constrained]
	for j := range constraints {
		r := constraints[j].resource
		r.inReview = false
		r.constrains = r.isTight()
	}
	rising := flowSet(1)<<t.size - 1
	reached := 0.0
	for {
		// Find the lowest ceiling of the flows that still rise: a constraint that fills, or a bound.
		next := ceiling{rate: infinity}
		for j := range constraints {
			k := &constraints[j]
			if k.flows&rising != 0 {
				if full := k.weight.fillingRate(k.resource.Capacity, k.load); full < next.rate {
					next = ceiling{full, k.flows & rising, k}
				}
			}
		}
		for set := rising; set != 0; set &= set - 1 { // each turn clears the lowest bit
			if bound := t.flows[set.first()].bound; bound <= next.rate {
				next = ceiling{bound, set & -set, nil}
			}
		}

		// Freeze the flows under it. Rounding must not put it below an earlier ceiling.
		reached = later(next.rate, reached)
		at := NoResource
		if k := next.at; k != nil {
			at = k.resource.fullerLane(k.load.Plus(k.weight.Times(reached)))
		}
		for set := next.flows; set != 0; set &= set - 1 {
			s.setComponentRate(t.ids[set.first()], t.flows[set.first()], reached, at)
		}
		rising &^= next.flows
		if rising == 0 {
			return
		}
		for j := range constraints {
			constraints[j].freeze(next.flows, rising, reached)
		}
	}
}

// freeze turns the weight of some flows into load at their rate. The weight of those
// that still rise is summed anew, since a difference could leave a rounding error in place of 0.
func (k *constraint) freeze(frozen, rising flowSet, rate float64) {
	for set := k.flows & frozen; set != 0; set &= set - 1 {
		k.load = k.load.Plus(k.weights[set.first()].Times(rate))
	}
	k.weight = Lanes{}
	for set := k.flows & rising; set != 0; set &= set - 1 {
		k.weight = k.weight.Plus(k.weights[set.first()])
	}
}

// setComponentRate lets a flow of a component run at a rate, to which a lane or, if there is none, its bound holds it.
func (s *Solver) setComponentRate(id Flow, f *flow, rate float64, at ResourceID) {
	f.role = inComponent
	if s.component.size == 1 && at == NoResource {
		f.role = alone
	}
	if f.state == placed {
		if rate == f.rate { // its end stands
			if s.observer != nil {
				s.observer.heldElsewhere(s, id, at)
			}
			return
		}
		f.rateChanges++
		s.stop(id, f)
	}
	f.state = placed
	if s.observer != nil {
		s.observer.flows[id].heldAt = at
	}
	s.runUnconstrained(id, f, rate)
}

// evict makes a flow of a component fresh, for a bottleneck to have it.
// Its tight resources then get bottlenecks too, which evict the others.
func (s *Solver) evict(id Flow, f *flow) {
	if f.state == placed {
		s.stop(id, f)
		f.state = fresh
		s.fresh = append(s.fresh, id)
	}
	s.reviewTight(f)
}

func (s *Solver) reviewTight(f *flow) {
	for _, use := range f.uses {
		if r := use.Resource; r.bottleneck == nil && r.isTight() {
			s.review(r)
		}
	}
}
