package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file moves the bytes of the real protocol. It has two ways to share links evenly.
//
// The solver gives max-min fair rates. A few flows need that, since the order in which they end decides what
// their ranks do next. But in a crowd each end changes the rates of many others, and an all-to-all takes minutes.
// So once the network is crowded, all its flows move to the links' own queues (queueing.go), which cost the same
// however many they are, and whose errors average out. The solver takes over again when the network is idle.
//
// Where handshakes wait in backlogs, the errors add up: an all-to-all ends a fifth too early. Such a network keeps the solver.
// The memory of a host is always a queue: where flows meet on one link, the two ways agree.

// The network is crowded when it has so many flows, and one more comes to a link that has so many.
const (
	crowdInNetwork = 128
	crowdOnLink    = 4
)

// A flow is bytes on their way along a path.
type flow struct {
	path *Path
	// piece is the bytes that are in the queues of its links, and left those that follow.
	piece, left float64
	// bound is its rate on an empty network.
	bound float64
	// owner is a transfer, or a pid, negated. In a free flow it is the next free one.
	owner maxmin.Owner
	// pending counts the links that have yet to pass the piece, and one more until it would end alone.
	pending int32
	// bottleneck is the link that has held it back, if any.
	bottleneck platform.LinkID
	// place is its index among the solved flows while it is one, and else the number of pieces that it has left.
	place int32
}

// A solvedFlow is one that the solver has.
type solvedFlow struct {
	id       eventq.ID
	inSolver maxmin.Flow
}

// traffic is the flows of the real protocol, and the links that they have used.
type traffic struct {
	paths    map[hostPair]*Path
	links    []*link
	linkByID map[platform.LinkID]*link
	flows    []flow
	freeFlow eventq.ID
	// solved are the flows between hosts that the solver has, and queued counts the others. One of the two is empty.
	solved []solvedFlow
	queued int
	// departures has, for each link that an overdue flow may be on, a date by which it must be brought up to date.
	departures eventq.Schedule
	places     eventq.Places
	// passed are the flows whose piece has ended, for the next instant.
	passed []eventq.ID
	// gauges is nil unless loads are wanted.
	gauges *gauges
}

// A Stream is bytes that flow on a path, from a date on.
type Stream struct {
	Path         *Path
	Volume, From float64
}

// Flow starts a stream. It reports whether the stream is active at once, and so will not be among Instant.Activated.
func (n *Network) Flow(id TransferID, s Stream) (active bool) {
	if s.Volume == 0 || s.Path.First == platform.NoLink {
		n.Signal(id, later(s.From, n.Now))
		return true
	}
	f := n.newFlow(maxmin.Owner(id), s.Path, s.Volume, s.Path.bound)
	if s.From <= n.Now {
		n.start(f)
		return true
	}
	n.delays.Push(s.From, f, 0)
	return false
}

// UseMemory wakes a process when it has moved so many bytes through the memory of its host, at no more than some rate.
func (n *Network) UseMemory(pid tracing.PID, host platform.HostID, bytes, rate float64) {
	path, _ := n.Path(host, host) // there always is one
	n.start(n.newFlow(maxmin.Owner(-pid), path, bytes, min(rate, n.Params.Real.MemoryBandwidth)))
}

func (n *Network) newFlow(owner maxmin.Owner, path *Path, volume, bound float64) eventq.ID {
	n.busy++
	id := n.freeFlow
	if id != 0 {
		n.freeFlow = eventq.ID(n.flows[id].owner)
	} else {
		id = eventq.ID(len(n.flows))
		n.flows = slab.Grow(n.flows)
	}
	f := &n.flows[id]
	f.path = path
	f.left = volume
	f.bound = bound
	f.owner = owner
	f.bottleneck = platform.NoLink
	return id
}

// start sets a flow going, once its latency is over.
func (n *Network) start(id eventq.ID) {
	f := &n.flows[id]
	if f.path.isLocal || n.queued > 0 || n.profiles != nil { // the solver is not told of profiles
		n.queue(id)
		return
	}

	fullest := int32(0)
	for _, l := range f.path.links {
		fullest = max(fullest, l.solved)
		l.solved++
	}
	f.place = int32(len(n.solved))
	n.solved = append(n.solved, solvedFlow{id, n.solver.AddCopy(maxmin.Owner(id), n.classOf(f.path), f.left)})
	if fullest >= crowdOnLink && len(n.solved) > crowdInNetwork && n.Params.Real.Queue == 0 {
		n.queueAll()
		return
	}
	n.solver.Activate(n.solved[f.place].inSolver)
}

// classOf describes a path to the solver, until the next call.
func (n *Network) classOf(path *Path) *maxmin.Class {
	c := &n.class
	c.Uses = c.Uses[:0]
	c.Bound = path.bound
	for _, l := range path.links {
		if l.resource == nil {
			l.resource = n.solver.Resource(maxmin.ResourceID(l.id))
		}
		if l.use < len(c.Uses) && c.Uses[l.use].Resource == l.resource { // the route takes it again
			c.Uses[l.use].Weight.Up++
			c.Bound = min(c.Bound, l.resource.Capacity/c.Uses[l.use].Weight.Up)
			continue
		}
		l.use = len(c.Uses)
		c.Uses = append(c.Uses, maxmin.Use{Weight: maxmin.Lanes{Up: 1}, Resource: l.resource})
	}
	for _, l := range path.fatPipes() {
		c.Uses = append(c.Uses, maxmin.Use{Weight: maxmin.Lanes{Up: 1}, Resource: n.solver.Resource(maxmin.ResourceID(l.id))})
	}
	return c
}

// queueAll moves what is left of each solved flow to the queues of its links.
func (n *Network) queueAll() {
	n.solver.Solve()
	for _, s := range n.solved {
		f := &n.flows[s.id]
		f.left = later(n.solver.Remove(s.inSolver), math.SmallestNonzeroFloat64)
		for _, l := range f.path.links {
			l.solved--
		}
		n.queue(s.id)
	}
	n.solved = n.solved[:0]
}

// endSolved turns the flows that the solver has ended, which are all that have arrived so far, into their transfers.
func (n *Network) endSolved() {
	for i := range n.instant.Arrived {
		arrival := &n.instant.Arrived[i]
		id := eventq.ID(arrival.Owner)
		f := &n.flows[id]
		for _, l := range f.path.links {
			l.solved--
		}
		last := n.solved[len(n.solved)-1]
		n.flows[last.id].place = f.place
		n.solved[f.place] = last
		n.solved = n.solved[:len(n.solved)-1]
		arrival.Owner = n.free(id)
	}
}

// free takes back a flow that has ended, and returns its owner.
func (n *Network) free(id eventq.ID) maxmin.Owner {
	f := &n.flows[id]
	owner := f.owner
	f.owner = maxmin.Owner(n.freeFlow)
	n.freeFlow = id
	return owner
}
