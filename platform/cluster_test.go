package platform

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/testkit/platformgen"
)

func TestClusterRoutes(t *testing.T) {
	const (
		limited   = `limiter_link="1GBps" bb_bw="1GBps"`
		torus     = `topology="TORUS" topo_parameters="4,3"`
		fatTree   = `topology="FAT_TREE" topo_parameters="2;2,2;1,2;2,2"`
		dragonfly = `topology="DRAGONFLY" topo_parameters="2,1;2,1;2,1;1"`
	)
	// This leaves the numbers of a name, or a dragonfly link's kind and serial.
	filler := regexp.MustCompile(`^(c_)?link_(from_)?|_link_(from|in|between)_\S*[a-z]_\d+`)
	for _, test := range []struct{ attributes, from, to, want string }{
		{"", "n1", "n2", "1_UP 2_DOWN"},
		{limited, "n1", "n2", "1_limiter 1_UP c_backbone 2_DOWN 2_limiter"},
		{limited, "n1", "n1", "1_limiter 1_UP c_backbone 1_DOWN"},
		{limited + ` sharing_policy="SHARED"`, "n1", "n1", "1_limiter 1 c_backbone"},
		{limited + ` loopback_bw="1GBps"`, "n1", "n1", "1_loopback"},
		{torus, "n0", "n6", "0_to_1_UP 1_to_2_UP 2_to_6_UP"},
		{torus, "n6", "n0", "5_to_6_DOWN 4_to_5_DOWN 0_to_4_DOWN"},
		{torus, "n3", "n9", "3_to_0_UP 0_to_1_UP 9_to_1_DOWN"},
		{torus, "n3", "n3", ""},
		{torus + " " + limited, "n0", "n1", "0_limiter 0_to_1_UP 1_limiter"},
		{fatTree, "n0", "n1", "0_7_1_UP 1_7_2_DOWN"},
		{fatTree, "n0", "n3", "0_7_1_UP 7_4_11_UP 6_4_14_DOWN 3_6_7_DOWN"},
		{fatTree, "n3", "n0", "3_6_6_UP 6_5_12_UP 7_5_9_DOWN 0_7_1_DOWN"},
		{dragonfly, "n2", "n7", "local_2_UP green_9_UP black_13_DOWN blue_16_UP green_10_UP black_15_UP local_7_DOWN"},
		{dragonfly, "n2", "n3", "local_2_UP green_9_UP black_13_UP local_3_DOWN"},
		{dragonfly, "n2", "n1", "local_2_UP green_9_UP local_1_DOWN"},
	} {
		names, _ := routeOf(t, mustRead(t, file(cluster("0-11", test.attributes))), test.from, test.to)
		for i := range names {
			names[i] = filler.ReplaceAllString(names[i], "")
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%s, %s to %s: got %q, want %q", test.attributes, test.from, test.to, got, test.want)
		}
	}
}

func TestDefault(t *testing.T) {
	p := Default(12)
	if got := strings.Join(hostNames(p, p.Hosts()), " "); got != "n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11" {
		t.Errorf("the hosts are %s", got)
	}
	if names, latency := routeOf(t, p, "n2", "n10"); len(names) != 2 || latency != 2e-6 {
		t.Errorf("got %v, %g", names, latency)
	}
	if names, latency := routeOf(t, p, "n2", "n2"); len(names) != 1 || latency != 0 {
		t.Errorf("got %v, %g", names, latency)
	}
	if small, large := Default(-1).NumHosts(), Default(2e9).NumHosts(); small != 1 || large != maxHosts {
		t.Errorf("counts out of range gave %d and %d hosts", small, large)
	}
}

var largeClusters = map[string]string{
	"flat":      cluster("0-1048575", `bb_bw="1GBps" limiter_link="1GBps"`),
	"torus":     cluster("0-1048575", `topology="TORUS" topo_parameters="16,16,16,16,16"`),
	"fat-tree":  cluster("0-1048575", `topology="FAT_TREE" topo_parameters="3;64,128,128;1,32,64;1,2,2"`),
	"dragonfly": cluster("0-1048575", `topology="DRAGONFLY" topo_parameters="64,4;16,2;64,1;16"`),
}

