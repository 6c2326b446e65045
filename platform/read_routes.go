package platform

import (
	"fmt"
	"maps"
	"slices"
)

const declareFirst = "declare it before the element that names it"

func (r *reader) namedLink(name string) linkRef {
	ref, ok := r.findLink(name)
	if !ok && r.err == nil {
		r.failf(didYouMean(name, r.links.namesLike(name), declareFirst), "no link is named %.80q", name)
	}
	return ref
}

func (r *reader) namedEndpoint(e *element, attribute string) endpoint {
	name := e.text(attribute)
	found, ok := r.findEndpoint(name)
	switch {
	case ok || r.err != nil:
	case r.zones[name] != nil:
		e.failValue(attribute, "zones are joined by a zoneRoute, whose gateways are hosts or routers", "is a zone, not a host or a router")
	default:
		known := slices.AppendSeq(slices.Sorted(maps.Keys(r.routers)), r.hosts.namesLike(name))
		e.failValue(attribute, didYouMean(name, slices.Values(known), declareFirst), "names no host or router")
	}
	return found
}

// memberEndpoint resolves an attribute that must name an endpoint of z itself.
func (r *reader) memberEndpoint(e *element, attribute string, z *zone) endpoint {
	found := r.namedEndpoint(e, attribute)
	if r.err == nil && found.zone != z {
		e.failValue(attribute, "members of different zones are joined by a zoneRoute between those zones",
			fmt.Sprintf("is in zone %q, not in %q", found.zone.name, z.name))
	}
	return found
}

func (r *reader) namedZone(e *element, attribute string) *zone {
	name := e.text(attribute)
	z := r.zones[name]
	if z == nil && r.err == nil {
		e.failValue(attribute, didYouMean(name, slices.Values(slices.Sorted(maps.Keys(r.zones))), declareFirst), "names no zone or cluster")
	}
	return z
}

// readLinks reads the link_ctn children of a route, and gives the route's mirror too.
func (r *reader) readLinks(e *element) (links, mirror []LinkID) {
	r.forth, r.back = r.forth[:0], r.back[:0]
	e.children(func(item *element) {
		name := item.text("id")
		ref, direction := r.namedLink(name), item.choice("direction", "NONE", "UP", "DOWN")
		forth, back := ref.id, ref.id
		switch {
		case ref.duplex && direction == "NONE":
			r.failf(`add direction="UP" or direction="DOWN"`, "link %q is SPLITDUPLEX, and needs a direction", name)
		case !ref.duplex && direction != "NONE":
			r.failf(`remove the direction, or give the link sharing_policy="SPLITDUPLEX"`, "link %.80q has no directions", name)
		case direction == "UP":
			back++
		case direction == "DOWN":
			forth++
		}
		r.forth, r.back = append(r.forth, forth), append(r.back, back)
	})
	if len(r.forth) == 0 {
		r.failf(`list its links, as <link_ctn id="…"/>`, "<%s> has no link", e.name)
	}
	slices.Reverse(r.back)
	both := slices.Concat(r.forth, r.back)
	return slices.Clip(both[:len(r.forth)]), both[len(r.forth):]
}

// declare reads the links of an edge, and adds it to a graph with its mirror.
func (r *reader) declare(e *element, g *graph, forth edge) {
	symmetrical := e.choice("symmetrical", "YES", "NO") == "YES"
	links, mirror := r.readLinks(e)
	forth.links, forth.line = links, int32(e.at.line)
	both := [2]edge{forth, {from: forth.to, to: forth.from, links: mirror, line: forth.line}}
	g.add(&both[0])
	if symmetrical && forth.from != forth.to {
		if forth.gateways != nil {
			both[1].gateways = &gateways{exit: forth.entry, entry: forth.exit}
		}
		g.add(&both[1])
	}
}

// seal ends the routes of a zone that has a graph.
func (r *reader) seal(z *zone) {
	earlier, again := z.graph.seal(z.members)
	if again == nil {
		return
	}
	name := func(member int32) string {
		if len(z.children) > 0 {
			return z.children[member].name
		}
		return r.endpointName(endpoint{z, member})
	}
	r.fail(position{r.name, int(again.line)}.errorf(`a route also declares the way back, unless it has symmetrical="NO"`,
		"the route from %q to %q is already declared, on line %d", name(again.from), name(again.to), earlier.line))
}

func (r *reader) readRoute(e *element, z *zone) {
	from, to := r.memberEndpoint(e, "src", z), r.memberEndpoint(e, "dst", z)
	switch {
	case r.err != nil:
	case z.graph != nil:
		r.declare(e, z.graph, edge{from: from.member, to: to.member})
	case z.star != nil && from == to:
		links, _ := r.readLinks(e)
		z.star.loops[from.member] = appendOnce(nil, 0, links...)
	default:
		r.failf(`give it routing="Full", "Floyd" or "Dijkstra"`, "zone %q takes no route from %q to %q", z.name, e.text("src"), e.text("dst"))
	}
}

func (r *reader) readZoneRoute(e *element, z *zone) {
	if z.graph == nil {
		r.failf(`give it routing="Full", "Floyd" or "Dijkstra"`, "zone %q takes no zoneRoute", z.name)
	}
	end := func(attribute, gatewayAttribute string) (int32, endpoint) {
		child, gateway := r.namedZone(e, attribute), r.namedEndpoint(e, gatewayAttribute)
		if r.err != nil {
			return 0, gateway
		}
		if child.parent != z {
			e.failValue(attribute, "a zoneRoute joins two zones that its own zone holds directly", fmt.Sprintf("is not a child of zone %q", z.name))
		} else if !child.contains(gateway.zone) {
			e.failValue(gatewayAttribute, "name one of that zone's hosts or routers", fmt.Sprintf("is not inside zone %q", child.name))
		}
		return child.member, gateway
	}
	from, exit := end("src", "gw_src")
	to, entry := end("dst", "gw_dst")
	if r.err == nil {
		r.declare(e, z.graph, edge{from: from, to: to, gateways: &gateways{exit, entry}})
	}
}

func (r *reader) readBypass(e *element, z *zone) {
	pair := [2]endpoint{r.namedEndpoint(e, "src"), r.namedEndpoint(e, "dst")}
	if z.bypasses == nil {
		z.bypasses = map[[2]endpoint][]LinkID{}
	}
	if z.bypasses[pair] != nil {
		r.failSecondBypass(e)
	}
	z.bypasses[pair], _ = r.readLinks(e)
}

func (r *reader) readZoneBypass(e *element, z *zone) {
	pair := [2]*zone{r.namedZone(e, "src"), r.namedZone(e, "dst")}
	if z.zoneBypasses == nil {
		z.zoneBypasses = map[[2]*zone]*edge{}
	}
	if z.zoneBypasses[pair] != nil {
		r.failSecondBypass(e)
	}
	bypass := &edge{gateways: &gateways{r.namedEndpoint(e, "gw_src"), r.namedEndpoint(e, "gw_dst")}}
	bypass.links, _ = r.readLinks(e)
	z.zoneBypasses[pair] = bypass
}

func (r *reader) failSecondBypass(e *element) {
	r.failf("keep one of them", "a bypass from %.80q to %.80q is already declared", e.text("src"), e.text("dst"))
}
