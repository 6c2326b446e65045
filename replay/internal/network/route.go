package network

import (
	"cmp"
	"fmt"
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// This file builds the routes of SimGrid's protocol, with their weights and their cross traffic.
// The real protocol has neither. It shares the functions that find and read links, and has its own paths (path.go).

// crossWeight is the load that a transfer puts on the way back, for its acknowledgements.
const crossWeight = 0.05

// A weighting is the way in which a flow takes its part of a route.
type weighting uint8

const (
	delayed   weighting = iota // the longer the route, the less
	undelayed                  // evenly, for a latency factor of 0
)

// A routeKey names a route in the cache.
type routeKey struct {
	src, dst platform.HostID
	how      weighting
}

// A route is what all transfers between two hosts have in common. Shares are
// fair in share × penalty, which is therefore the solver's rate.
type route struct {
	key              routeKey
	latency, penalty float64
	// narrowest is the least bandwidth on the way there.
	narrowest float64
	maxmin.Class
}

// routeCache holds the routes in use, up to a bound: in a larger cache a route takes longer to find than to build.
type routeCache struct {
	slots  []*route // open addressing
	routes []*route
	// The next routes go in spare and their uses in room. Neither is written again, since flows outlive the cache.
	spare []route
	room  []maxmin.Use
	// held counts the uses of the cached routes.
	held int
	// refused counts the routes that have found the cache full.
	refused int
	// built, links and uses are those of the latest route that was built.
	built route
	links []platform.LinkID
	uses  []maxmin.Use
	// places indexes uses, if they are many.
	places map[*maxmin.Resource]int
}

const (
	maxRoutes = 1 << 15
	maxUses   = 1 << 20
	// maxRefused is when a full cache starts afresh, in case the program has moved on to other peers.
	maxRefused = 32 * maxRoutes
)

func (c *routeCache) init() { c.slots = make([]*route, 1<<10) }

func (c *routeCache) clear() {
	for i := len(c.routes) - 1; i >= 0; i-- { // latest first, so that each is still found
		*c.slot(c.routes[i].key) = nil
	}
	c.routes = c.routes[:0]
	c.held, c.refused = 0, 0
}

func (c *routeCache) slot(key routeKey) **route {
	// Neighbours fill runs of slots, so a search strides over them.
	const stride = 389
	mask := len(c.slots) - 1
	i := int(slab.HashPair(key.src, key.dst, uint64(key.how))) & mask
	for c.slots[i] != nil && c.slots[i].key != key {
		i = (i + stride) & mask
	}
	return &c.slots[i]
}

// add keeps a copy of the route that was built last.
func (c *routeCache) add() *route {
	if 4*len(c.routes) >= len(c.slots) {
		c.slots = make([]*route, 4*len(c.slots))
		for _, r := range c.routes {
			*c.slot(r.key) = r
		}
	}
	if len(c.spare) == 0 {
		c.spare = make([]route, 1<<9)
	}
	if len(c.room) < len(c.built.Uses) {
		c.room = make([]maxmin.Use, max(len(c.built.Uses), 1<<11))
	}
	r, n := &c.spare[0], copy(c.room, c.built.Uses)
	*r, c.spare = c.built, c.spare[1:]
	r.Uses, c.room = c.room[:n], c.room[n:]
	c.routes, c.held = append(c.routes, r), c.held+n
	*c.slot(r.key) = r
	return r
}

// findRoute returns the route between two hosts. One that the cache has no room for holds only until the next call.
func (n *Network) findRoute(src, dst platform.HostID, how weighting) (*route, error) {
	c := &n.routes
	key := routeKey{src, dst, how}
	if r := *c.slot(key); r != nil {
		return r, nil
	}
	var err error
	if c.built, err = n.buildRoute(src, dst, how, 0); err != nil {
		return nil, err
	}
	if len(c.routes) >= maxRoutes || c.held >= maxUses {
		c.refused++
		if c.refused < maxRefused {
			return &c.built, nil
		}
		c.clear()
	}
	c.built.key = key
	return c.add(), nil
}

// buildRoute works out a route as it is now, whose uses hold until the next call.
// A positive narrowest replaces the route's own in its bound.
func (n *Network) buildRoute(src, dst platform.HostID, how weighting, narrowest float64) (route, error) {
	c := &n.routes
	r := route{narrowest: math.Inf(1)}
	c.uses, c.places = c.uses[:0], nil
	back := n.Params.CrossTraffic
	forward, err := n.findLinks(src, dst, back, &r.latency)
	if err != nil {
		return r, err
	}
	// A what-if leaves traffic inside a host alone: it gets the figures that were
	// declared, and takes the same fraction of each link as it did.
	scale := n.Scale
	if src == dst {
		scale = Scale{Bandwidth: 1, Latency: 1}
	}
	r.latency *= scale.Latency
	if forward == 0 {
		return r, nil
	}
	bound := math.Inf(1)
	for i, id := range c.links {
		link := n.link(id)
		if link.Unsupported != nil {
			return r, link.Unsupported
		}
		unscaled, latency := n.current(id, &link)
		bandwidth := unscaled * scale.Bandwidth
		weight := crossWeight
		if i < forward {
			weight = 1
			r.latency += latency * scale.Latency
			r.penalty += n.Params.WeightS / bandwidth
			r.narrowest = min(r.narrowest, bandwidth)
		}
		if link.FatPipe {
			bound = min(bound, bandwidth/weight)
			if n.profiles == nil && n.Load == nil {
				continue // it holds nobody back, and nobody asks who is on it
			}
			bandwidth, unscaled = math.Inf(1), math.Inf(1)
		}
		use := n.useOf(id, weight, back)
		if link.BandwidthProfile != nil {
			use.Resource.Capacity = unscaled * n.Bandwidth
		}
		if j := c.placeOf(use.Resource); j < len(c.uses) {
			c.uses[j].Weight = c.uses[j].Weight.Plus(use.Weight)
			use = c.uses[j]
		} else {
			c.uses = append(c.uses, use)
		}
		bound = min(bound, bandwidth/use.Weight.Most())
	}
	r.penalty += r.latency
	if how != delayed || r.latency == 0 {
		r.penalty = 1
	}
	bound = min(bound, cmp.Or(narrowest, r.narrowest))
	if min(src, dst) == fileServer {
		r.penalty = n.filePenalty()
	} else if r.latency > 0 && n.Params.TCPGamma > 0 {
		bound = min(bound, n.Params.TCPGamma/(2*r.latency))
	}
	for i := range c.uses {
		c.uses[i].Weight = c.uses[i].Weight.Times(n.Bandwidth / scale.Bandwidth / r.penalty)
	}
	r.Uses, r.Bound = c.uses, bound*r.penalty
	return r, nil
}

// useOf returns the use of a link. If all flows load their way back, twin links have the same flows and are one resource.
func (n *Network) useOf(id platform.LinkID, weight float64, back bool) maxmin.Use {
	lanes := maxmin.Lanes{Up: weight}
	if back && n.profiles == nil {
		if twin := n.Platform.Twin(id); twin != platform.NoLink && twin < id {
			id, lanes = twin, maxmin.Lanes{Down: weight}
		}
	}
	return maxmin.Use{Weight: lanes, Resource: n.solver.Resource(maxmin.ResourceID(id))}
}

// findLinks leaves in the cache the links to dst, whose number it returns, and
// then, if asked, those of the way back. It sets the latency that is not that of a link.
func (n *Network) findLinks(src, dst platform.HostID, back bool, latency *float64) (forward int, err error) {
	if min(src, dst) == fileServer {
		return n.findFileLinks(src, dst, back), nil
	}
	c, p := &n.routes, n.Platform
	if c.links, *latency, err = p.AppendRoute(c.links[:0], src, dst); err != nil {
		return 0, err
	}
	forward = len(c.links)
	if forward == 0 && *latency == 0 {
		return 0, p.EmptyRouteError(src, dst)
	}
	if back && forward > 0 {
		if c.links, _, err = p.AppendRoute(c.links, dst, src); err != nil {
			return 0, fmt.Errorf("%w\n  (acknowledgements take this way back, unless network/crosstraffic is no)", err)
		}
	}
	return forward, nil
}

// placeOf returns the place of a resource in the uses being built, or their number if it is new.
func (c *routeCache) placeOf(r *maxmin.Resource) int {
	const few = 64
	for i := range min(len(c.uses), few) {
		if c.uses[i].Resource == r {
			return i
		}
	}
	if len(c.uses) >= few {
		if i, ok := c.places[r]; ok {
			return i
		}
		if c.places == nil {
			c.places = map[*maxmin.Resource]int{}
		}
		c.places[r] = len(c.uses)
	}
	return len(c.uses)
}

// declared returns the bandwidth and the latency of a link, before profiles and factors.
func (n *Network) declared(id platform.LinkID, link *platform.Link) (bandwidth, latency float64) {
	if id == n.Platform.Loopback() {
		return n.Params.LoopbackBandwidth, n.Params.LoopbackLatency
	}
	return link.Bandwidth, link.Latency
}

// current returns the bandwidth and the latency of a link as they are now, before factors.
func (n *Network) current(id platform.LinkID, link *platform.Link) (float64, float64) {
	bandwidth, delay := n.declared(id, link)
	if link.BandwidthProfile != nil {
		bandwidth = n.follow(subject{maxmin.ResourceID(id), rate}, link.BandwidthProfile, bandwidth)
	}
	if link.LatencyProfile != nil {
		delay = n.follow(subject{maxmin.ResourceID(id), latency}, link.LatencyProfile, delay)
	}
	return bandwidth, delay
}

// capacity returns what the solver may share of a link without a profile. Others get theirs when they are used.
func (n *Network) capacity(r maxmin.ResourceID) float64 {
	if platform.LinkID(r) == FileLink(n.Platform) {
		return n.Platform.FileSystem().Bandwidth
	}
	if r >= n.firstCPU {
		return 0
	}
	link := n.Platform.Link(platform.LinkID(r))
	if link.FatPipe {
		return math.Inf(1)
	}
	bandwidth, _ := n.declared(platform.LinkID(r), &link)
	return bandwidth * n.Bandwidth
}
