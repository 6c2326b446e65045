package maxmin

// A held flow counts in the demand of its resources for a rate somewhat above
// its own, which its bottleneck has reserved. While the rate stays below that,
// resources that are not tight need not hear of it. A flow at 10 reserves 12: its rate may
// then go anywhere from 4 to 12 at no cost to the other resources on its way.
const (
	// headroom is the factor on its rate that a bottleneck reserves.
	headroom = 1.2
	// excess is the factor by which a reservation may be above the rate before it is lowered.
	excess = 3
	// A bottleneck that holds no flow is closed when the demand falls below this part of its capacity.
	closing = 0.8
)

// addDemand changes the demand on a resource.
func (s *Solver) addDemand(r *Resource, change Lanes) {
	r.demand = r.demand.Plus(change)
	if r.bottleneck == nil && r.isTight() {
		s.overbooked = append(s.overbooked, r)
	}
}

// reserve brings the reservations in line with the settled rates, and gives a bottleneck to each resource that they leave tight.
func (s *Solver) reserve() {
	for _, b := range s.moved {
		if b.rate <= b.reserved && b.reserved <= b.rate*excess {
			continue
		}
		before := b.reserved
		after := b.rate * headroom
		b.reserved = after
		for _, e := range b.held {
			f := &s.flows[e.ID]
			change := earlier(f.bound, after) - earlier(f.bound, before)
			for _, use := range f.uses {
				s.addDemand(use.Resource, use.Weight.Times(change))
			}
		}
	}
	for _, r := range s.overbooked {
		if r.bottleneck == nil && r.isTight() {
			s.openBottleneck(r)
		}
	}
	s.overbooked = s.overbooked[:0]
}
