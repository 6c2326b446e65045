package maxmin

// loadAll adds a flow to the sums of the hubs that it crosses.
func (s *Solver) loadAll(f *flow) {
	for _, use := range f.uses {
		if h := use.Resource.hub; h != nil {
			s.load(h, f, use.Weight)
		}
	}
}

func (s *Solver) load(h *hub, f *flow, weight float64) {
	switch from := f.hub; from {
	case h:
		h.weight += weight
	case nil:
		h.loose++
		h.loosePassing += weight * f.ceiling
		h.looseHighest = later(h.looseHighest, f.ceiling)
		h.passing += weight * f.ceiling
		h.highest = later(h.highest, f.ceiling)
	default:
		if i := from.findEdge(h); i >= 0 {
			from.out[i].weight += weight
			from.out[i].flows++
		} else {
			from.out = append(from.out, edge{weight, h, int32(len(h.in)), 1})
			h.in = append(h.in, backEdge{from, int32(len(from.out) - 1)})
		}
		h.passing += weight * from.level
		h.highest = later(h.highest, from.level)
	}
	s.touch(h)
}

// unload undoes load for a flow that has left its hub but still names it.
// Sums return to exactly zero with their last term, so that rounding does not build up.
func (s *Solver) unload(h *hub, f *flow, weight float64) {
	switch from := f.hub; from {
	case h:
		if h.weight -= weight; h.count == 0 {
			h.weight = 0
		} else if h.weight < weight*cancellation {
			s.weighMembers(h)
		}
		s.touch(h)
		return
	case nil:
		h.passing -= weight * f.ceiling
		h.loosePassing -= weight * f.ceiling
		if h.loose--; h.loose == 0 {
			h.loosePassing, h.looseHighest = 0, 0
		}
	default:
		h.passing -= weight * from.level
		i := from.findEdge(h)
		e := &from.out[i]
		e.weight -= weight
		if e.flows--; e.flows == 0 {
			from.removeEdge(i)
		}
	}
	if len(h.in) == 0 && h.loose == 0 {
		h.passing, h.highest = 0, 0
	}
	s.touch(h)
}

// cancellation is how small a sum may be, beside a term taken from it, before too few of its digits are right.
const cancellation = 1e-4

func (s *Solver) weighMembers(h *hub) {
	h.weight, s.scratch = 0, s.membersOf(s.scratch[:0], h)
	for _, id := range s.scratch {
		h.weight += s.flows[id].weightOn(h.resource)
	}
}

// findEdge returns the place of the edge to another hub, or -1. Either list
// may be long, as at a backbone, but hardly ever both.
func (h *hub) findEdge(to *hub) int32 {
	if len(to.in) <= len(h.out) {
		for _, back := range to.in {
			if back.from == h {
				return back.edge
			}
		}
		return -1
	}
	for i := range h.out {
		if h.out[i].to == to {
			return int32(i)
		}
	}
	return -1
}

func (h *hub) removeEdge(i int32) {
	to, back := h.out[i].to, h.out[i].back
	if last := len(to.in) - 1; int(back) != last {
		moved := to.in[last]
		to.in[back], moved.from.out[moved.edge].back = moved, back
	}
	to.in = to.in[:len(to.in)-1]
	if last := len(h.out) - 1; int(i) != last {
		moved := h.out[last]
		h.out[i], moved.to.in[moved.back].edge = moved, i
	}
	h.out = h.out[:len(h.out)-1]
}
