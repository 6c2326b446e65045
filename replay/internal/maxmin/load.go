package maxmin

// loadAll adds a flow to the sums of the bottlenecks that it crosses.
func (s *Solver) loadAll(f *flow) {
	for _, use := range f.uses {
		if b := use.Resource.bottleneck; b != nil {
			s.load(b, f, use.Weight)
		}
	}
}

func (s *Solver) load(b *bottleneck, f *flow, weight float64) {
	switch from := f.bottleneck; from {
	case b:
		b.weight += weight
	case nil:
		b.unconstrained++
		b.unconstrainedLoad += weight * f.bound
		b.unconstrainedHighest = later(b.unconstrainedHighest, f.bound)
		b.crossLoad += weight * f.bound
		b.highest = later(b.highest, f.bound)
	default:
		if i := from.findEdge(b); i >= 0 {
			from.out[i].weight += weight
			from.out[i].flows++
		} else {
			from.out = append(from.out, edge{weight, b, int32(len(b.in)), 1})
			b.in = append(b.in, backEdge{from, int32(len(from.out) - 1)})
		}
		b.crossLoad += weight * from.rate
		b.highest = later(b.highest, from.rate)
	}
	s.touch(b)
}

// unload undoes load for a flow that has left its bottleneck but still names it.
// Sums return to exactly zero with their last term, so that rounding does not build up.
func (s *Solver) unload(b *bottleneck, f *flow, weight float64) {
	switch from := f.bottleneck; from {
	case b:
		b.weight -= weight
		if b.count == 0 {
			b.weight = 0
		} else if b.weight < weight*cancellation {
			s.weighHeld(b)
		}
		s.touch(b)
		return
	case nil:
		b.crossLoad -= weight * f.bound
		b.unconstrainedLoad -= weight * f.bound
		b.unconstrained--
		if b.unconstrained == 0 {
			b.unconstrainedLoad, b.unconstrainedHighest = 0, 0
		}
	default:
		b.crossLoad -= weight * from.rate
		i := from.findEdge(b)
		e := &from.out[i]
		e.weight -= weight
		e.flows--
		if e.flows == 0 {
			from.removeEdge(i)
		}
	}
	if len(b.in) == 0 && b.unconstrained == 0 {
		b.crossLoad, b.highest = 0, 0
	}
	s.touch(b)
}

// cancellation is how small a sum may be, beside a term taken from it, before too few of its digits are right.
const cancellation = 1e-4

func (s *Solver) weighHeld(b *bottleneck) {
	b.weight, s.scratch = 0, s.heldBy(s.scratch[:0], b)
	for _, id := range s.scratch {
		b.weight += s.flows[id].weightOn(b.resource)
	}
}

// findEdge returns the place of the edge to another bottleneck, or -1. Either list
// may be long, as at a backbone, but hardly ever both.
func (b *bottleneck) findEdge(to *bottleneck) int32 {
	if len(to.in) <= len(b.out) {
		for _, back := range to.in {
			if back.from == b {
				return back.edge
			}
		}
		return -1
	}
	for i := range b.out {
		if b.out[i].to == to {
			return int32(i)
		}
	}
	return -1
}

func (b *bottleneck) removeEdge(i int32) {
	to, back := b.out[i].to, b.out[i].back
	if last := len(to.in) - 1; int(back) != last {
		moved := to.in[last]
		to.in[back], moved.from.out[moved.edge].back = moved, back
	}
	to.in = to.in[:len(to.in)-1]
	if last := len(b.out) - 1; int(i) != last {
		moved := b.out[last]
		b.out[i], moved.to.in[moved.back].edge = moved, i
	}
	b.out = b.out[:len(b.out)-1]
}
