package platform

import (
	"fmt"
	"slices"
)

// zone is a node of the platform's tree. Its members are endpoints (in a leaf) or zones, never both.
type zone struct {
	name     string
	at       position
	parent   *zone
	depth    int
	member   int32 // its number within its parent
	members  int32
	children []*zone

	// cluster is set if a cluster element made the zone.
	cluster *clusterSpec

	// At most one of these is set; with none, the zone has no routes.
	topology topology
	graph    *graph
	star     *star
	wifi     *wifi

	bypasses     map[[2]endpoint][]LinkID
	zoneBypasses map[[2]*zone]*edge
}

// topology computes the routes of a cluster.
type topology interface {
	// appendRoute reports false if there is no route between the two members.
	appendRoute(links []LinkID, from, to int32) ([]LinkID, bool)
}

func (z *zone) contains(inner *zone) bool {
	for inner != nil && inner != z {
		inner = inner.parent
	}
	return inner == z
}

// AppendRoute appends the links from src to dst to links, and returns the extended slice. A link
// can occur more than once. The latency of the route is the sum over its links plus extraLatency,
// which only Vivaldi zones add. A route can be empty.
//
// It does not allocate for clusters if links has room.
func (p *Platform) AppendRoute(links []LinkID, src, dst HostID) (route []LinkID, extraLatency float64, err error) {
	if !p.hosts.has(src) || !p.hosts.has(dst) {
		return links, 0, position{file: p.name}.errorf("", "no route from host %d to host %d: the hosts are numbered 0 to %d",
			src, dst, p.hosts.count-1)
	}
	a, b := p.hosts.endpoint(src), p.hosts.endpoint(dst)
	if z := a.zone; z == b.zone && z.topology != nil && z.bypasses == nil {
		if route, ok := z.topology.appendRoute(links, a.member, b.member); ok {
			return route, 0, nil
		}
	}
	w := walk{platform: p, links: links, start: len(links)}
	if err := w.between(a, b, len(links), 0); err != nil {
		err.Cause = fmt.Sprintf("no route from %q to %q: %s", p.HostName(src), p.HostName(dst), err.Cause)
		return links, 0, err
	}
	return w.links, w.latency, nil
}

// EmptyRouteError says why the route between two hosts has neither a link nor a latency, and what to do.
func (p *Platform) EmptyRouteError(src, dst HostID) error {
	z := p.hosts.endpoint(src).zone
	at, remedy := position{file: p.name}, "declare a route between them"
	switch {
	case z.star != nil && z == p.hosts.endpoint(dst).zone:
		at = z.at
		remedy = fmt.Sprintf(`in zone %q a host is joined to the others by a <host_link id="%s" up="…" down="…"/>; add one for each host`, z.name, p.HostName(src))
	case src == dst:
		remedy = "give the host a loopback (loopback_bw of a cluster), or put one rank on each host"
	}
	return at.errorf(remedy, "the route from host %q to %q has no link", p.HostName(src), p.HostName(dst))
}

// walk is a route being put together.
type walk struct {
	platform *Platform
	links    []LinkID
	start    int // of this route within links
	latency  float64
	parts    int
}

