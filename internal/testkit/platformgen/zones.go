package platformgen

import (
	"fmt"
	"slices"
	"strings"
)

func (g *generator) host(attributes string) string {
	name, speeds := g.name(pick(g, "h", "H", "node")), g.speed()
	if g.oneIn(4) {
		speeds += "," + g.speed()
		attributes += fmt.Sprintf(` pstate="%d"`, g.rng.IntN(2))
	}
	g.printf(`<host id="%s" speed="%s" core="%d"%s/>`, name, speeds, pick(g, 1, 1, 2, 4), attributes)
	g.hosts = append(g.hosts, name)
	return name
}

func (g *generator) router(attributes string) string {
	name := g.name("r")
	g.printf(`<router id="%s"%s/>`, name, attributes)
	return name
}

func (g *generator) link(policy string) string {
	name := g.name("l")
	g.printf(`<link id="%s" bandwidth="%s" latency="%s" sharing_policy="%s"/>`, name, g.bandwidth(), g.latency(), policy)
	return name
}

// links declares some links, and returns the link_ctn elements that can name them.
func (g *generator) links() []string {
	var uses []string
	for range g.between(2, 8) {
		policy := pick(g, "SHARED", "SHARED", "FATPIPE", "SPLITDUPLEX")
		attributes := `id="%s"`
		if policy == "SPLITDUPLEX" {
			attributes = pick(g, `id="%s" direction="UP"`, `id="%s" direction="DOWN"`, `id="%s_UP"`, `id="%s_DOWN"`)
		}
		uses = append(uses, "<link_ctn "+fmt.Sprintf(attributes, g.link(policy))+"/>")
	}
	return uses
}

func (g *generator) someOf(links []string) string {
	var list strings.Builder
	for range pick(g, 1, 1, 1, 2, 2, 3, 5) {
		list.WriteString(pick(g, links...))
	}
	return list.String()
}

// connect declares routes such that each of n members reaches all others: between every pair for
// Full routing, else along a random tree and a few more edges, some of them one-way.
func (g *generator) connect(routing string, n int, route func(from, to int, symmetrical string)) {
	order := g.rng.Perm(n)
	for i, a := range order {
		parent := g.rng.IntN(max(i, 1))
		for j, b := range order[:i] {
			switch needed := routing == "Full" || j == parent; {
			case needed && g.oneIn(4):
				route(a, b, "NO")
				route(b, a, "NO")
			case needed:
				route(a, b, "YES")
			case g.oneIn(3):
				route(b, a, pick(g, "YES", "YES", "NO"))
			}
		}
	}
}

func (g *generator) leaf(routing string) zone {
	z := zone{name: g.name("z")}
	g.printf(`<zone id="%s" routing="%s">`, z.name, routing)
	hosts := 0
	for hosts < 2 || len(z.endpoints) < 9 && !g.oneIn(4) {
		if g.oneIn(4) {
			z.endpoints = append(z.endpoints, g.router(""))
		} else {
			z.endpoints = append(z.endpoints, g.host(""))
			hosts++
		}
	}
	links := g.links()
	route := func(from, to int, symmetrical string) {
		g.printf(`<route src="%s" dst="%s" symmetrical="%s">%s</route>`, z.endpoints[from], z.endpoints[to], symmetrical, g.someOf(links))
	}
	g.connect(routing, len(z.endpoints), route)
	for i := range z.endpoints {
		if g.oneIn(4) {
			route(i, i, "NO")
		}
	}
	if g.oneIn(3) {
		g.printf(`<bypassRoute src="%s" dst="%s">%s</bypassRoute>`, pick(g, z.endpoints...), pick(g, z.endpoints...), g.someOf(links))
	}
	g.printf(`</zone>`)
	return z
}

