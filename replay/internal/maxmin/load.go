package maxmin

// An edge sums up flows that one bottleneck holds and that cross another.
// A flow that comes or goes appends edges of its own, with a count of 1 or -1, so that nothing is searched.
type edge struct {
	weight Lanes
	to     *bottleneck
	flows  int32
}

// cancellation is how small a sum may be, beside a term taken from it, before too few of its digits are right.
const cancellation = 1e-4

// A share is what a flow counts for at its resources.
type share struct {
	bottleneck     *bottleneck
	rate, reserved float64
}

func (f *flow) share() share {
	if b := f.bottleneck; b != nil {
		return share{b, b.rate, earlier(f.bound, b.reserved)}
	}
	return share{nil, f.rate, f.bound}
}

// changeShare tells the resources on a flow's way that its share has changed. Outside its life it has the zero share.
func (s *Solver) changeShare(f *flow, old, now share) {
	from := old.bottleneck
	to := now.bottleneck
	before := old.rate
	after := now.rate
	reservedChange := now.reserved - old.reserved
	// A bottleneck that has lost its last flow has dropped its edges already.
	fromLasts := from != nil && len(from.held) > 0
	for _, use := range f.uses {
		b := use.Resource.bottleneck
		weight := use.Weight
		s.addDemand(use.Resource, weight.Times(reservedChange))
		if b == nil {
			continue
		}

		// Take the old share away: from the cross load, or from the held weight where the flow was held.
		if b != from {
			b.crossLoad = b.crossLoad.minus(weight.Times(before))
			if fromLasts {
				from.out = append(from.out, edge{weight.Times(-1), b, -1})
			}
		} else {
			b.weight = b.weight.minus(weight)
			if b.weight.Up < weight.Up*cancellation || b.weight.Down < weight.Down*cancellation {
				s.weighHeld(b)
			}
		}

		// Add the new one likewise.
		if b != to {
			b.crossLoad = b.crossLoad.Plus(weight.Times(after))
			b.highest = later(b.highest, after)
			if to != nil {
				to.out = append(to.out, edge{weight, b, 1})
			}
		} else {
			b.weight = b.weight.Plus(weight)
		}
		s.checkLoad(b)
	}
}

// weighHeld sums the weight of the held flows anew.
func (s *Solver) weighHeld(b *bottleneck) {
	b.weight = Lanes{}
	for _, e := range b.held {
		b.weight = b.weight.Plus(s.flows[e.ID].weightOn(b.resource))
	}
}

// addEdge notes a change of the edges. It sums them when they pile up, as the bottleneck may not be settled for long.
func (b *bottleneck) addEdge(e edge) {
	b.out = append(b.out, e)
	if len(b.out) > 2*b.summed+64 {
		b.sumEdges()
	}
}

// sumEdges leaves one edge to each bottleneck that the held flows cross.
func (b *bottleneck) sumEdges() {
	out := b.out
	n := b.summed
	// Each target notes where its edge is, so that a change finds it without a search.
	for i := range out[:n] {
		out[i].to.slot = int32(i)
	}
	for _, change := range out[n:] {
		i := int(change.to.slot)
		if i >= n || out[i].to != change.to { // the slot is stale: this is a new edge
			out[n] = change
			change.to.slot = int32(n)
			n++
			continue
		}
		e := &out[i]
		e.weight = e.weight.Plus(change.weight)
		e.flows += change.flows
		if e.flows == 0 { // the last edge takes its slot
			n--
			*e = out[n]
			e.to.slot = int32(i)
		}
	}
	b.out = out[:n]
	b.summed = n
}

// setRate gives the held flows a new rate, and tells the bottlenecks that they cross.
func (s *Solver) setRate(b *bottleneck, rate float64) {
	if len(b.out) > b.summed {
		b.sumEdges()
	}
	change := rate - b.rate
	if len(b.held) > 0 && later(change, -change) <= rate*(s.margin-1) {
		return
	}
	// The clock is brought up to now at the old rate, and goes on at the new one.
	b.clock = b.clockAt(s.now)
	b.since = s.now
	b.rate = rate
	s.markMoved(b)
	for _, e := range b.out {
		e.to.crossLoad = e.to.crossLoad.Plus(e.weight.Times(change))
		e.to.highest = later(e.to.highest, rate)
		s.checkLoad(e.to)
	}
}