// between appends the route from a to b. front is where a Dijkstra leaf inserts its part.
func (w *walk) between(a, b endpoint, front, depth int) *Error {
	w.parts++
	if depth > maxRouteDepth || w.parts > maxRouteParts || len(w.links)-w.start > maxRouteLinks {
		return a.zone.at.errorf("check that the gateways of each bypassZoneRoute lie inside its two zones",
			"the route through zone %q does not end", a.zone.name)
	}
	if a.zone == b.zone {
		return w.withinLeaf(a, b, front)
	}
	from, to := a.zone, b.zone
	for from.depth > to.depth {
		from = from.parent
	}
	for to.depth > from.depth {
		to = to.parent
	}
	for from.parent != to.parent {
		from, to = from.parent, to.parent
	}
	z := from.parent

	if bypass := z.bypassBetween(a.zone, b.zone); bypass != nil {
		// Unlike below, a host that is its own gateway still adds its route to itself.
		if err := w.between(a, bypass.exit, front, depth+1); err != nil {
			return err
		}
		w.links = append(w.links, bypass.links...)
		return w.between(bypass.entry, b, front, depth+1)
	}

	if z.graph == nil {
		return z.at.errorf(`give it routing="Full", "Floyd" or "Dijkstra", and zoneRoutes`,
			"zone %q cannot route between the zones that it holds", z.name)
	}
	var buffer [8]*edge
	path := z.graph.appendPath(buffer[:0], from.member, to.member)
	if len(path) == 0 {
		return z.at.errorf("add a zoneRoute that joins them",
			"zone %q has no zoneRoute from %q to %q", z.name, from.name, to.name)
	}
	if exit := path[0].exit; exit != a {
		if err := w.between(a, exit, front, depth+1); err != nil {
			return err
		}
	}
	local := len(w.links)
	for i, e := range path {
		if i > 0 && path[i-1].entry != e.exit {
			if err := w.between(path[i-1].entry, e.exit, local, depth+1); err != nil {
				return err
			}
		}
		w.links = append(w.links, e.links...)
	}
	if entry := path[len(path)-1].entry; entry != b {
		return w.between(entry, b, front, depth+1)
	}
	return nil
}

// bypassBetween returns the bypass of z that joins the nearest zones around two leaves, or nil.
func (z *zone) bypassBetween(fromLeaf, toLeaf *zone) *edge {
	if z.zoneBypasses == nil {
		return nil
	}
	var best *edge
	var bestRank [3]int
	for from, i := fromLeaf, 0; from != z; from, i = from.parent, i+1 {
		for to, j := toLeaf, 0; to != z; to, j = to.parent, j+1 {
			rank := [3]int{max(i, j), min(i, j), i}
			if bypass := z.zoneBypasses[[2]*zone{from, to}]; bypass != nil && (best == nil || slices.Compare(rank[:], bestRank[:]) < 0) {
				best, bestRank = bypass, rank
			}
		}
	}
	return best
}

func (w *walk) withinLeaf(a, b endpoint, front int) *Error {
	z := a.zone
	if links, ok := z.bypasses[[2]endpoint{a, b}]; ok {
		w.links = append(w.links, links...)
		return nil
	}
	switch {
	case z.topology != nil:
		var ok bool
		if w.links, ok = z.topology.appendRoute(w.links, a.member, b.member); !ok {
			return z.at.errorf("give it at least as many switches in a chassis as it has groups",
				"dragonfly %q has no switch for the link between their groups", z.name)
		}
	case z.graph != nil:
		return w.withinGraph(a, b, front)
	case z.star != nil:
		return w.withinStar(a, b)
	case z.wifi != nil:
		w.links = z.wifi.appendRoute(w.links, a, b)
	default:
		return z.at.errorf(`give it another routing, such as "Full"`, `zone %q has routing="None"`, z.name)
	}
	return nil
}

func (w *walk) withinGraph(a, b endpoint, front int) *Error {
	z := a.zone
	var buffer [16]*edge
	path := z.graph.appendPath(buffer[:0], a.member, b.member)
	// In a Full zone, a pair without a declared route has an empty one.
	if len(path) == 0 && z.graph.kind != full {
		return z.at.errorf("add a route that joins them", "no chain of routes in zone %q leads from %q to %q",
			z.name, w.platform.endpointName(a), w.platform.endpointName(b))
	}
	end := len(w.links)
	for _, e := range path {
		w.links = append(w.links, e.links...)
	}
	if z.graph.kind == dijkstra {
		// SimGrid puts this part before the earlier ones. Three reversals exchange the two in place.
		slices.Reverse(w.links[front:end])
		slices.Reverse(w.links[end:])
		slices.Reverse(w.links[front:])
	}
	return nil
}
