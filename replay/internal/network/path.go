package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
)

// A Path is a route as the real protocol sees it. Inside a host it is the host's memory. It never
// changes, so where the platform [Network.Varies] it is the route as it was when it was asked for.
type Path struct {
	// Latency and Bandwidth are what one connection gets on an empty network.
	Latency, Bandwidth float64
	// First is the link by which it leaves.
	First platform.LinkID
	// isLocal says that it lies inside a host.
	isLocal bool
	// queues says that its links have backlogs.
	queues bool
	// bound is Bandwidth, but for the shared links that follow a profile: they may yet become faster.
	bound float64
	// links are those that flows share, in order. pipes are the others, if their load is wanted.
	links []*link
	pipes *[]*link
	// back is set once it has been asked for.
	back *Path
}

func (p *Path) fatPipes() []*link {
	if p.pipes == nil {
		return nil
	}
	return *p.pipes
}

// A hostPair names a path.
type hostPair struct{ src, dst platform.HostID }

// maxPaths is when the cache of paths starts afresh.
const maxPaths = 1 << 17

var idealPath = Path{Bandwidth: math.Inf(1), First: platform.NoLink}

// Memory returns the link that stands for the memory of a host. These follow the platform's links.
func Memory(p *platform.Platform, host platform.HostID) platform.LinkID {
	return platform.LinkID(p.NumLinks()) + platform.LinkID(host)
}

// Varies reports whether the path between two hosts may change with time.
func (n *Network) Varies() bool { return n.profiles != nil }

// Path returns the path between two hosts.
func (n *Network) Path(src, dst platform.HostID) (*Path, error) {
	if n.Ideal {
		return &idealPath, nil
	}
	return n.cachedPath(src, dst)
}

func (n *Network) cachedPath(src, dst platform.HostID) (*Path, error) {
	key := hostPair{src, dst}
	if path := n.paths[key]; path != nil {
		return path, nil
	}
	path, err := n.buildPath(src, dst)
	if err != nil {
		return nil, err
	}
	if len(n.paths) >= maxPaths {
		clear(n.paths)
	}
	n.paths[key] = path
	return path, nil
}

// Paths returns the paths from src to dst and back.
func (n *Network) Paths(src, dst platform.HostID) (there, back *Path, err error) {
	if there, err = n.Path(src, dst); err != nil || n.Ideal {
		return there, there, err
	}
	if there.back == nil {
		there.back, err = n.Path(dst, src)
	}
	return there, there.back, err
}

func (n *Network) buildPath(src, dst platform.HostID) (*Path, error) {
	r := &n.Params.Real
	if src == dst {
		memory := n.linkOf(Memory(n.Platform, src))
		memory.perByte = 1 / r.MemoryBandwidth
		bandwidth := min(r.HostBandwidth, r.MemoryBandwidth)
		return &Path{Latency: r.HostLatency, Bandwidth: bandwidth, bound: bandwidth, First: memory.id, isLocal: true, links: []*link{memory}}, nil
	}

	path := &Path{Bandwidth: math.Inf(1), bound: math.Inf(1), First: platform.NoLink}
	hops, err := n.findLinks(src, dst, false, &path.Latency)
	if err != nil {
		return nil, err
	}
	path.Latency *= n.Latency
	path.queues = r.Queue > 0 || r.Burst > 0 || r.TwoWayLoss > 0
	path.links = make([]*link, 0, hops)
	for i, id := range n.routes.links {
		declared := n.link(id)
		if declared.Unsupported != nil {
			return nil, declared.Unsupported
		}
		bandwidth, latency := n.current(id, &declared)
		bandwidth *= n.Bandwidth
		path.Latency += latency * n.Latency

		share := 1.0
		if i == 0 {
			path.First = id
		}
		if i == 0 && min(src, dst) != fileServer {
			share = r.ConnectionShare
		}
		path.Bandwidth = min(path.Bandwidth, bandwidth*share)
		if declared.BandwidthProfile == nil || declared.FatPipe || share < 1 {
			path.bound = min(path.bound, bandwidth*share)
		}

		switch {
		case !declared.FatPipe:
			l := n.linkOf(id)
			l.perByte = 1 / bandwidth
			l.varies = declared.BandwidthProfile != nil
			path.links = append(path.links, l)
		case n.gauges != nil:
			if path.pipes == nil {
				path.pipes = new([]*link)
			}
			*path.pipes = append(*path.pipes, n.linkOf(id))
		}
	}
	return path, nil
}

// linkOf returns the state of a link, which it makes the first time.
func (n *Network) linkOf(id platform.LinkID) *link {
	l := n.linkByID[id]
	if l == nil {
		l = &link{id: id, number: eventq.ID(len(n.links))}
		l.drained = math.Inf(-1)
		n.linkByID[id] = l
		n.links = append(n.links, l)
		n.places = append(n.places, 0)
	}
	return l
}

// readBandwidth gives a link that is up to date the bandwidth that its profile has now.
func (n *Network) readBandwidth(l *link) {
	declared := n.Platform.Link(l.id)
	bandwidth, _ := n.current(l.id, &declared)
	l.perByte = 1 / (bandwidth * n.Bandwidth)
}

// changeLink follows an event of a link's profile. An idle link takes it up with its next flow.
func (n *Network) changeLink(id platform.LinkID) {
	clear(n.paths)
	l := n.linkByID[id]
	if l == nil || !l.varies {
		return
	}
	n.update(l)
	if len(l.flows) > 0 {
		n.readBandwidth(l)
		n.watch(l)
	}
}