func (g *generator) star() zone {
	z := zone{name: g.name("z")}
	g.printf(`<zone id="%s" routing="Cluster">`, z.name)
	var looped []string
	for range g.between(2, 4) {
		if g.oneIn(3) {
			prefix, suffix := g.name("n"), pick(g, "", ".lan")
			radical, names := g.radical(prefix, suffix, g.between(1, 4))
			g.printf(`<cabinet id="%s" prefix="%s" suffix="%s" radical="%s" speed="%s" bw="%s" lat="%s"/>`,
				g.name("k"), prefix, suffix, radical, g.speed(), g.bandwidth(), g.latency())
			z.endpoints, g.hosts = append(z.endpoints, names...), append(g.hosts, names...)
			continue
		}
		host, policy := g.host(""), pick(g, "SHARED", "SPLITDUPLEX", "FATPIPE")
		up := g.link(policy)
		down := up
		if policy == "SPLITDUPLEX" {
			up, down = up+"_UP", up+"_DOWN"
		} else if g.oneIn(2) {
			down = g.link(policy)
		}
		g.printf(`<host_link id="%s" up="%s" down="%s"/>`, host, up, down)
		z.endpoints = append(z.endpoints, host)
		if g.oneIn(3) {
			looped = append(looped, host)
		}
	}
	if g.oneIn(2) {
		z.endpoints = append(z.endpoints, g.router(""))
	}
	links := g.links()
	if !g.oneIn(3) {
		g.printf(`<backbone id="%s" bandwidth="%s" latency="%s"/>`, g.name("b"), g.bandwidth(), g.latency())
	}
	for _, host := range looped {
		g.printf(`<route src="%s" dst="%s" symmetrical="NO">%s</route>`, host, host, g.someOf(links))
	}
	g.printf(`</zone>`)
	return z
}

func (g *generator) vivaldi() zone {
	z := zone{name: g.name("z")}
	g.printf(`<zone id="%s" routing="Vivaldi">`, z.name)
	peers := !g.oneIn(3)
	for range g.between(2, 6) {
		// A height above 0 gives a host without links a latency to itself.
		coordinates := fmt.Sprintf(` coordinates="%.3f %.3f %.3f"`, g.rng.NormFloat64(), g.rng.NormFloat64(), pick(g, -1.0, 1)*(0.01+g.rng.Float64()))
		if !peers {
			z.endpoints = append(z.endpoints, g.host(coordinates))
			continue
		}
		name := g.name("p")
		g.printf(`<peer id="%s" speed="%s" bw_in="%s" bw_out="%s"%s/>`, name, g.speed(), g.bandwidth(), g.bandwidth(), coordinates)
		z.endpoints, g.hosts = append(z.endpoints, name), append(g.hosts, name)
	}
	g.printf(`</zone>`)
	return z
}

func (g *generator) nested(routing string, depth int) zone {
	z := zone{name: g.name("z")}
	g.printf(`<zone id="%s" routing="%s">`, z.name, routing)
	var gateways []string
	for range g.between(2, max(4-depth, 2)) {
		kinds := Kinds
		if depth >= 2 {
			kinds = Kinds[:leafKinds]
		}
		child := g.zone(pick(g, kinds...), depth+1)
		z.children, z.endpoints = append(z.children, child), append(z.endpoints, child.endpoints...)
		gateways = append(gateways, pick(g, child.endpoints...))
	}
	gateway := func(i int) string {
		// SimGrid's Dijkstra cannot cross a zone from one gateway to another.
		if routing == "Dijkstra" || g.oneIn(3) {
			return gateways[i]
		}
		return pick(g, z.children[i].endpoints...)
	}
	links := g.links()
	g.connect(routing, len(z.children), func(from, to int, symmetrical string) {
		g.printf(`<zoneRoute src="%s" dst="%s" gw_src="%s" gw_dst="%s" symmetrical="%s">%s</zoneRoute>`,
			z.children[from].name, z.children[to].name, gateway(from), gateway(to), symmetrical, g.someOf(links))
	})

	var bypassed [][2]string
	for range pick(g, 0, 0, 1, 4) {
		order := g.rng.Perm(len(z.children))
		from, to := g.descendant(z.children[order[0]]), g.descendant(z.children[order[1]])
		if pair := [2]string{from.name, to.name}; !slices.Contains(bypassed, pair) {
			bypassed = append(bypassed, pair)
			g.printf(`<bypassZoneRoute src="%s" dst="%s" gw_src="%s" gw_dst="%s">%s</bypassZoneRoute>`,
				from.name, to.name, pick(g, from.endpoints...), pick(g, to.endpoints...), g.someOf(links))
		}
	}
	g.printf(`</zone>`)
	return z
}

// descendant returns z or a zone inside it.
func (g *generator) descendant(z zone) zone {
	for len(z.children) > 0 && g.oneIn(2) {
		z = pick(g, z.children...)
	}
	return z
}
