package platform

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func route(from, to, links string) string {
	return fmt.Sprintf(`<route src="%s" dst="%s"> %s </route>`, from, to, links)
}

// between returns a zoneRoute or a bypassZoneRoute whose ends are written "zone/gateway".
func between(element, from, to, links string) string {
	src, exit, _ := strings.Cut(from, "/")
	dst, entry, _ := strings.Cut(to, "/")
	return fmt.Sprintf(`<%s src="%s" dst="%s" gw_src="%s" gw_dst="%s"> %s </%[1]s>`, element, src, dst, exit, entry, links)
}

func TestZoneRoutes(t *testing.T) {
	chain := "@a @b @c ~x ~y ~z " + route("a", "b", "+x +y") + route("b", "c", "+z")
	sites := func(routing string) string {
		return zoneOf("A", "Full", "@a @g ~x "+route("a", "g", "+x")) + zoneOf("B", routing, "@b @h ~y "+route("b", "h", "+y")) +
			zoneOf("C", "None", "@c") + " ~w ~v " + between("zoneRoute", "A/g", "B/h", "+w") + between("zoneRoute", "B/b", "C/c", "+v")
	}
	duplex := `@a @b ~x <link id="d" bandwidth="1GBps" sharing_policy="SPLITDUPLEX"/>` +
		route("a", "b", `<link_ctn id="d" direction="UP"/> +x +d_UP`)
	star := `@a ~x <host_link id="a" up="x" down="x"/> <backbone id="bb" bandwidth="1GBps" latency="0"/>` +
		`<cabinet id="k" prefix="k" suffix="" radical="3-4" speed="1f" bw="1Bps" lat="0"/>`
	for _, test := range []struct{ name, routing, content, from, to, want string }{
		{"mirror", "Full", duplex, "b", "a", "d_UP x d_DOWN"},
		{"no chain in Full", "Full", chain, "a", "c", ""},
		{"implicit loopback", "Full", chain, "a", "a", "__loopback__"},
		{"Floyd", "Floyd", chain, "a", "c", "x y z"},
		{"Floyd prefers fewer links", "Floyd", chain + route("a", "c", "+x +x +x +x"), "a", "c", "x y z"},
		{"Floyd prefers a round trip", "Floyd", chain + route("c", "c", "+x +x +x"), "c", "c", "z z"},
		{"Dijkstra reverses edges", "Dijkstra", chain, "a", "c", "y x z"},
		{"bypass", "Floyd", chain + `<bypassRoute src="a" dst="c"> +y </bypassRoute>`, "a", "c", "y"},
		{"bypass is one-way", "Floyd", chain + `<bypassRoute src="a" dst="c"> +y </bypassRoute>`, "c", "a", "z y x"},
		{"gateways", "Full", sites("Full"), "a", "b", "x w y"},
		{"own gateways", "Full", sites("Full"), "g", "h", "w"},
		{"Dijkstra leaf goes first", "Full", sites("Dijkstra"), "a", "b", "y x w"},
		{"crossing", "Floyd", sites("Full"), "a", "c", "x w y v"},
		{"Dijkstra leaf in a crossing", "Floyd", sites("Dijkstra"), "a", "c", "x y w v"},
		{"zone bypass", "Full", sites("Full") + between("bypassZoneRoute", "A/a", "B/h", "+v"), "a", "b", "__loopback__ v y"},
		{"star", "Cluster", star, "a", "k4", "x bb link_k4_DOWN"},
		{"star lists a link once", "Cluster", star, "a", "a", "x bb"},
		{"star loopback", "Cluster", star + route("a", "a", "+link_k3_UP"), "a", "a", "link_k3_UP"},
	} {
		names, _ := routeOf(t, mustRead(t, file(zoneOf("top", test.routing, test.content))), test.from, test.to)
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestVivaldi(t *testing.T) {
	p := mustRead(t, file(zoneOf("v", "Vivaldi", `<peer id="a" speed="1f" bw_in="1Bps" bw_out="2Bps" coordinates="0 0 1"/>
		<peer id="b" speed="1f" bw_in="3Bps" bw_out="4Bps" coordinates="3 4 -2"/>`)))
	links, extra, err := p.AppendRoute(nil, 0, 1)
	if err != nil || extra != 0.008 || len(links) != 2 || p.Link(links[0]).Bandwidth != 2 || p.Link(links[1]).Bandwidth != 3 {
		t.Errorf("got %v, %g, %v", links, extra, err)
	}
}

func TestMissingRoutes(t *testing.T) {
	two := zoneOf("A", "Full", "@a") + zoneOf("B", "Full", "@b") + " ~x "
	for want, elements := range map[string]string{
		`p.xml:1: no route from "a" to "b"…no chain of routes in zone "z"…add a route`: zoneOf("z", "Floyd", "@a @b"),

		`no chain of routes`:           zoneOf("z", "Dijkstra", "@a @b"),
		`routing="None"`:               zoneOf("z", "None", "@a @b"),
		`"a" has no coordinates`:       zoneOf("z", "Vivaldi", "@a @b"),
		`no zoneRoute from "A" to "B"`: zoneOf("z", "Full", two),
		`cannot route between`:         zoneOf("z", "Cluster", two),
		`does not end…bypassZoneRoute`: zoneOf("z", "Full", two+between("bypassZoneRoute", "A/b", "B/a", "+x")),
		`dragonfly "c" has no switch`:  cluster("0-1", `topology="DRAGONFLY" topo_parameters="2,1;1,1;1,1;1"`),
	} {
		links, _, err := mustRead(t, file(elements)).AppendRoute([]LinkID{7}, 0, 1)
		wantError(t, err, want)
		if !slices.Equal(links, []LinkID{7}) {
			t.Errorf("%s: the slice became %v", want, links)
		}
	}
	_, _, err := Default(2).AppendRoute(nil, 0, 2)
	wantError(t, err, "numbered 0 to 1")
}

// TestFloydFollowsTheRecurrence holds the searches, made by racing goroutines, to plain Floyd–Warshall.
func TestFloydFollowsTheRecurrence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int32Range(1, 12).Draw(t, "members")
		g := &graph{kind: floyd}
		member := rapid.Int32Range(0, n-1)
		for range rapid.Int32Range(0, 5*n).Draw(t, "edges") {
			e := &edge{from: member.Draw(t, "from"), to: member.Draw(t, "to"), links: make([]LinkID, rapid.IntRange(1, 3).Draw(t, "cost"))}
			if !slices.ContainsFunc(g.edges, func(other *edge) bool { return other.from == e.from && other.to == e.to }) {
				g.add(e)
			}
		}
		g.seal(n)
		want := floydWarshall(n, g.edges)
		var got [3][12][12]int32
		var group sync.WaitGroup
		for copy := range got {
			group.Go(func() {
				for i := range n {
					for j := range n {
						got[copy][i][j] = g.lastEdge(i, j)
					}
				}
			})
		}
		group.Wait()
		if got != [3][12][12]int32{want, want, want} {
			t.Fatalf("got the last edges %v, want %v", got, want)
		}
	})
}

func floydWarshall(n int32, edges []*edge) (last [12][12]int32) {
	var cost [12][12]float64
	for i := range n {
		for j := range n {
			cost[i][j], last[i][j] = math.Inf(1), noEdge
		}
	}
	for i, e := range edges {
		cost[e.from][e.to], last[e.from][e.to] = float64(len(e.links)), int32(i)
	}
	for k := range n {
		for i := range n {
			for j := range n {
				if through := cost[i][k] + cost[k][j]; through < cost[i][j] {
					cost[i][j], last[i][j] = through, last[k][j]
				}
			}
		}
	}
	return last
}
