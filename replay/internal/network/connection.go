package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// This file serves the real protocol, which keeps its own dates. Its flows share
// links evenly, and inside a host they use the host's memory in place of a route.

// A Path is what a connection knows of its route.
type Path struct {
	// Latency and Bandwidth are what one connection gets on an empty network.
	Latency, Bandwidth float64
	// First is the link by which it leaves, or the host's memory.
	First platform.LinkID
	// backlogs are those of its shared links in order, if the model needs them.
	backlogs []*backlog
}

// A backlog estimates a link's queue. Flows share bandwidth as a fluid and have no
// queue, but a packet waits for those that reached the link before it.
type backlog struct {
	link    platform.LinkID
	perByte float64
	// drained is when the link will have passed all that was sent its way, and fed when the links before it will have.
	drained, fed float64
}

var idealPath = Path{Bandwidth: math.Inf(1), First: platform.NoLink}

// Path returns the path between two hosts. It holds until the network is next used.
func (n *Network) Path(src, dst platform.HostID) (*Path, error) {
	if n.Ideal {
		return &idealPath, nil
	}
	r, err := n.findRoute(src, dst, connected)
	if err != nil {
		return nil, err
	}
	return r.path, nil
}

// Busy returns how much longer some link of a path has bytes to pass.
func (n *Network) Busy(path *Path) (seconds float64) {
	for _, b := range path.backlogs {
		seconds = max(seconds, b.drained-n.Now)
	}
	return seconds
}

// A Passage is what the queues of a path do to a message.
type Passage struct {
	// Wait is its time behind earlier messages, most of it on the link Jam.
	Wait float64
	Jam  platform.LinkID
	// Volume is what is left to flow once idle links have passed their burst.
	Volume float64
}

// Enqueue adds a volume to the queues of a path.
func (n *Network) Enqueue(path *Path, volume float64) Passage {
	passage := Passage{Jam: platform.NoLink}
	if len(path.backlogs) == 0 {
		passage.Volume = volume
		return passage
	}
	queue, burst := float64(n.Params.Real.Queue), float64(n.Params.Real.Burst)
	fed, longest := n.Now, 0.0
	for i, b := range path.backlogs {
		wait := min(b.drained-max(b.fed, n.Now), queue*b.perByte)
		if i > 0 && volume > 0 {
			wait = 0 // its flow must not leave the links before this one idle
		}
		passage.Wait += max(wait, 0)
		if wait > longest {
			longest, passage.Jam = wait, b.link
		}
		b.fed = max(b.fed, fed)
		b.drained = max(b.drained, n.Now-burst*b.perByte) + volume*b.perByte
		fed = max(fed, b.drained)
		passage.Volume = max(passage.Volume, min(volume, (b.drained-n.Now)/b.perByte))
	}
	return passage
}

// Signal makes a transfer without bytes arrive at a date that is not past.
func (n *Network) Signal(id TransferID, date float64) {
	n.busy++
	n.timers.Push(date, eventq.ID(id), arriveTimer)
}

// A Stream is bytes that flow on a connection, from a date on.
type Stream struct {
	Src, Dst     platform.HostID
	Volume, From float64
}

// Flow starts a stream between hosts that have a [Path]. It reports whether the
// stream is active at once, and so will not be among Instant.Activated.
func (n *Network) Flow(id TransferID, s Stream) (active bool) {
	if n.Ideal || s.Volume == 0 {
		n.Signal(id, max(s.From, n.Now))
		return true
	}
	r, _ := n.findRoute(s.Src, s.Dst, connected)
	if r.penalty == 0 { // no links
		n.Signal(id, max(s.From, n.Now))
		return true
	}
	n.busy++
	flow := n.addFlow(id, r, s.Volume)
	if n.profiles != nil {
		n.profiles.set(flow, activity{s.Src, s.Dst, connected, r.narrowest, r.penalty})
	} else if s.From <= n.Now {
		n.solver.Activate(flow)
		return true
	}
	n.delays.Push(max(s.From, n.Now), eventq.ID(flow), 0)
	return false
}

// Memory returns the link that stands for the memory of a host. These follow the platform's links.
func Memory(p *platform.Platform, host platform.HostID) platform.LinkID {
	return platform.LinkID(p.NumLinks()) + platform.LinkID(host)
}

// memoryRoute is the route of a connection inside a host.
func (n *Network) memoryRoute(host platform.HostID) route {
	c, link := &n.routes, Memory(n.Platform, host)
	bound := min(n.Params.Real.HostBandwidth, n.Params.Real.MemoryBandwidth)
	c.uses = append(c.uses[:0], maxmin.Use{Weight: 1, Resource: n.solver.Resource(maxmin.ResourceID(link))})
	c.path = Path{Latency: n.Params.Real.HostLatency, Bandwidth: bound, First: link, backlogs: c.path.backlogs[:0]}
	return route{latency: c.path.Latency, penalty: 1, narrowest: bound, Class: maxmin.Class{Uses: c.uses, Bound: bound}, path: &c.path}
}

// pathOf describes a route between hosts, whose links on the way there are given.
func (n *Network) pathOf(r *route, links []platform.LinkID) *Path {
	path := &n.routes.path
	*path = Path{Latency: r.latency, Bandwidth: r.Bound, First: platform.NoLink, backlogs: path.backlogs[:0]}
	if len(links) == 0 {
		path.Bandwidth = math.Inf(1)
		return path
	}
	path.First = links[0]
	if n.backlogs == nil {
		return path
	}
	for _, id := range links {
		link := n.Platform.Link(id)
		if link.FatPipe {
			continue
		}
		b := n.backlogs[id]
		if b == nil {
			b = &backlog{link: id, drained: math.Inf(-1)}
			n.backlogs[id] = b
		}
		bandwidth, _ := n.current(id, &link)
		b.perByte = 1 / (bandwidth * n.Bandwidth)
		path.backlogs = append(path.backlogs, b)
	}
	return path
}
