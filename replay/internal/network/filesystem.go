package network

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// The file system is one more link, and the far end of a route that has only it and the link of a host.
// Its flows are like those of messages, so the two share that link. No factor on the network applies to it.

// fileServer stands for the file system at one end of a route.
const fileServer platform.HostID = -2

// FileLink returns the link that stands for the file system. It follows the memories of the hosts.
func FileLink(p *platform.Platform) platform.LinkID {
	return platform.LinkID(p.NumLinks() + p.NumHosts())
}

// Access starts moving bytes from a host to the file system, or the other way. They have no delay.
func (n *Network) Access(id TransferID, host platform.HostID, bytes float64, writes bool) error {
	src, dst := fileServer, host
	if writes {
		src, dst = host, fileServer
	}
	if n.Params.Real.On() {
		path, err := n.cachedPath(src, dst)
		if err == nil {
			n.start(n.newFlow(maxmin.Owner(id), path, bytes, path.bound))
		}
		return err
	}
	r, err := n.findRoute(src, dst, delayed)
	if err != nil {
		return err
	}
	n.busy++
	flow := n.addFlow(id, r, bytes*r.penalty)
	if n.profiles != nil {
		n.profiles.set(flow, activity{src: src, dst: dst, how: delayed, penalty: r.penalty})
	}
	return n.activate(flow)
}

// findFileLinks is findLinks for a route to or from the file system. On an ideal network the host's link is no part of it.
func (n *Network) findFileLinks(src, dst platform.HostID, back bool) (forward int) {
	there, home := n.Platform.HostLink(max(src, dst))
	if src == fileServer {
		there, home = home, there
	}
	c := &n.routes
	if n.Ideal || there == platform.NoLink || home == platform.NoLink {
		c.links = append(c.links[:0], FileLink(n.Platform))
		return 1
	}
	c.links = append(c.links[:0], there, FileLink(n.Platform))
	if back {
		c.links = append(c.links, home)
	}
	return 2
}

// link is [platform.Platform.Link], which also knows that of the file system.
func (n *Network) link(id platform.LinkID) platform.Link {
	if id == FileLink(n.Platform) {
		return platform.Link{Bandwidth: n.Platform.FileSystem().Bandwidth / n.Bandwidth} // which its callers multiply again
	}
	return n.Platform.Link(id)
}

// filePenalty returns the penalty of the route that was found last, which leads to or from the file system.
// It is that of a message between two hosts with such a link, so that SimGrid's model favours neither.
func (n *Network) filePenalty() float64 {
	id := n.routes.links[0]
	if id == FileLink(n.Platform) {
		return 1
	}
	link := n.link(id)
	bandwidth, latency := n.current(id, &link)
	if latency == 0 {
		return 1
	}
	return 2 * (latency*n.Latency + n.Params.WeightS/(bandwidth*n.Bandwidth))
}
