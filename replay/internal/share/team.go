package share

// A team is all the flows on one resource, if they start together with the same
// work and cross no hub, as the equal messages of one rank often do. They split
// it evenly and end together, so they run as loose flows with a lowered ceiling,
// and no hub is built for them. That holds until a hub touches one of them.

// largestTeam bounds the effort that is lost when a team breaks up.
const largestTeam = 16

// A teammate is what a flow needs to leave its team.
type teammate struct {
	ceiling  float64
	resource *Resource
}

// relieve gives a team or a hub to each resource that has got more demand than capacity.
func (s *Solver) relieve() {
	for i := 0; i < len(s.tight); i++ { // breaking up a team adds to the list
		if r := s.tight[i]; r.hub == nil && r.count > 0 && r.isTight() && !s.formTeam(r) {
			s.openHub(r)
		}
	}
	s.tight = s.tight[:0]
}

func (r *Resource) isTight() bool { return r.demand > r.Capacity*(1+tolerance) }

// formTeam reports whether the flows on a resource could be made a team.
func (s *Solver) formTeam(r *Resource) bool {
	// With no listing of a flow that has left, the lists are the team.
	if r.count > largestTeam || int(r.count) != 1+len(r.others) {
		return false
	}
	first := &s.flows[r.first.flow]
	if first.role != newcomer {
		return false
	}
	weight, lowest := first.weightOn(r), first.ceiling
	for _, l := range r.others {
		f := &s.flows[l.flow]
		if f.role != newcomer || f.left != first.left {
			return false
		}
		if weight += f.weightOn(r); f.ceiling < lowest {
			lowest = f.ceiling
		}
	}
	level := r.Capacity / weight
	if level > lowest {
		return false
	}
	if len(s.teammates) < len(s.flows) {
		s.teammates = append(s.teammates, make([]teammate, cap(s.flows)-len(s.teammates))...)
	}
	s.enrol(r.first.flow, r, level)
	for _, l := range r.others {
		s.enrol(l.flow, r, level)
	}
	r.demand = r.Capacity
	return true
}

func (s *Solver) enrol(id Flow, r *Resource, level float64) {
	f := &s.flows[id]
	s.teammates[id] = teammate{f.ceiling, r}
	for _, use := range f.uses {
		use.Resource.demand += use.Weight * (level - f.ceiling)
	}
	f.ceiling, f.role = level, inTeam
}

// dismiss takes a flow out of its team, and makes it fresh. The next relieve
// gives the team's resource a hub, and so dismisses the others.
func (s *Solver) dismiss(id Flow, f *flow) {
	if f.state == placed {
		s.leave(id, f)
		f.state, s.fresh = fresh, append(s.fresh, id)
	}
	was := s.teammates[id]
	was.resource.demand = infinity
	for _, use := range f.uses {
		r := use.Resource
		if r.demand += use.Weight * (was.ceiling - f.ceiling); r.isTight() {
			s.tight = append(s.tight, r)
		}
	}
	f.ceiling, f.role = was.ceiling, settled
}
