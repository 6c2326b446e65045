package maxmin

import "math/bits"

// Bounds on a team. Each change costs in proportion to its size, so a larger one is better off with hubs.
const (
	largestTeam = 8
	mostKnots   = 16
	// So is a flow that outlasts many mates: each new level also leaves a stale entry in the queue.
	mostPaces = 16
)

// A team is a few flows that contend only with each other, as the messages of
// neighbours mostly do. It is gathered and solved from scratch whenever it
// changes, and its flows run loose at their levels, so no hub is built for them.
//
// Once solved, each tight resource either has a hub, or all its flows are in one team and cross no hub.
type team struct {
	size, tied int
	ids        [largestTeam]Flow
	flows      [largestTeam]*flow
	knots      [mostKnots]knot
}

// A knot is a resource that ties flows of a team together.
type knot struct {
	resource *Resource
	// room is the capacity that the flows whose level is known leave to the others, and weight the total of those others.
	room, weight float64
	count        int32
	flows        teamSet
	weights      [largestTeam]float64
}

// A teamSet has a bit for each place in a team.
type teamSet uint32

func (set teamSet) first() int { return bits.TrailingZeros32(uint32(set)) % largestTeam }

// isTight reports whether a resource without a hub cannot serve all its flows at their ceilings.
func (r *Resource) isTight() bool { return r.demand > r.Capacity*(1+tolerance) }

// review notes a resource that is tight or has just been.
func (s *Solver) review(r *Resource) {
	if !r.inReview {
		r.inReview, s.reviewed = true, append(s.reviewed, r)
	}
}

// relieve solves the team of each resource under review, or else gives it a hub.
func (s *Solver) relieve() {
	for i := 0; i < len(s.reviewed); i++ { // breaking up a team adds to the list
		r := s.reviewed[i]
		if !r.inReview {
			continue
		}
		switch {
		case r.count == 0 || r.hub != nil:
		case s.gather(r):
			s.solveTeam()
		default:
			s.openHub(r)
		}
		r.inReview = false
	}
	s.reviewed = s.reviewed[:0]
}

// gather makes the team of the flows on a resource and of all that they contend with, and reports whether it could.
func (s *Solver) gather(seed *Resource) bool {
	t := &s.team
	t.size, t.tied = 0, 0
	t.knotOf(seed)
	for j := 0; j < t.tied; j++ {
		k := &t.knots[j]
		r := k.resource
		if r.count > largestTeam {
			return false
		}
		for i := int32(0); k.count < r.count; i++ {
			l := r.listing(i)
			f := &s.flows[l.flow]
			known := int(f.place) < t.size && t.flows[f.place%largestTeam] == f
			if f.life == l.life && !known && !t.enrol(l.flow, f) {
				return false
			}
		}
	}
	return true
}

// enrol adds a flow and its tight resources, and reports whether it could.
func (t *team) enrol(id Flow, f *flow) bool {
	i := uint(t.size)
	if i >= largestTeam || f.role == atHub || f.paces >= mostPaces {
		return false
	}
	t.size++
	t.ids[i], t.flows[i], f.place = id, f, uint8(i)
	for _, use := range f.uses {
		if r := use.Resource; r.isTight() || r.inReview {
			k := t.knotOf(r)
			if k == nil {
				return false
			}
			k.count++
			k.flows |= 1 << i
			k.weights[i] = use.Weight
			k.weight += use.Weight
		}
	}
	return true
}

// knotOf finds or adds the knot of a resource. It returns nil if there are too many.
func (t *team) knotOf(r *Resource) *knot {
	if k := &t.knots[r.place%mostKnots]; int(r.place) < t.tied && k.resource == r {
		return k
	}
	if uint(t.tied) >= mostKnots {
		return nil
	}
	k := &t.knots[t.tied]
	k.resource, k.room, k.weight, k.count, k.flows, r.place = r, r.Capacity, 0, 0, 0, uint8(t.tied)
	t.tied++
	return k
}

// solveTeam raises the level of the gathered team, and stops each flow at its ceiling or when one of its knots is full.
func (s *Solver) solveTeam() {
	t := &s.team
	knots := t.knots[:t.tied]
	for rising, reached := teamSet(1)<<t.size-1, 0.0; ; {
		level, stopped, at := infinity, teamSet(0), (*Resource)(nil)
		for j := range knots {
			k := &knots[j]
			if k.resource.inReview = false; k.flows&rising != 0 {
				if full := k.room / k.weight; full < level {
					level, stopped, at = full, k.flows&rising, k.resource
				}
			}
		}
		for set := rising; set != 0; set &= set - 1 {
			if ceiling := t.flows[set.first()].ceiling; ceiling <= level {
				level, stopped, at = ceiling, set&-set, nil
			}
		}
		reached = later(level, reached) // which rounding could undo
		for set := stopped; set != 0; set &= set - 1 {
			s.pace(t.ids[set.first()], t.flows[set.first()], reached, at)
		}
		if rising &^= stopped; rising == 0 {
			return
		}
		for j := range knots {
			knots[j].stop(stopped, rising, reached)
		}
	}
}

func (k *knot) stop(stopped, rising teamSet, level float64) {
	for set := k.flows & stopped; set != 0; set &= set - 1 {
		k.room -= k.weights[set.first()] * level
	}
	k.weight = 0
	for set := k.flows & rising; set != 0; set &= set - 1 {
		k.weight += k.weights[set.first()]
	}
}

// pace lets a flow of a team run at a level, to which a resource or, if that is nil, its ceiling holds it.
func (s *Solver) pace(id Flow, f *flow, level float64, at *Resource) {
	if f.role = inTeam; s.team.size == 1 {
		f.role = unhindered
	}
	if f.state == placed {
		if level == f.level {
			if s.observer != nil {
				s.observer.heldElsewhere(s, id, at)
			}
			return
		}
		f.paces++
		s.stop(id, f)
	}
	if f.state = placed; s.observer != nil {
		s.observer.flows[id].heldAt = at
	}
	s.runLoose(id, f, level)
}

// dismiss makes a flow of a team fresh, for a hub to have it. Its tight resources then get hubs too, which dismiss the others.
func (s *Solver) dismiss(id Flow, f *flow) {
	s.refresh(id, f)
	s.reviewTight(f)
}

// refresh takes a loose flow back to be placed again.
func (s *Solver) refresh(id Flow, f *flow) {
	if f.state == placed {
		f.paces++
		s.stop(id, f)
		f.state, s.fresh = fresh, append(s.fresh, id)
	}
}

func (s *Solver) reviewTight(f *flow) {
	for _, use := range f.uses {
		if r := use.Resource; r.hub == nil && r.isTight() {
			s.review(r)
		}
	}
}
