package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/tracing"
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
	// route is set if the path lasts for the whole run, and back once the way back is known to last too.
	route *route
	back  *Path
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

// Path returns the path between two hosts. Unless it lasts, it holds until the network is next used.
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

// LastingPaths returns the paths from src to dst and back, or nil for one that does not last.
func (n *Network) LastingPaths(src, dst platform.HostID) (there, back *Path, err error) {
	if there, err = n.lastingPath(src, dst); err != nil {
		return nil, nil, err
	}
	if there != nil && there.back != nil {
		return there, there.back, nil
	}
	back, err = n.lastingPath(dst, src)
	if there != nil {
		there.back = back
	}
	return there, back, err
}

func (n *Network) lastingPath(src, dst platform.HostID) (*Path, error) {
	path, err := n.Path(src, dst)
	if err != nil || path.route == nil {
		return nil, err
	}
	return path, nil
}

// Busy returns how much longer some link of a path has bytes to pass.
func (n *Network) Busy(path *Path) (seconds float64) {
	for _, b := range path.backlogs {
		seconds = later(seconds, b.drained-n.Now)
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

// wait returns how long a packet that is sent now spends in the link's queue.
func (n *Network) wait(b *backlog) float64 {
	if ahead := b.drained - later(b.fed, n.Now); ahead > 0 {
		return earlier(ahead, float64(n.Params.Real.Queue)*b.perByte)
	}
	return 0
}

// later is the counterpart of earlier.
func later(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// Pass returns the passage of a handshake, which waits on every link and adds to no queue.
func (n *Network) Pass(path *Path) Passage {
	passage, longest := Passage{Jam: platform.NoLink}, 0.0
	for _, b := range path.backlogs {
		wait := n.wait(b)
		passage.Wait += wait
		if wait > longest {
			longest, passage.Jam = wait, b.link
		}
	}
	return passage
}

// Enqueue adds a volume to the queues of a path. It waits only on the first
// link: a wait for a later one would leave those before it idle.
func (n *Network) Enqueue(path *Path, volume float64) Passage {
	if len(path.backlogs) == 0 {
		return Passage{Jam: platform.NoLink, Volume: volume}
	}
	passage := Passage{Wait: n.wait(path.backlogs[0]), Jam: platform.NoLink}
	if passage.Wait > 0 {
		passage.Jam = path.backlogs[0].link
	}
	burst, fed := float64(n.Params.Real.Burst), n.Now
	for _, b := range path.backlogs {
		b.fed = later(b.fed, fed)
		b.drained = later(b.drained, n.Now-burst*b.perByte) + volume*b.perByte
		fed = later(fed, b.drained)
		passage.Volume = later(passage.Volume, (b.drained-n.Now)/b.perByte)
	}
	if burst == 0 || passage.Volume > volume {
		passage.Volume = volume
	}
	return passage
}

// Signal makes a transfer without bytes arrive at a date that is not past.
func (n *Network) Signal(id TransferID, date float64) {
	n.busy++
	n.brief.Push(date, eventq.ID(id), arriveTimer)
}

// WakeSoon is like Wake, for the end of an overhead.
func (n *Network) WakeSoon(pid tracing.PID, date float64) {
	n.busy++
	n.brief.Push(date, eventq.ID(pid), wakeTimer)
}

// A Stream is bytes that flow on a connection, from a date on.
type Stream struct {
	Src, Dst     platform.HostID
	Volume, From float64
	// Path may be nil, and otherwise lasts.
	Path *Path
}

// Flow starts a stream between hosts that have a [Path]. It reports whether the
// stream is active at once, and so will not be among Instant.Activated.
func (n *Network) Flow(id TransferID, s Stream) (active bool) {
	if n.Ideal || s.Volume == 0 {
		n.Signal(id, max(s.From, n.Now))
		return true
	}
	var r *route
	if s.Path != nil {
		r = s.Path.route
	} else {
		r, _ = n.findRoute(s.Src, s.Dst, connected)
	}
	if r.penalty == 0 { // no links
		n.Signal(id, max(s.From, n.Now))
		return true
	}
	n.busy++
	flow := n.addFlow(id, r, s.Volume)
	if n.profiles != nil {
		n.profiles.set(flow, activity{src: s.Src, dst: s.Dst, how: connected, narrowest: r.narrowest, penalty: r.penalty})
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

// UseMemory wakes a process when it has moved so many bytes through the memory of its host, at no more than some rate.
func (n *Network) UseMemory(pid tracing.PID, host platform.HostID, bytes, rate float64) {
	n.busy++
	memory := n.solver.Resource(maxmin.ResourceID(Memory(n.Platform, host)))
	n.cpu.Uses = append(n.cpu.Uses[:0], maxmin.Use{Weight: maxmin.Lanes{Up: 1}, Resource: memory})
	n.cpu.Bound = min(rate, n.Params.Real.MemoryBandwidth)
	n.solver.Activate(n.solver.AddCopy(maxmin.Owner(-pid), &n.cpu, bytes))
}

// memoryRoute is the route of a connection inside a host.
func (n *Network) memoryRoute(host platform.HostID) route {
	c, link := &n.routes, Memory(n.Platform, host)
	bound := min(n.Params.Real.HostBandwidth, n.Params.Real.MemoryBandwidth)
	c.uses = append(c.uses[:0], maxmin.Use{Weight: maxmin.Lanes{Up: 1}, Resource: n.solver.Resource(maxmin.ResourceID(link))})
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
