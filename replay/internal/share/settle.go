package share

import "math"

// tolerance is the relative change of a level that is too small to pass on.
// Levels are worked out from loads, not from earlier levels, so it does not add up.
const tolerance = 1e-10

// A passenger is a loose flow, or all those of one other hub.
type passenger struct {
	level, weight float64
	hub           hubID
	flow          Flow
}

// settleAll settles hubs in turn until none is left. Each round fixes at least
// the lowest level that was wrong, so this ends; should rounding ever keep
// flows going back and forth between equal hubs, a growing tolerance ends it.
func (s *Solver) settleAll() {
	patience := 1000 + 4*len(s.hubs)
	for round := 1; len(s.unsettled) > 0; round++ {
		n := len(s.unsettled)
		for i := range n {
			id := s.unsettled[i]
			s.settle(id)
			s.hubs[id].queued = false
		}
		s.unsettled = s.unsettled[:copy(s.unsettled, s.unsettled[n:])]
		if round%patience == 0 {
			s.tolerance *= 10
		}
	}
	s.tolerance = tolerance
}

// settle fills a hub again. Its members take what its passengers leave, except
// that a member stops at its ceiling, and a passenger above the members joins
// them. A member that rises above another hub's level is that hub's to take.
func (s *Solver) settle(id hubID) {
	h := &s.hubs[id]
	margin := 1 + s.tolerance
	for {
		level := 0.0
		if len(h.members) > 0 {
			level = (h.capacity - h.passing) / h.weight
		} else if h.passing <= h.capacity*margin {
			return
		}
		if len(h.members) > 0 && level > h.lowest*margin {
			s.release(h, level/margin)
			continue
		}
		if level*margin >= h.highest && level > 0 {
			s.setLevel(id, level)
			return
		}
		level = s.fill(h, level)
		if level == infinity {
			return
		}
		s.setLevel(id, level)
		s.capture(id, level)
		if len(h.members) == 0 || level <= h.lowest*margin {
			return
		}
	}
}

// release lets loose the members whose ceiling is below level.
func (s *Solver) release(h *hub, level float64) {
	s.leaving, h.lowest = s.leaving[:0], infinity
	for _, member := range h.members {
		id := Flow(member.ID / 2)
		if ceiling := s.flows[id].ceiling; ceiling <= level {
			s.leaving = append(s.leaving, id)
		} else if ceiling < h.lowest {
			h.lowest = ceiling
		}
	}
	for _, id := range s.leaving {
		s.move(id, 0)
	}
}

// fill returns the level at which a hub is full, given a lower bound, or +Inf
// if it never is. It leaves in s.passengers those that are above that level.
func (s *Solver) fill(h *hub, level float64) float64 {
	passengers := s.passengers[:0]
	for _, back := range h.in {
		from := &s.hubs[back.from]
		passengers = append(passengers, passenger{level: from.level, weight: from.out[back.edge].weight, hub: back.from})
	}
	settled, highest := h.loosePassing, h.looseHighest // of the passengers known to stay
	if h.loose > 0 && h.looseHighest > level {
		settled, highest, h.loosePassing, h.looseHighest = 0, 0, 0, 0
		for e := s.resources[h.resource].first; e != 0; e = s.elements[e].next {
			el := &s.elements[e]
			if f := &s.flows[el.flow]; f.hub == 0 {
				passengers = append(passengers, passenger{level: f.ceiling, weight: el.weight, flow: el.flow})
				h.loosePassing += el.weight * f.ceiling
				h.looseHighest = later(h.looseHighest, f.ceiling)
			}
		}
	}
	margin := 1 + s.tolerance
	above := 0.0 // the load of the others, as they run now
	for first := true; ; first = false {
		weight, kept := h.weight, 0
		above = 0
		for _, p := range passengers {
			if p.level <= level*margin {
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
func (s *Solver) capture(id hubID, level float64) {
	h := &s.hubs[id]
	s.leaving = s.leaving[:0]
	scan := false
	for _, p := range s.passengers {
		switch {
		case p.hub == 0:
			s.leaving = append(s.leaving, p.flow)
		case len(s.hubs[p.hub].members) > smallHub && len(s.hubs[p.hub].members) > len(h.members):
			scan = true
		}
	}
	if scan {
		for e := s.resources[h.resource].first; e != 0; e = s.elements[e].next {
			flow := s.elements[e].flow
			if from := s.flows[flow].hub; from != 0 && from != id && s.hubs[from].level > level*(1+s.tolerance) {
				s.leaving = append(s.leaving, flow)
			}
		}
	} else {
		for _, p := range s.passengers {
			for _, member := range s.hubs[p.hub].members {
				if flow := Flow(member.ID / 2); s.weightOn(flow, h.resource) > 0 {
					s.leaving = append(s.leaving, flow)
				}
			}
		}
	}
	for _, flow := range s.leaving {
		s.move(flow, id)
	}
	if h.looseHighest > h.highest {
		h.looseHighest = h.highest
	}
}

// smallHub is the most members of a hub that are worth searching for those
// that cross another, in place of the flows of that other.
const smallHub = 2

// setLevel gives the members a new level, and tells the hubs that they cross.
func (s *Solver) setLevel(id hubID, level float64) {
	h := &s.hubs[id]
	change := level - h.level
	if len(h.members) > 0 && math.Abs(change) <= level*s.tolerance {
		return
	}
	h.clock, h.since, h.level = h.clockAt(s.now), s.now, level
	s.markMoved(id)
	for i := range h.out {
		e := &h.out[i]
		to := &s.hubs[e.to]
		to.passing += e.weight * change
		to.highest = later(to.highest, level)
		s.touch(e.to, to)
	}
}
