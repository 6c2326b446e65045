package maxmin

// A held flow counts in the demand of its resources for a rate somewhat above
// its own, which its bottleneck has reserved. While the rate stays below that,
// resources that are not tight need not hear of it.
const (
	// headroom is how far above its rate a bottleneck reserves, and excess how far above it the reservation may stay.
	headroom, excess = 1.2, 3
	// A bottleneck that holds no flow is closed when the demand falls below this part of its capacity.
	closing = 0.8
)

// book changes the demand on a resource.
func (s *Solver) book(r *Resource, change Lanes) {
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
		before, after := b.reserved, b.rate*headroom
		b.reserved = after
		for _, e := range b.held {
			f := &s.flows[e.ID]
			change := earlier(f.bound, after) - earlier(f.bound, before)
			for _, use := range f.uses {
				s.book(use.Resource, use.Weight.Times(change))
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