func TestClustersCostNothingPerHostOrRoute(t *testing.T) {
	for kind, xml := range largeClusters {
		var p *Platform
		if bytes := allocated(func() { p = mustRead(t, file(zoneOf("z", "Full", xml))) }); bytes > 100<<10 {
			t.Errorf("%s: loading took %d bytes", kind, bytes)
		}
		links := make([]LinkID, 0, 64)
		if n := testing.AllocsPerRun(10, func() { links, _, _ = p.AppendRoute(links[:0], 17, 1000000) }); n != 0 || len(links) == 0 {
			t.Errorf("%s: %v allocations for the route %v", kind, n, links)
		}
	}
}

func BenchmarkAppendRoute(b *testing.B) {
	for kind, xml := range largeClusters {
		b.Run(kind, func(b *testing.B) {
			p, rng := mustRead(b, file(zoneOf("z", "Full", xml))), rand.NewPCG(1, 2)
			var links []LinkID
			for b.Loop() {
				pair := rng.Uint64()
				links, _, _ = p.AppendRoute(links[:0], HostID(pair>>44), HostID(pair&(1<<20-1)))
			}
		})
	}
}

func TestARoundTripCrossesBothTwinsOrNeither(t *testing.T) {
	twins := 0
	rapid.Check(t, func(t *rapid.T) {
		p := mustRead(t, platformgen.Random(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))).XML)
		for src := range HostID(p.NumHosts()) {
			for dst := range src + 1 {
				links, _, _ := p.AppendRoute(nil, src, dst)
				links, _, _ = p.AppendRoute(links, dst, src)
				for _, id := range links {
					twin := p.Twin(id)
					if twin == NoLink {
						continue
					}
					twins++
					if p.Twin(twin) != id || !slices.Contains(links, twin) || p.Link(twin).Bandwidth != p.Link(id).Bandwidth {
						t.Fatalf("from host %d to %d and back, %s has no twin %s", src, dst, p.LinkName(id), p.LinkName(twin))
					}
				}
			}
		}
	})
	if twins == 0 {
		t.Error("no link has a twin")
	}
}

func TestRandomPlatformsAreCoherent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		generated := platformgen.Random(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		p := mustRead(t, generated.XML)
		if got := hostNames(p, p.Hosts()); !slices.Equal(got, slices.Sorted(slices.Values(generated.Hosts))) {
			t.Fatalf("the hosts are %v, want %v", got, generated.Hosts)
		}
		if err := checkNames(p); err != nil {
			t.Fatalf("%v", err)
		}
		for src := range HostID(p.NumHosts()) {
			for dst := range HostID(p.NumHosts()) {
				// What the slice already holds must stay in front, even across Dijkstra zones.
				links, extra, err := p.AppendRoute([]LinkID{NoLink}, src, dst)
				if err != nil || slices.Index(links, NoLink) != 0 || len(links) == 1 && extra == 0 {
					t.Fatalf("%d to %d: %v, %g, %v", src, dst, links, extra, err)
				}
			}
		}
	})
}

// checkNames checks that the names of the first hosts and links lead back to them.
func checkNames(p *Platform) error {
	for id := range HostID(min(p.NumHosts(), 1000)) {
		if found, err := p.HostByName(p.HostName(id)); found != id {
			return fmt.Errorf("host %d is named %q, which leads to %d: %w", id, p.HostName(id), found, err)
		}
	}
	for id := range LinkID(min(p.NumLinks(), 1000)) {
		if found, _ := p.findLink(p.LinkName(id)); found != (linkRef{id: id}) {
			return fmt.Errorf("link %d is named %q, which leads to %+v", id, p.LinkName(id), found)
		}
	}
	return nil
}
