package machine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/share"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// crossWeight is the load that a transfer puts on the way back, for its acknowledgements.
const crossWeight = 0.05

// A route is what all transfers between two hosts have in common. Shares are
// fair in share × penalty, which is therefore the solver's level.
type route struct {
	key              uint64
	latency, penalty float64
	ceiling          float64
	// narrowest is the least bandwidth on the way there.
	narrowest float64
	uses      []share.Use
}

// routeCache holds the routes in use. It is emptied when full, which bounds its memory.
type routeCache struct {
	slots  []int32 // open addressing: 1 + an index in routes
	routes []route
	// room is where the uses of the next routes go; held counts those of the cached ones.
	room []share.Use
	held int
	// links and uses are those of the route being built.
	links []platform.LinkID
	uses  []share.Use

	// The factors of the latest size. volume is the size on the wire over its bandwidth factor.
	bytes                 int64
	latencyFactor, volume float64
}

const (
	maxRoutes = 1 << 17
	maxUses   = 1 << 22
)

func (c *routeCache) init() { c.slots, c.bytes = make([]int32, 1<<10), -1 }

func (c *routeCache) clear() {
	for i := len(c.routes) - 1; i >= 0; i-- { // latest first, so that each is still found
		*c.slot(c.routes[i].key) = 0
	}
	c.routes, c.held = c.routes[:0], 0
}

func (c *routeCache) slot(key uint64) *int32 {
	const golden = 0x9e3779b97f4a7c15
	mask := len(c.slots) - 1
	i := int((key^key>>29)*golden>>40) & mask
	for c.slots[i] != 0 && c.routes[c.slots[i]-1].key != key {
		i = (i + 1) & mask
	}
	return &c.slots[i]
}

func (c *routeCache) add(r route) *route {
	if 4*len(c.routes) >= len(c.slots) {
		c.slots = make([]int32, 4*len(c.slots))
		for i := range c.routes {
			*c.slot(c.routes[i].key) = int32(i + 1)
		}
	}
	c.routes, c.held = slab.Grow(c.routes), c.held+len(r.uses)
	c.routes[len(c.routes)-1] = r
	*c.slot(r.key) = int32(len(c.routes))
	return &c.routes[len(c.routes)-1]
}

// keep returns a copy of uses that is never written again, since flows outlive the cache.
func (c *routeCache) keep(uses []share.Use) []share.Use {
	if len(c.room) < len(uses) {
		c.room = make([]share.Use, max(len(uses), 1<<10))
	}
	kept := c.room[:copy(c.room, uses)]
	c.room = c.room[len(kept):]
	return kept
}

// route returns the route between two hosts, which holds until the next call.
// undelayed says that the transfer's latency factor is 0.
func (m *Machine) route(src, dst platform.HostID, undelayed bool) (*route, error) {
	c := &m.routes
	key := uint64(src)<<32 | uint64(dst)
	if undelayed {
		key |= 1 << 63
	}
	if i := *c.slot(key); i != 0 {
		return &c.routes[i-1], nil
	}
	if len(c.routes) >= maxRoutes || c.held >= maxUses {
		c.clear()
	}
	r, err := m.buildRoute(src, dst, undelayed, 0)
	if err != nil {
		return nil, err
	}
	r.key = key
	return c.add(r), nil
}

// buildRoute works out a route as it is now. A positive narrowest replaces the route's own in its bound.
func (m *Machine) buildRoute(src, dst platform.HostID, undelayed bool, narrowest float64) (route, error) {
	c := &m.routes
	r := route{narrowest: math.Inf(1)}
	c.uses = c.uses[:0]
	forward, err := m.findLinks(src, dst, &r.latency)
	if err != nil || forward == 0 {
		return r, err
	}
	bound := math.Inf(1)
	for i, id := range c.links {
		link, err := m.link(id)
		if err != nil {
			return r, err
		}
		weight := crossWeight
		if i < forward {
			weight = 1
			r.latency += link.Latency
			r.penalty += m.Params.WeightS / link.Bandwidth
			r.narrowest = min(r.narrowest, link.Bandwidth)
		}
		if link.FatPipe {
			bound = min(bound, link.Bandwidth/weight)
			if m.profiles == nil && m.Load == nil {
				continue // it holds nobody back, and nobody asks who is on it
			}
			link.Bandwidth = math.Inf(1)
		}
		resource := m.solver.Resource(share.ResourceID(id))
		resource.Capacity = link.Bandwidth
		c.uses = append(c.uses, share.Use{Weight: weight, Resource: resource})
	}
	if r.penalty += r.latency; undelayed || r.latency == 0 {
		r.penalty = 1
	}
	bound = min(bound, cmp.Or(narrowest, r.narrowest))
	if r.latency > 0 && m.Params.TCPGamma > 0 {
		bound = min(bound, m.Params.TCPGamma/(2*r.latency))
	}
	uses := mergeUses(c.uses)
	for i := range uses {
		bound = min(bound, uses[i].Resource.Capacity/uses[i].Weight)
		uses[i].Weight /= r.penalty
	}
	r.uses, r.ceiling = c.keep(uses), bound*r.penalty
	return r, nil
}

// findLinks leaves in the cache the links to dst, whose number it returns, and
// then those of the way back. It sets the latency that is not that of a link.
func (m *Machine) findLinks(src, dst platform.HostID, latency *float64) (forward int, err error) {
	c, p := &m.routes, m.Platform
	if c.links, *latency, err = p.AppendRoute(c.links[:0], src, dst); err != nil {
		return 0, err
	}
	if forward = len(c.links); forward == 0 && *latency == 0 {
		remedy := "declare a route between them"
		if src == dst {
			remedy = "give the host a loopback (loopback_bw of a cluster), or put one rank on each host"
		}
		return 0, fmt.Errorf("%s: the route from host %q to %q has no link\n  %s", p.Name(), p.HostName(src), p.HostName(dst), remedy)
	}
	*latency *= m.Latency
	if m.Params.CrossTraffic && forward > 0 {
		if c.links, _, err = p.AppendRoute(c.links, dst, src); err != nil {
			return 0, fmt.Errorf("%w\n  (acknowledgements take this way back, unless network/crosstraffic is no)", err)
		}
	}
	return forward, nil
}

// mergeUses adds up the weights on each resource, in place.
func mergeUses(uses []share.Use) []share.Use {
	slices.SortStableFunc(uses, func(a, b share.Use) int { return int(a.Resource.ID() - b.Resource.ID()) })
	merged := uses[:0]
	for _, use := range uses {
		if n := len(merged); n > 0 && merged[n-1].Resource == use.Resource {
			merged[n-1].Weight += use.Weight
		} else {
			merged = append(merged, use)
		}
	}
	return merged
}

// link returns a link as it is now.
func (m *Machine) link(id platform.LinkID) (platform.Link, error) {
	link := m.Platform.Link(id)
	if link.Unsupported != nil {
		return link, link.Unsupported
	}
	if id == m.Platform.Loopback() {
		link.Bandwidth, link.Latency = m.Params.LoopbackBandwidth, m.Params.LoopbackLatency
	}
	if link.BandwidthProfile != nil {
		link.Bandwidth = m.follow(subject{share.ResourceID(id), rate}, link.BandwidthProfile, link.Bandwidth)
	}
	if link.LatencyProfile != nil {
		link.Latency = m.follow(subject{share.ResourceID(id), latency}, link.LatencyProfile, link.Latency)
	}
	link.Bandwidth *= m.Bandwidth
	link.Latency *= m.Latency
	return link, nil
}
