package share

import "github.com/retrace-mpi/retrace/replay/internal/agenda"

// A hub is the state of a resource that may fill. The flows on it are its
// members, which it holds back, and its passengers, which something else does.
// Once settled, a hub with members is exactly full, and no passenger is above them.
type hub struct {
	// passing is the load of all passengers, and highest at least the level of each.
	passing, highest float64
	capacity         float64
	// members are ordered by the reading of the clock at which they end.
	members              agenda.Heap
	queued, moved, dated bool
	resource             Resource

	// level is that of the members, weight their total here, and lowest at most the ceiling of each.
	level, weight, lowest float64
	// clock is the work that a member there from the start had done by the date since.
	clock, since float64

	// The same as passing and highest, for the loose passengers alone.
	loosePassing, looseHighest float64
	loose                      int32

	out []edge
	in  []backEdge
}

// An edge sums up the members of one hub that are passengers of another.
type edge struct {
	weight float64
	to     hubID
	back   int32 // its place in the in list of to
	flows  int32
}

type backEdge struct {
	from hubID
	edge int32 // its place in the out list of from
}

func (h *hub) clockAt(now float64) float64 { return h.clock + h.level*(now-h.since) }

func (h *hub) firstEnd() float64 { return h.since + (h.members[0].Date()-h.clock)/h.level }

// openHub gives a resource a hub, with the flows that are on it as passengers.
func (s *Solver) openHub(r Resource) {
	var id hubID
	if n := len(s.freeHubs); n > 0 {
		id, s.freeHubs = s.freeHubs[n-1], s.freeHubs[:n-1]
	} else {
		id = hubID(len(s.hubs))
		s.hubs = append(s.hubs, hub{})
		s.reserve(id.entry())
	}
	// A hub is freed when its last flow has gone, which leaves its sums at zero.
	s.resources[r].hub = id
	s.hubs[id].resource, s.hubs[id].capacity = r, s.resources[r].capacity
	for e := s.resources[r].first; e != 0; e = s.elements[e].next {
		s.loadHub(id, &s.flows[s.elements[e].flow], s.elements[e].weight)
	}
}

// join makes a flow a member of a hub, whose level is set, or else loose.
func (s *Solver) join(id Flow, to hubID) {
	f := &s.flows[id]
	f.hub, f.since = to, s.now
	if to == 0 {
		s.loosened = append(s.loosened, id)
		return
	}
	h := &s.hubs[to]
	if len(h.members) == 0 {
		h.clock, h.since, h.lowest = 0, s.now, f.ceiling
	} else if f.ceiling < h.lowest {
		h.lowest = f.ceiling
	}
	h.members.Push(h.clockAt(s.now)+f.left, id.entry(), s.places)
	s.markMoved(to)
}

// leave undoes join, and brings the work left up to date.
func (s *Solver) leave(id Flow) {
	f := &s.flows[id]
	if f.hub == 0 {
		if f.dated {
			f.dated = false
			s.agenda.Remove(s.places[id.entry()], s.places)
		}
		f.left = later(f.left-f.ceiling*(s.now-f.since), 0)
		return
	}
	h := &s.hubs[f.hub]
	left := later(h.members.Remove(s.places[id.entry()], s.places).Date()-h.clockAt(s.now), 0)
	if s.observer != nil {
		s.observer.held(id, h.resource, s.now-f.since, (f.left-left)/f.ceiling)
	}
	f.left = left
	s.markMoved(f.hub)
}

// move hands an active flow to another hub, or lets it loose.
func (s *Solver) move(id Flow, to hubID) {
	f := &s.flows[id]
	s.leave(id)
	for _, e := range s.elementsOf(f) {
		if h := s.resources[e.resource].hub; h != 0 {
			s.unloadHub(h, f, e.weight)
		}
	}
	s.join(id, to)
	s.load(f)
}

// load adds a flow to the sums of the hubs that it crosses.
func (s *Solver) load(f *flow) {
	for _, e := range s.elementsOf(f) {
		if h := s.resources[e.resource].hub; h != 0 {
			s.loadHub(h, f, e.weight)
		}
	}
}

