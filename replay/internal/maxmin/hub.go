package maxmin

import "github.com/retrace-mpi/retrace/replay/internal/eventq"

// A hub is the state of a resource that may fill. The flows on it are its
// members, which it holds back, and its passengers, which something else does.
// Once settled, a hub with members is exactly full, and no passenger is above them.
// The fields that other hubs touch come first, to share a cache line.
type hub struct {
	// passing is the load of all passengers, and highest at least the level of each.
	passing, highest float64
	capacity         float64
	// level is that of the count members, and weight their total here.
	level, weight float64
	// total is the weight of all flows and fresh that of the fresh ones. They only guide guesses.
	total, fresh  float64
	count         int32
	queued, moved bool

	next *hub // in the queue
	out  []edge
	in   []backEdge
	// loosePassing and looseHighest are passing and highest for the loose passengers alone.
	loosePassing, looseHighest float64

	loose int32
	id    eventq.ID
	// members are ordered by the reading of the clock at which they end.
	members eventq.Queue
	// clock is the work that a member there from the start had done by the date since.
	clock, since float64
	// lowest is at most the ceiling of each member.
	lowest   float64
	resource *Resource
}

// An edge sums up the members of one hub that are passengers of another.
type edge struct {
	weight float64
	to     *hub
	back   int32 // its place in the in list of to
	flows  int32
}

type backEdge struct {
	from *hub
	edge int32 // its place in the out list of from
}

func (h *hub) clockAt(now float64) float64 { return h.clock + h.level*(now-h.since) }

// firstEnd returns when the first of a hub's members ends, which it leaves First in their queue.
func (s *Solver) firstEnd(h *hub) float64 {
	for {
		if s.holds(h.members.First()) {
			return h.since + (h.members.Next()-h.clock)/h.level
		}
		h.members.Pop()
	}
}

// membersOf appends the members of a hub.
func (s *Solver) membersOf(flows []Flow, h *hub) []Flow {
	for e := range h.members.All {
		if s.holds(e) {
			flows = append(flows, Flow(e.ID))
		}
	}
	return flows
}

// openHub gives a resource a hub, with the flows that are on it as passengers.
func (s *Solver) openHub(r *Resource) {
	var h *hub
	if n := len(s.freeHubs); n > 0 {
		h, s.freeHubs = s.freeHubs[n-1], s.freeHubs[:n-1]
	} else {
		h = &hub{id: eventq.ID(len(s.hubs))}
		s.hubs = append(s.hubs, h)
	}
	r.hub, h.resource, h.capacity, h.total, h.fresh = h, r, r.Capacity, 0, 0
	s.leaving = s.FlowsOn(s.leaving[:0], r)
	for _, id := range s.leaving {
		f := &s.flows[id]
		if f.role == paired || f.role == inTeam {
			s.dismiss(id, f)
		}
		f.role = atHub
		weight := f.weightOn(r)
		if h.total += weight; f.state == fresh {
			h.fresh += weight
		} else {
			s.load(h, f, weight)
		}
	}
}

// closeHub frees a hub as its last flow leaves.
func (s *Solver) closeHub(h *hub, last *flow) {
	if len(h.in) > 0 {
		last.hub.removeEdge(h.in[0].edge)
	}
	h.weight, h.passing, h.highest, h.loose, h.loosePassing, h.looseHighest = 0, 0, 0, 0, 0, 0
	h.resource.hub = nil
	s.freeHubs = append(s.freeHubs, h)
}

// place puts a fresh flow where it most likely belongs: in the hub that
// promises the lowest level, if that is below its ceiling. Settling mends a wrong guess.
func (s *Solver) place(id Flow, f *flow) {
	if f.state = placed; f.role != atHub {
		s.runLoose(id, f, f.level)
		return
	}
	var best *hub
	level := f.ceiling
	for _, use := range f.uses {
		h := use.Resource.hub
		if h == nil {
			continue
		}
		// Neither is above the level that the hub would fill at.
		guess := later(h.capacity/later(h.total, use.Weight), (h.capacity-h.passing)/later(h.weight+h.fresh, use.Weight))
		if h.fresh -= use.Weight; h.count > 0 {
			guess *= 1 - tolerance // of equal hubs, few should have members
		}
		if guess < level {
			best, level = h, guess
		}
	}
	if best != nil && best.count == 0 {
		best.level = level
	}
	s.join(id, f, best)
	s.loadAll(f)
}

// join makes a flow a member of a hub, whose level is set, or else loose.
func (s *Solver) join(id Flow, f *flow, h *hub) {
	if h == nil {
		s.runLoose(id, f, f.ceiling)
		return
	}
	if f.hub = h; s.observer != nil {
		s.observer.joined(s, id, f)
	}
	if h.count++; h.count == 1 {
		h.clock, h.since, h.lowest = 0, s.now, f.ceiling
		h.members.Clear()
	} else {
		if f.left += h.clockAt(s.now); f.ceiling < h.lowest {
			h.lowest = f.ceiling
		}
		if h.members.Len() > 2*int(h.count)+8 {
			s.tidyMembers(h)
		}
	}
	h.members.Push(f.left, eventq.ID(id), f.stint)
	s.markMoved(h)
}

func (s *Solver) runLoose(id Flow, f *flow, level float64) {
	if f.hub, f.level = nil, level; s.observer != nil {
		s.observer.joined(s, id, f)
	}
	f.left = s.now + f.left/level
	s.loose.Push(f.left, eventq.ID(id), f.stint)
}

// stop undoes runLoose.
func (s *Solver) stop(id Flow, f *flow) {
	f.stint++
	if f.left = f.looseWork(s.now); s.observer != nil && f.level < f.ceiling {
		s.observer.left(s, id, s.observer.flows[id].heldAt, f.left)
	}
}

// looseWork returns the work that a loose flow has left.
func (f *flow) looseWork(now float64) float64 { return later(f.left-now, 0) * f.level }

func (s *Solver) tidyMembers(h *hub) {
	s.scratch = s.membersOf(s.scratch[:0], h)
	h.members.Clear()
	for _, id := range s.scratch {
		h.members.Push(s.flows[id].left, eventq.ID(id), s.flows[id].stint)
	}
}

// leave undoes join, but for the flow's hub field, which unloading needs.
func (s *Solver) leave(id Flow, f *flow) {
	h := f.hub
	if h == nil {
		s.stop(id, f)
		return
	}
	f.stint++
	h.count--
	f.left = later(f.left-h.clockAt(s.now), 0)
	if s.markMoved(h); s.observer != nil {
		s.observer.left(s, id, h.resource, f.left)
	}
}

// move hands a placed flow to another hub, or lets it loose.
func (s *Solver) move(id Flow, to *hub) {
	f := &s.flows[id]
	s.leave(id, f)
	for _, use := range f.uses {
		if h := use.Resource.hub; h != nil {
			s.unload(h, f, use.Weight)
		}
	}
	s.join(id, f, to)
	s.loadAll(f)
}

// touch queues a hub whose load has changed, if it was full or is now overfull.
func (s *Solver) touch(h *hub) {
	switch {
	case h.queued:
	case h.count > 0:
		s.unsettled.push(h)
	case h.passing > h.capacity*s.margin:
		s.overfull.push(h)
	}
}

func (s *Solver) markMoved(h *hub) {
	if !h.moved {
		h.moved = true
		s.moved = append(s.moved, h)
	}
}
