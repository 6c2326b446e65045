// Package maxmin divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// Every flow runs at a level. It loads each resource that it uses with its
// weight there times its level, and does that much work per second. Levels
// rise together until a flow reaches its ceiling or one of its resources fills.
//
// Four ideas keep the cost of an event local:
//
//   - A resource that could serve all its flows at their ceilings holds nobody
//     back, and is only a list and a sum. Any other resource is tight.
//   - A few flows that contend only with each other are a team, which is solved
//     directly. A tight resource gets a hub only if its flows are no team.
//   - The flows that a hub holds back, its members, share its level and its
//     virtual clock, so a new level is one update however many they are.
//   - A hub knows the members of other hubs that cross it only by their total
//     weight, so a new level costs one update for each hub downstream.
package maxmin

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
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
	// hub holds the flow back. With none a placed flow is loose, and runs at level, which is its ceiling unless it is in a team.
	hub   *hub
	level float64
	// A free flow links to the next through owner.
	owner Owner
	// life stamps it in the lists of its resources, and stint in the queue of its hub or of the loose.
	life, stint uint32
	// mate is the other flow of a pair.
	mate  Flow
	state state
	role  role
	// ownsUses says that no other flow has these uses, so that the next one can take their memory.
	ownsUses bool
	// place is where it last was in a team.
	place uint8
	// paces counts the times that a team has changed its level.
	paces uint8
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
	unhindered role = iota
	paired          // it is one of a team of two, which know each other
	inTeam
	atHub // it crosses a hub, or has done so
)

// A Solver holds resources and flows.
type Solver struct {
	resourceTable
	now      float64
	flows    []flow
	freeFlow Flow
	hubs     []*hub
	freeHubs []*hub

	// loose has the end of each loose flow, and agenda that of the first member of each hub.
	loose  eventq.Queue
	agenda eventq.Schedule

	// What Solve has to do.
	dirty               bool
	fresh               []Flow
	reviewed            []*Resource
	unsettled, overfull hubQueue
	moved               []*hub
	next                float64

	// margin is one plus the tolerance.
	margin     float64
	passengers []passenger
	// leaving lists flows while they are moved, and scratch any others.
	leaving, scratch []Flow
	team             team

	observer *observer
}

// New returns a solver for resources of the given number and first capacities. It sets room aside for so many flows.
func New(resources int, capacity func(ResourceID) float64, flows int) *Solver {
	return &Solver{
		resourceTable: resourceTable{resources: resources, capacity: capacity, pages: make([][]Resource, resources/pageSize+1)},
		flows:         make([]flow, 1+flows)[:1],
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

// ActivateAll sets going the flows that some entries name.
func (s *Solver) ActivateAll(flows []eventq.Entry) {
	for i := range flows {
		if len(s.flows) >= slab.Large {
			s.fetchEntries(slab.Batch(flows, i))
		}
		s.Activate(Flow(flows[i].ID))
	}
}

// Activate sets a flow going.
func (s *Solver) Activate(id Flow) {
	s.dirty, s.fresh = true, append(s.fresh, id)
	f := &s.flows[id]
	f.state, f.role, f.paces, f.level = fresh, unhindered, 0, f.ceiling
	l, uses, ceiling := listing{id, f.life}, f.uses, f.ceiling
	// A loop that calls nothing keeps its values in registers.
	for i := range uses {
		if !uses[i].takeIdle(l, ceiling) {
			s.list(f, l, uses[i:])
			return
		}
	}
}

// takeIdle lists a flow on a resource if it is the only one.
func (u *Use) takeIdle(l listing, ceiling float64) bool {
	r := u.Resource
	if r.count != 0 {
		return false
	}
	r.count, r.listed, r.demand, r.few[0] = 1, 1, u.Weight*ceiling, l
	return true
}

func (s *Solver) list(f *flow, l listing, uses []Use) {
	pairing := pairing{level: infinity}
	for _, use := range uses {
		if use.takeIdle(l, f.ceiling) {
			continue
		}
		r := use.Resource
		if r.listed == 1 {
			r.few[1] = l
		} else {
			if r.listed == r.room() {
				s.makeRoom(r)
			}
			*r.listing(r.listed) = l
		}
		r.listed++
		r.count++
		if h := r.hub; h != nil {
			h.total += use.Weight
			h.fresh += use.Weight
			f.role = atHub
			continue
		}
		others := r.demand
		if r.demand += use.Weight * f.ceiling; r.isTight() {
			pairing = s.consider(pairing, use, others)
		}
	}
	if pairing.mate != 0 && !s.pair(l.flow, f, pairing) {
		s.reviewTight(f)
	}
}

// Suspend stops a flow if it is active, and returns the work that it has left.
func (s *Solver) Suspend(id Flow) float64 {
	f := &s.flows[id]
	if f.state == idle {
		return f.left
	}
	if f.state == fresh {
		s.place(id, f)
	}
	s.leave(id, f)
	if s.unlist(f, 0); s.observer != nil {
		s.observer.setLevel(s, id, 0)
	}
	return f.left
}

// unlist takes a flow that has left its hub off its resources. Those that end before limit are about to follow.
func (s *Solver) unlist(f *flow, limit float64) {
	f.state, s.dirty = idle, true
	f.life++
	if f.role > paired {
		s.unlistContended(f)
		return
	}
	ceiling := f.ceiling
	for _, use := range f.uses {
		use.Resource.count--
		use.Resource.demand -= use.Weight * ceiling
	}
	if f.role == paired {
		s.unpair(f.mate, limit)
	}
}

func (s *Solver) unlistContended(f *flow) {
	for _, use := range f.uses {
		r := use.Resource
		h := r.hub
		switch r.count--; {
		case h != nil && r.count == 0:
			s.closeHub(h, f)
		case h != nil:
			h.total -= use.Weight
			s.unload(h, f, use.Weight)
		case r.count > 0:
			if r.isTight() {
				s.review(r)
			}
			r.demand -= use.Weight * f.ceiling
		}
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
	for s.loose.Next() < limit {
		due := s.loose.Take(limit)
		for i := range due {
			if len(s.flows) >= slab.Large {
				s.fetchEntries(slab.Batch(due, i))
			}
			if s.holds(due[i]) {
				s.end(Flow(due[i].ID), limit, ended)
			}
		}
	}
	if s.agenda.Next() < limit {
		s.endMembers(limit, ended)
	}
}

func (s *Solver) endMembers(limit float64, ended *[]Ended) {
	due := s.leaving[:0]
	for s.agenda.Next() < limit {
		h := s.hubs[s.agenda.First()]
		s.agenda.Cancel(h.id)
		for left := h.count; left == h.count || left > 0 && s.firstEnd(h) < limit; left-- {
			due = append(due, Flow(h.members.First().ID))
			h.members.Pop()
		}
	}
	s.leaving = due
	for i, id := range due {
		s.fetchAhead(due, i)
		s.end(id, limit, ended)
	}
}

// holds reports whether the flow of a queue's entry is still there.
func (s *Solver) holds(e eventq.Entry) bool { return s.flows[e.ID].stint == e.Stamp }

func (s *Solver) end(id Flow, limit float64, ended *[]Ended) {
	f, bottleneck := &s.flows[id], NoResource
	if f.hub != nil || s.observer != nil {
		s.leave(id, f)
	}
	if s.unlist(f, limit); s.observer != nil {
		s.observer.setLevel(s, id, 0)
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
	if len(s.reviewed) > 0 {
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