func (s *Solver) loadHub(id hubID, f *flow, weight float64) {
	h := &s.hubs[id]
	switch f.hub {
	case id:
		h.weight += weight
	case 0:
		h.loose++
		h.loosePassing += weight * f.ceiling
		h.looseHighest = later(h.looseHighest, f.ceiling)
		h.passing += weight * f.ceiling
		h.highest = later(h.highest, f.ceiling)
	default:
		from := &s.hubs[f.hub]
		i := s.findEdge(f.hub, id)
		if i < 0 {
			i = int32(len(from.out))
			from.out = append(from.out, edge{to: id, back: int32(len(h.in))})
			h.in = append(h.in, backEdge{f.hub, i})
		}
		from.out[i].weight += weight
		from.out[i].flows++
		h.passing += weight * from.level
		h.highest = later(h.highest, from.level)
	}
	s.touch(id, h)
}

// unloadHub undoes loadHub for a flow that has left its hub but still names it.
// Sums return to exactly zero with their last term, so that rounding does not build up.
func (s *Solver) unloadHub(id hubID, f *flow, weight float64) {
	h := &s.hubs[id]
	switch f.hub {
	case id:
		if h.weight -= weight; h.weight < weight*cancellation {
			h.weight = s.weighMembers(h)
		}
	case 0:
		h.passing -= weight * f.ceiling
		h.loosePassing -= weight * f.ceiling
		if h.loose--; h.loose == 0 {
			h.loosePassing, h.looseHighest = 0, 0
		}
	default:
		from := &s.hubs[f.hub]
		h.passing -= weight * from.level
		i := s.findEdge(f.hub, id)
		from.out[i].weight -= weight
		if from.out[i].flows--; from.out[i].flows == 0 {
			s.removeEdge(from, h, i)
		}
	}
	if h.loose == 0 && len(h.in) == 0 {
		h.passing, h.highest = 0, 0
	}
	s.touch(id, h)
}

// cancellation is how small a sum may be, beside a term taken from it, before too few of its digits are right.
const cancellation = 1e-4

func (s *Solver) weighMembers(h *hub) (total float64) {
	for _, member := range h.members {
		total += s.weightOn(Flow(member.ID/2), h.resource)
	}
	return total
}

// weightOn is 0 for a resource that the flow does not use.
func (s *Solver) weightOn(id Flow, r Resource) float64 {
	for _, e := range s.elementsOf(&s.flows[id]) {
		if e.resource == r {
			return e.weight
		}
	}
	return 0
}

// findEdge returns the place of an edge in the out list of from, or -1. Either
// list may be long, as at a backbone, but hardly ever both.
func (s *Solver) findEdge(from, to hubID) int32 {
	out, in := s.hubs[from].out, s.hubs[to].in
	if len(in) <= len(out) {
		for _, back := range in {
			if back.from == from {
				return back.edge
			}
		}
		return -1
	}
	for i := range out {
		if out[i].to == to {
			return int32(i)
		}
	}
	return -1
}

func (s *Solver) removeEdge(from, to *hub, i int32) {
	back, lastBack := from.out[i].back, to.in[len(to.in)-1]
	to.in[back] = lastBack
	s.hubs[lastBack.from].out[lastBack.edge].back = back
	to.in = to.in[:len(to.in)-1]

	last := len(from.out) - 1
	if int(i) != last {
		from.out[i] = from.out[last]
		s.hubs[from.out[i].to].in[from.out[i].back].edge = i
	}
	from.out = from.out[:last]
}

// touch queues a hub whose load has changed, if it was full or is now overfull.
func (s *Solver) touch(id hubID, h *hub) {
	if !h.queued && (len(h.members) > 0 || h.passing > h.capacity*(1+s.tolerance)) {
		h.queued = true
		s.unsettled = append(s.unsettled, id)
	}
}

func (s *Solver) markMoved(id hubID) {
	if h := &s.hubs[id]; !h.moved {
		h.moved = true
		s.moved = append(s.moved, id)
	}
}
