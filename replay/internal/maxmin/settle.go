package maxmin

import "math"

// tolerance is the relative change of a rate that is too small to pass on.
// Rates are worked out from loads, not from earlier rates, so it does not add up.
const tolerance = 1e-10

// A cross flow is an unconstrained flow, or all those of one other bottleneck.
type crossFlow struct {
	rate, weight float64
	bottleneck   *bottleneck
	flow         Flow
}

// settleAll settles bottlenecks in turn until none is left. A bottleneck without held flows
// waits for the others: it often is overfull only until they have settled, and
// moving flows is the dearest step.
//
// Every turn of all bottlenecks fixes at least the lowest rate that was wrong, so this
// ends. Should rounding keep flows going back and forth between equal bottlenecks, a
// growing tolerance ends it.
func (s *Solver) settleAll() {
	for turns := 0; ; turns++ {
		b := s.unsettled.pop()
		if b == nil {
			b = s.overfull.pop()
			if b == nil {
				break
			}
		}
		s.settle(b)
		b.queued = false
		if turns > 1000*(len(s.bottlenecks)+100) {
			turns, s.margin = 0, 1+(s.margin-1)*10
		}
	}
	s.margin = 1 + tolerance
}

// A bottleneckQueue is first in, first out.
type bottleneckQueue struct{ first, last *bottleneck }

func (q *bottleneckQueue) push(b *bottleneck) {
	b.queued, b.next = true, nil
	if q.first == nil {
		q.first = b
	} else {
		q.last.next = b
	}
	q.last = b
}

func (q *bottleneckQueue) pop() *bottleneck {
	b := q.first
	if b != nil {
		q.first = b.next
	}
	return b
}

// settle fills a bottleneck again. Its held flows take what its cross flows leave, except
// that a held flow stops at its bound, and a cross flow above the held flows joins
// them. A held flow that rises above another bottleneck's rate is that bottleneck's to take.
func (s *Solver) settle(b *bottleneck) {
	for {
		rate := 0.0
		if b.count > 0 {
			rate = (b.capacity - b.crossLoad) / b.weight
			if rate > b.lowest*s.margin {
				s.release(b, rate/s.margin)
				continue
			}
			if rate*s.margin >= b.highest && rate > 0 {
				s.setRate(b, rate)
				return
			}
		} else if b.crossLoad <= b.capacity*s.margin {
			return
		}
		rate = s.fill(b, rate)
		if rate == infinity {
			return
		}
		s.setRate(b, rate)
		s.capture(b, rate)
		if b.count == 0 || rate <= b.lowest*s.margin {
			return
		}
	}
}

// release lets unconstrained the held flows whose bound is below rate.
func (s *Solver) release(b *bottleneck, rate float64) {
	s.leaving, b.lowest = s.heldBy(s.leaving[:0], b), infinity
	for _, id := range s.leaving {
		if bound := s.flows[id].bound; bound <= rate {
			s.move(id, nil)
		} else if bound < b.lowest {
			b.lowest = bound
		}
	}
}

// fill returns the rate at which a bottleneck is full, given a lower bound, or +Inf
// if it never is. It leaves in s.crossing those that are above that rate.
func (s *Solver) fill(b *bottleneck, rate float64) float64 {
	crossing := s.crossing[:0]
	for _, back := range b.in {
		crossing = append(crossing, crossFlow{rate: back.from.rate, weight: back.from.out[back.edge].weight, bottleneck: back.from})
	}
	settled, highest := b.unconstrainedLoad, b.unconstrainedHighest // of the cross flows known to stay
	if b.unconstrained > 0 && b.unconstrainedHighest > rate {
		settled, highest = 0, 0
		b.unconstrainedLoad, b.unconstrainedHighest = 0, 0
		s.scratch = s.FlowsOn(s.scratch[:0], b.resource)
		for _, id := range s.scratch {
			if f := &s.flows[id]; f.bottleneck == nil {
				weight := f.weightOn(b.resource)
				crossing = append(crossing, crossFlow{rate: f.bound, weight: weight, flow: id})
				b.unconstrainedLoad += weight * f.bound
				b.unconstrainedHighest = later(b.unconstrainedHighest, f.bound)
			}
		}
	}
	above := 0.0 // the load of the others, as they run now
	for first := true; ; first = false {
		weight, kept := b.weight, 0
		above = 0
		for _, p := range crossing {
			if p.rate <= rate*s.margin {
				settled += p.weight * p.rate
				highest = later(highest, p.rate)
				continue
			}
			weight += p.weight
			above += p.weight * p.rate
			crossing[kept] = p
			kept++
		}
		done := kept == len(crossing) && !first
		crossing = crossing[:kept]
		if done {
			break
		}
		if weight == 0 {
			rate = infinity
			break
		}
		// Rounding in a nearly full bottleneck must not bring the rate below an equal split of a sliver.
		rate = later(b.capacity-settled, b.capacity*1e-15) / weight
	}
	s.crossing = crossing
	b.crossLoad, b.highest = settled+above, highest
	return rate
}

// capture makes held flows of the cross flows that fill has left.
func (s *Solver) capture(b *bottleneck, rate float64) {
	// They are found among the flows of this bottleneck or the held flows of theirs, whichever are fewer.
	var theirs int32
	for _, p := range s.crossing {
		if p.bottleneck != nil {
			theirs += p.bottleneck.count
		}
	}
	s.leaving = s.leaving[:0]
	if 2*theirs > b.resource.count {
		s.scratch = s.FlowsOn(s.scratch[:0], b.resource)
		for _, id := range s.scratch {
			if from := s.flows[id].bottleneck; from != nil && from != b && from.rate > rate*s.margin {
				s.leaving = append(s.leaving, id)
			}
		}
		theirs = 0
	}
	for _, p := range s.crossing {
		if p.bottleneck == nil {
			s.leaving = append(s.leaving, p.flow)
		} else if theirs > 0 {
			s.scratch = s.heldBy(s.scratch[:0], p.bottleneck)
			for _, id := range s.scratch {
				if s.flows[id].weightOn(b.resource) > 0 {
					s.leaving = append(s.leaving, id)
				}
			}
		}
	}
	for _, id := range s.leaving {
		s.move(id, b)
	}
	if b.unconstrainedHighest > b.highest {
		b.unconstrainedHighest = b.highest
	}
}

// setRate gives the held flows a new rate, and tells the bottlenecks that they cross.
func (s *Solver) setRate(b *bottleneck, rate float64) {
	change := rate - b.rate
	if b.count > 0 && math.Abs(change) <= rate*(s.margin-1) {
		return
	}
	b.clock, b.since = b.clockAt(s.now), s.now
	b.rate = rate
	s.markMoved(b)
	for i := range b.out {
		e := &b.out[i]
		e.to.crossLoad += e.weight * change
		e.to.highest = later(e.to.highest, rate)
		s.touch(e.to)
	}
}
