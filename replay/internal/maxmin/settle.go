package maxmin

import "math"

// tolerance is the relative change of a level that is too small to pass on.
// Levels are worked out from loads, not from earlier levels, so it does not add up.
const tolerance = 1e-10

// A passenger is a loose flow, or all those of one other hub.
type passenger struct {
	level, weight float64
	hub           *hub
	flow          Flow
}

// settleAll settles hubs in turn until none is left. A hub without members
// waits for the others: it often is overfull only until they have settled, and
// moving flows is the dearest step.
//
// Every turn of all hubs fixes at least the lowest level that was wrong, so this
// ends. Should rounding keep flows going back and forth between equal hubs, a
// growing tolerance ends it.
func (s *Solver) settleAll() {
	for turns := 0; ; turns++ {
		h := s.unsettled.pop()
		if h == nil {
			if h = s.overfull.pop(); h == nil {
				break
			}
		}
		s.settle(h)
		if h.queued = false; turns > 1000*(len(s.hubs)+100) {
			turns, s.margin = 0, 1+(s.margin-1)*10
		}
	}
	s.margin = 1 + tolerance
}

// A hubQueue is first in, first out.
type hubQueue struct{ first, last *hub }

func (q *hubQueue) push(h *hub) {
	if h.queued, h.next = true, nil; q.first == nil {
		q.first = h
	} else {
		q.last.next = h
	}
	q.last = h
}

func (q *hubQueue) pop() *hub {
	h := q.first
	if h != nil {
		q.first = h.next
	}
	return h
}

// settle fills a hub again. Its members take what its passengers leave, except
// that a member stops at its ceiling, and a passenger above the members joins
// them. A member that rises above another hub's level is that hub's to take.
func (s *Solver) settle(h *hub) {
	for {
		level := 0.0
		if h.count > 0 {
			if level = (h.capacity - h.passing) / h.weight; level > h.lowest*s.margin {
				s.release(h, level/s.margin)
				continue
			}
			if level*s.margin >= h.highest && level > 0 {
				s.setLevel(h, level)
				return
			}
		} else if h.passing <= h.capacity*s.margin {
			return
		}
		if level = s.fill(h, level); level == infinity {
			return
		}
		s.setLevel(h, level)
		if s.capture(h, level); h.count == 0 || level <= h.lowest*s.margin {
			return
		}
	}
}

// release lets loose the members whose ceiling is below level.
func (s *Solver) release(h *hub, level float64) {
	s.leaving, h.lowest = s.membersOf(s.leaving[:0], h), infinity
	for _, id := range s.leaving {
		if ceiling := s.flows[id].ceiling; ceiling <= level {
			s.move(id, nil)
		} else if ceiling < h.lowest {
			h.lowest = ceiling
		}
	}
}

// fill returns the level at which a hub is full, given a lower bound, or +Inf
// if it never is. It leaves in s.passengers those that are above that level.
func (s *Solver) fill(h *hub, level float64) float64 {
	passengers := s.passengers[:0]
	for _, back := range h.in {
		passengers = append(passengers, passenger{level: back.from.level, weight: back.from.out[back.edge].weight, hub: back.from})
	}
	settled, highest := h.loosePassing, h.looseHighest // of the passengers known to stay
	if h.loose > 0 && h.looseHighest > level {
		settled, highest, h.loosePassing, h.looseHighest = 0, 0, 0, 0
		s.scratch = s.FlowsOn(s.scratch[:0], h.resource)
		for _, id := range s.scratch {
			if f := &s.flows[id]; f.hub == nil {
				weight := f.weightOn(h.resource)
				passengers = append(passengers, passenger{level: f.ceiling, weight: weight, flow: id})
				h.loosePassing += weight * f.ceiling
				h.looseHighest = later(h.looseHighest, f.ceiling)
			}
		}
	}
	above := 0.0 // the load of the others, as they run now
	for first := true; ; first = false {
		weight, kept := h.weight, 0
		above = 0
		for _, p := range passengers {
			if p.level <= level*s.margin {
				settled += p.weight * p.level
				highest = later(highest, p.level)
				continue
			}
			weight += p.weight
			above += p.weight * p.level
			passengers[kept] = p
			kept++
		}
		done := kept == len(passengers) && !first
		passengers = passengers[:kept]
		if done {
			break
		}
		if weight == 0 {
			level = infinity
			break
		}
		// Rounding in a nearly full hub must not bring the level below an equal split of a sliver.
		level = later(h.capacity-settled, h.capacity*1e-15) / weight
	}
	s.passengers, h.passing, h.highest = passengers, settled+above, highest
	return level
}

// capture makes members of the passengers that fill has left.
func (s *Solver) capture(h *hub, level float64) {
	// They are found among the flows of this hub or the members of theirs, whichever are fewer.
	var theirs int32
	for _, p := range s.passengers {
		if p.hub != nil {
			theirs += p.hub.count
		}
	}
	s.leaving = s.leaving[:0]
	if 2*theirs > h.resource.count {
		s.scratch = s.FlowsOn(s.scratch[:0], h.resource)
		for _, id := range s.scratch {
			if from := s.flows[id].hub; from != nil && from != h && from.level > level*s.margin {
				s.leaving = append(s.leaving, id)
			}
		}
		theirs = 0
	}
	for _, p := range s.passengers {
		if p.hub == nil {
			s.leaving = append(s.leaving, p.flow)
		} else if theirs > 0 {
			s.scratch = s.membersOf(s.scratch[:0], p.hub)
			for _, id := range s.scratch {
				if s.flows[id].weightOn(h.resource) > 0 {
					s.leaving = append(s.leaving, id)
				}
			}
		}
	}
	for _, id := range s.leaving {
		s.move(id, h)
	}
	if h.looseHighest > h.highest {
		h.looseHighest = h.highest
	}
}

// setLevel gives the members a new level, and tells the hubs that they cross.
func (s *Solver) setLevel(h *hub, level float64) {
	change := level - h.level
	if h.count > 0 && math.Abs(change) <= level*(s.margin-1) {
		return
	}
	h.clock, h.since, h.level = h.clockAt(s.now), s.now, level
	s.markMoved(h)
	for i := range h.out {
		e := &h.out[i]
		e.to.passing += e.weight * change
		e.to.highest = later(e.to.highest, level)
		s.touch(e.to)
	}
}
