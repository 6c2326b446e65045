// Package share divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// Every flow runs at a level. It loads each resource that it uses with its
// weight there times its level, and does that much work per second. Levels
// rise together until a flow reaches its ceiling or one of its resources fills.
//
// Four ideas keep the cost of an event local:
//
//   - A resource that could serve all its flows at their ceilings holds nobody
//     back, and is only a list and a sum. Any other resource gets a hub.
//   - The flows that a hub holds back, its members, share its level and its
//     virtual clock, so a new level is one update however many they are.
//   - A hub knows the members of other hubs that cross it only by their total
//     weight, so a new level costs one update for each hub downstream.
//   - Flows that start and end together on an otherwise idle resource are a team, which needs no hub.
package share

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/agenda"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

type (
	// A Flow is a transfer or a computation. No flow is 0.
	Flow int32
	// An Owner is the caller's name for a flow.
	Owner int32
)

// A Use is the weight of a flow on a resource.
type Use struct {
	Weight   float64
	Resource *Resource
}

// Lists and queues are not searched for a flow that leaves them. They hold it
// with a stamp, and it leaves by changing its own.
type flow struct {
	uses    []Use
	ceiling float64
	// left measures the work to do. For a placed flow it is the reading of its
	// hub's clock, or if loose the date, at which it ends.
	left float64
	// hub holds the flow back. With none a placed flow is loose, and runs at its ceiling.
	hub *hub
	// A free flow links to the next through owner.
	owner Owner
	// life stamps it in the lists of its resources, and stint in the queue of its hub or of the loose.
	life, stint uint32
	state       state
	role        role
	// ownsUses says that no other flow has these uses, so that the next one can take their memory.
	ownsUses bool
}

type state uint8

const (
	idle   state = iota
	fresh        // active since the last Solve, and in no hub's load yet
	placed       // a member or loose
)

// A role says what an active flow has to do with teams and hubs.
type role uint8

const (
	newcomer role = iota // it is fresh and crosses no hub, so it may join a team
	inTeam
	settled // it is placed, or has left a team
	atHub   // it crosses a hub, or has done so
)

// A Solver holds resources and flows.
type Solver struct {
	resourceTable
	now      float64
	flows    []flow
	freeFlow Flow
	hubs     []*hub
	freeHubs []*hub
	// teammates is indexed by flow.
	teammates []teammate

	// loose has the end of each loose flow, and agenda that of the first member of each hub.
	loose  agenda.Queue
	agenda agenda.Schedule

	// What Solve has to do.
	dirty               bool
	fresh               []Flow
	tight               []*Resource
	unsettled, overfull hubQueue
	moved               []*hub
	next                float64

	// margin is one plus the tolerance.
	margin     float64
	passengers []passenger
	// leaving lists flows while they are moved, and scratch any others.
	leaving, scratch []Flow

	observer *observer
}

// New returns a solver for resources of the given number and first capacities. It sets room aside for so many flows.
func New(resources int, capacity func(ResourceID) float64, flows int) *Solver {
	return &Solver{
		resourceTable: resourceTable{resources: resources, capacity: capacity, pages: make([][]Resource, resources/pageSize+1)},
		flows:         slab.Make[flow](1 + flows)[:1],
		margin:        1 + tolerance,
		next:          infinity,
	}
}

// Add makes a flow that is not yet active. It keeps uses, in which each resource
// occurs once. The ceiling is finite, and no higher than any of them allows a lone flow.
func (s *Solver) Add(owner Owner, uses []Use, ceiling, work float64) Flow {
	id, f := s.newFlow()
	f.owner, f.uses, f.ownsUses, f.ceiling, f.left = owner, uses, false, ceiling, work
	return id
}

// AddCopy is like Add, but copies uses.
func (s *Solver) AddCopy(owner Owner, uses []Use, ceiling, work float64) Flow {
	id, f := s.newFlow()
	f.owner = owner
	s.Reshape(id, uses, ceiling, work)
	return id
}

func (s *Solver) newFlow() (Flow, *flow) {
	id := s.freeFlow
	if id == 0 {
		id, s.flows = Flow(len(s.flows)), slab.Grow(s.flows)
	}
	f := &s.flows[id]
	if s.freeFlow = Flow(f.owner); len(s.flows) >= slab.Large {
		slab.Prefetch(&s.flows[s.freeFlow])
	}
	if s.observer != nil {
		s.observer.added(id)
	}
	return id, f
}

// Reshape gives a flow that is not active a copy of new uses, a new ceiling and new work.
func (s *Solver) Reshape(id Flow, uses []Use, ceiling, work float64) {
	f := &s.flows[id]
	if !f.ownsUses {
		f.uses, f.ownsUses = nil, true
	}
	f.uses, f.ceiling, f.left = append(f.uses[:0], uses...), ceiling, work
}

// Owner returns the owner of a flow.
func (s *Solver) Owner(id Flow) Owner { return s.flows[id].owner }

// ActivateAll sets some flows going.
func (s *Solver) ActivateAll(flows []Flow) {
	for i, id := range flows {
		s.fetchAhead(flows, i)
		s.Activate(id)
	}
}

