package maxmin

import "github.com/retrace-mpi/retrace/replay/internal/slab"

// tolerance is the relative change of a rate that is too small to pass on.
// Rates are worked out from loads, not from earlier rates, so it does not add up.
const tolerance = 1e-10

// checkLoad queues a bottleneck whose load has changed, if it was full or is now overfull.
func (s *Solver) checkLoad(b *bottleneck) {
	if b.crossLoad.exceeds(b.threshold) {
		s.enqueue(b)
	}
}

func (s *Solver) enqueue(b *bottleneck) {
	b.threshold = infinity
	b.queued = true
	priority := infinity
	if len(b.held) > 0 {
		priority = b.rate
	}
	s.unsettled.Push(priority, b.id)
}

// setThreshold sets the threshold of a bottleneck for its state.
func (s *Solver) setThreshold(b *bottleneck) {
	switch {
	case b.queued:
	case len(b.held) > 0:
		b.threshold = -infinity
	default:
		b.threshold = b.capacity * s.margin
	}
}

// settleAll settles the queued bottlenecks, and those that this disturbs.
//
// A rate depends only on lower ones, so the lowest goes first, and most are settled
// once. One that holds no flow waits for the others: it often is overfull
// only until they have settled, and moving flows is the dearest step.
//
// Should rounding keep flows going back and forth between equal bottlenecks, a
// growing tolerance ends it.
func (s *Solver) settleAll() {
	for turns := 0; len(s.unsettled) > 0; turns++ {
		b := s.bottlenecks[s.unsettled.Pop().ID]
		s.settle(b)
		if s.observer != nil {
			s.observer.settled(s, b)
		}
		b.queued = false
		s.setThreshold(b)
		if turns > 1000*(len(s.bottlenecks)+100) {
			turns = 0
			s.margin = 1 + (s.margin-1)*10
		}
	}
	s.margin = 1 + tolerance
}

// settle fills a bottleneck again. Its held flows take what its cross flows leave, except
// that a held flow stops at its bound, and a cross flow above the held flows joins
// them. A held flow that rises above another bottleneck's rate is that bottleneck's to take.
func (s *Solver) settle(b *bottleneck) {
	for {
		rate := 0.0
		if len(b.held) > 0 {
			rate = b.weight.fillingRate(b.capacity, b.crossLoad)
			if rate > b.lowest*s.margin {
				// Some held flow may not go that fast. What it leaves is more for the others.
				s.release(b, rate/s.margin)
				continue
			}
			if rate*s.margin >= b.highest && rate > 0 {
				// The usual case: no cross flow is faster, so no flow has to move.
				s.setRate(b, rate)
				return
			}
		} else if !b.crossLoad.exceeds(b.capacity * s.margin) {
			return // it holds no flow, and has room for those that cross it
		}

		// Some cross flow may have more than its fair share. The bottleneck takes over those that do.
		rate = s.waterFill(b, rate)
		if rate == infinity {
			return
		}
		s.setRate(b, rate)
		if len(s.flows) >= slab.Large {
			s.fetchCrossing()
		}
		for _, c := range s.crossing {
			s.move(c.flow, b)
		}
		// Taking from them may have lifted the held flows above a bound, which takes another turn.
		if len(b.held) == 0 || rate <= b.lowest*s.margin {
			return
		}
	}
}

// release leaves unconstrained the held flows whose bound is below rate.
func (s *Solver) release(b *bottleneck, rate float64) {
	s.scratch = s.scratch[:0]
	b.lowest = infinity
	for _, e := range b.held {
		if bound := s.flows[e.ID].bound; bound <= rate {
			s.scratch = append(s.scratch, Flow(e.ID))
		} else {
			b.lowest = earlier(b.lowest, bound)
		}
	}
	for _, id := range s.scratch {
		s.move(id, nil)
	}
}

// A crossFlow is one that a bottleneck may have to take.
type crossFlow struct {
	rate   float64
	weight Lanes
	flow   Flow
}

// waterFill returns the rate at which a bottleneck is full, given a lower bound, or +Inf
// if it never is. It leaves in s.crossing the cross flows that are above that rate.
//
// Say that a capacity of 12 has one held flow, and cross flows at 1, 3 and 7. These leave it 1, the lower bound.
// The flow at 1 is not above that, and stays. If the two others were held too, the three would get 11/3 each.
// But the flow at 3 is below that, so it stays as well. The last two get 8/2 = 4 each, and the one at 7 must move.
func (s *Solver) waterFill(b *bottleneck, rate float64) float64 {
	crossing := s.crossing[:0]
	// below is the load of the cross flows that are known to stay, and above that of the others as they run now.
	var below, above Lanes
	highest := 0.0
	weight := b.weight
	limit := later(rate, 0) * s.margin
	if count := int(b.resource.count); len(b.flows) > count+count/8+8 {
		s.tidyBottleneck(b)
	}

	// Sort the cross flows into those that stay and the candidates, which are above the lower bound.
	heldRate := b.rate
	b.rate = 0 // so that its own flows add nothing, without a branch for them
	for _, w := range b.flows {
		h := s.holders[w.flow]
		if h.generation != w.generation {
			continue
		}
		var own float64
		if h.bottleneck != 0 {
			own = s.bottlenecks[h.bottleneck-1].rate
		} else {
			own = s.flows[w.flow].rate
		}
		if own <= limit {
			below = below.Plus(w.weight.Times(own))
			highest = later(highest, own)
		} else {
			above = above.Plus(w.weight.Times(own))
			weight = weight.Plus(w.weight)
			crossing = append(crossing, crossFlow{own, w.weight, w.flow})
		}
	}
	b.rate = heldRate

	// Split what is left among the held flows and the candidates. A candidate below that
	// share stays where it is, which raises the share of the others. Repeat until none drops out.
	for before := -1; len(crossing) != before; {
		if weight.Up == 0 { // no flow is left to fill it
			rate = infinity
			break
		}
		// Rounding in a nearly full bottleneck must not bring the rate below an equal split of a sliver.
		rate = later(weight.fillingRate(b.capacity, below), b.capacity*1e-15/weight.Most())
		before = len(crossing)
		limit = rate * s.margin
		weight = b.weight
		above = Lanes{}
		kept := crossing[:0]
		for _, c := range crossing {
			if c.rate <= limit {
				below = below.Plus(c.weight.Times(c.rate))
				highest = later(highest, c.rate)
			} else {
				above = above.Plus(c.weight.Times(c.rate))
				weight = weight.Plus(c.weight)
				kept = append(kept, c)
			}
		}
		crossing = kept
	}
	s.crossing = crossing
	b.crossLoad = below.Plus(above)
	b.highest = highest
	return rate
}
