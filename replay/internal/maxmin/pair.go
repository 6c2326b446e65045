package maxmin

// Most teams are two flows that run at one level. Such a pair is seen as the
// second is activated, and when one ends the other goes back to its ceiling, so it is never gathered.

// A pairing is what the tight resources of a new flow say of its chances to be one of a pair.
type pairing struct {
	// mate is the one other flow on all of them. It is 0 while none is tight, and crowd if there are more.
	mate Flow
	// level is the lowest at which the two fill one of them, and at is that one.
	level float64
	at    *Resource
}

const crowd Flow = -1

// consider adds a tight resource on which the flow has just been listed, and where the others demand so much.
func (s *Solver) consider(p pairing, use Use, others float64) pairing {
	r := use.Resource
	mate := r.few[0].flow
	if r.listed != 2 || r.count != 2 || p.mate != 0 && p.mate != mate {
		return pairing{mate: crowd}
	}
	if level := r.Capacity / (use.Weight + others/s.flows[mate].ceiling); level < p.level {
		return pairing{mate, level, r}
	}
	return p
}

// pair reports whether a fresh flow could be made one of a pair.
func (s *Solver) pair(id Flow, f *flow, p pairing) bool {
	if p.mate == crowd || f.role != unhindered {
		return false
	}
	mate := &s.flows[p.mate]
	if mate.role != unhindered || mate.paces >= mostPaces || p.level > f.ceiling || p.level > mate.ceiling {
		return false
	}
	s.refresh(p.mate, mate)
	f.role, f.mate, f.level = paired, p.mate, p.level
	mate.role, mate.mate, mate.level = paired, id, p.level
	if s.observer != nil {
		s.observer.flows[id].heldAt, s.observer.flows[p.mate].heldAt = p.at, p.at
	}
	return true
}

// unpair frees a flow whose mate has left. One that ends before limit is left as it is.
func (s *Solver) unpair(id Flow, limit float64) {
	f := &s.flows[id]
	if f.role = unhindered; f.state == fresh || f.left >= limit {
		s.refresh(id, f)
		f.level = f.ceiling
	}
}