// Activate sets a flow going.
func (s *Solver) Activate(id Flow) {
	f := &s.flows[id]
	f.state, f.role, s.dirty = fresh, newcomer, true
	s.fresh = append(s.fresh, id)
	listed, ceiling := listing{id, f.life}, f.ceiling
	for _, use := range f.uses {
		r := use.Resource
		if r.count++; r.count == 1 {
			r.demand, r.first = use.Weight*ceiling, listed
			continue
		}
		if n := len(r.others); n < cap(r.others) {
			r.others = r.others[:n+1]
			r.others[n] = listed
		} else {
			s.relist(r, listed)
		}
		if h := r.hub; h != nil {
			h.total += use.Weight
			h.fresh += use.Weight
			f.role = atHub
		} else if r.demand += use.Weight * ceiling; r.isTight() {
			s.tight = append(s.tight, r)
		}
	}
}

// Suspend stops a flow if it is active, and returns the work that it has left.
func (s *Solver) Suspend(id Flow) float64 {
	f := &s.flows[id]
	if f.state == idle {
		return f.left
	}
	if f.role == inTeam {
		s.dismiss(id, f)
	}
	if f.state == fresh {
		s.place(id, f)
	}
	s.leave(id, f)
	s.unlist(id, f)
	return f.left
}

// unlist takes a flow that has left its hub off its resources.
func (s *Solver) unlist(id Flow, f *flow) {
	f.state, s.dirty = idle, true
	f.life++
	for _, use := range f.uses {
		r := use.Resource
		h := r.hub
		if r.count--; r.count == 0 {
			if r.others = r.others[:0]; h != nil {
				s.closeHub(h, f)
			}
		} else if h != nil {
			h.total -= use.Weight
			s.unload(h, f, use.Weight)
		} else {
			r.demand -= use.Weight * f.ceiling
		}
	}
	if s.observer != nil {
		s.observer.setLevel(s, id, 0)
	}
}

// Next returns the date at which the first flow ends, or +Inf. It holds after Solve.
func (s *Solver) Next() float64 { return s.next }

// An Ended flow is one that has done its work.
type Ended struct {
	Owner Owner
	// Bottleneck is where it lost most time, if the solver is told to Observe.
	Bottleneck ResourceID
}

// Advance moves the clock to now, which is not after Next. It removes the
// flows that end before the later date limit, and appends them to *ended.
func (s *Solver) Advance(now, limit float64, ended *[]Ended) {
	if s.now = now; s.next < limit {
		s.endAll(limit, ended)
	}
}

func (s *Solver) endAll(limit float64, ended *[]Ended) {
	due := s.leaving[:0]
	for ; s.loose.Next() < limit; s.loose.Pop() {
		if id, stamp := s.loose.First(); s.holds(id, stamp) {
			due = append(due, Flow(id))
		}
	}
	for s.agenda.Next() < limit {
		h := s.hubs[s.agenda.First()]
		s.agenda.Cancel(h.id)
		for left := h.count; left == h.count || left > 0 && s.firstEnd(h) < limit; left-- {
			id, _ := h.members.First()
			due = append(due, Flow(id))
			h.members.Pop()
		}
	}
	s.leaving = due
	for i, id := range due {
		s.fetchAhead(due, i)
		s.end(id, ended)
	}
}

// holds reports whether the flow of a queue's entry is still there.
func (s *Solver) holds(id agenda.ID, stamp uint32) bool { return s.flows[id].stint == stamp }

func (s *Solver) end(id Flow, ended *[]Ended) {
	f, bottleneck := &s.flows[id], NoResource
	if f.hub != nil || s.observer != nil {
		s.leave(id, f)
	}
	if s.unlist(id, f); s.observer != nil {
		bottleneck = s.observer.flows[id].bottleneck
	}
	*ended = append(*ended, Ended{f.owner, bottleneck})
	f.owner, s.freeFlow = Owner(s.freeFlow), id
}

// Solve works out the levels after flows have come and gone, and dates the flows again.
func (s *Solver) Solve() {
	if s.dirty {
		s.solve()
	}
}

func (s *Solver) solve() {
	if len(s.tight) > 0 {
		s.relieve()
	}
	for i, id := range s.fresh {
		s.fetchAhead(s.fresh, i)
		if f := &s.flows[id]; f.state == fresh {
			s.place(id, f)
		}
	}
	s.dirty, s.fresh = false, s.fresh[:0]
	if s.unsettled.first != nil || s.overfull.first != nil {
		s.settleAll()
	}
	if s.observer != nil {
		s.observer.solved(s)
	}
	if len(s.moved) > 0 {
		s.redate()
	}
	next := s.agenda.Next()
	for ; s.loose.Next() < next; s.loose.Pop() {
		if s.holds(s.loose.First()) {
			next = s.loose.Next()
			break
		}
	}
	s.next = next
}

// redate brings the agenda up to date with the hubs that have moved.
func (s *Solver) redate() {
	for _, h := range s.moved {
		if h.moved = false; h.count > 0 {
			s.agenda.Set(h.id, later(s.firstEnd(h), s.now))
		} else {
			s.agenda.Cancel(h.id)
		}
	}
	s.moved = s.moved[:0]
}

// later is max without its care for NaN and signed zeros, which is slow.
func later(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

var infinity = math.Inf(1)
