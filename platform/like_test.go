package platform

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func textOf(t *testing.T, m Machine) string {
	t.Helper()
	var text strings.Builder
	if err := m.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// linksOf returns the links from one host to another, without their names.
func linksOf(t *testing.T, p *Platform, from, to HostID) (links []Link) {
	t.Helper()
	route, _, err := p.AppendRoute(nil, from, to)
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range route {
		link := p.Link(id)
		link.Latency = math.Round(link.Latency * 1e15)
		links = append(links, link)
	}
	return links
}

func TestAClusterThatIsLikeAnotherHasTheSameHostsAndRoutes(t *testing.T) {
	for _, attributes := range []string{
		`bb_bw="3GBps" bb_lat="7us" limiter_link="1.5GBps"`,
		`bb_bw="3GBps" bb_sharing_policy="FATPIPE" sharing_policy="SHARED" pstate="1"`,
		`loopback_bw="33GBps" loopback_lat="20ns" topology="FAT_TREE" topo_parameters="3;2,2,2;1,2,1;1,1,2"`,
		`topology="TORUS" topo_parameters="4,2" limiter_link="2GBps"`,
		`topology="DRAGONFLY" topo_parameters="2,3;2,2;2,1;1"`,
	} {
		p := mustRead(t, `<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-7" core="4" speed="98.095Mf,50Mf"
			bw="1.23456GBps" lat="1.2345us" `+attributes+`><prop id="wattage_per_state" value="100:120:200, 93:170"/></cluster></platform>`)
		like := mustRead(t, textOf(t, MachineLike(p)))
		for from := range HostID(8) {
			if got, want := like.Host(from), p.Host(from); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: the host is %v, not %v", attributes, got, want)
			}
			for to := range HostID(8) {
				if got, want := linksOf(t, like, from, to), linksOf(t, p, from, to); !slices.Equal(got, want) {
					t.Fatalf("%s: the route from %d to %d is %v, not %v", attributes, from, to, got, want)
				}
			}
		}
		if len(like.Warnings()) > 0 {
			t.Errorf("%s: %v", attributes, like.Warnings())
		}
	}
}

func TestAFasterMachineHasAFasterBackboneAndLimiter(t *testing.T) {
	m := MachineLike(mustRead(t, `<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf"
		bw="1GBps" lat="0s" bb_bw="3GBps" limiter_link="1.5GBps"/></platform>`))
	m.Nodes = 100
	m.Bandwidth *= 2
	want := []Link{{Bandwidth: 3e9}, {Bandwidth: 2e9}, {Bandwidth: 6e9}, {Bandwidth: 2e9}, {Bandwidth: 3e9}}
	if got := linksOf(t, mustRead(t, textOf(t, m)), 0, 99); !slices.Equal(got, want) {
		t.Errorf("the route is %v", got)
	}
}

func TestAGrownFatTreeKeepsItsRailsAndProperties(t *testing.T) {
	m := MachineLike(mustRead(t, `<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-15" speed="1Gf" bw="1GBps" lat="0s"
		topology="FAT_TREE" topo_parameters="2;4,4;2,2;1,1"><prop id="wattage_off" value="10"/></cluster></platform>`))
	m.Nodes = 64
	if text := textOf(t, m); !strings.Contains(text, `"2;8,8;1,4;2,2"`) || !strings.Contains(text, `"wattage_off" value="10"`) {
		t.Error(text)
	}
}

func TestGrowingKeepsCommentsWarningsAndTheTrunk(t *testing.T) {
	p := written(t, Star{
		Comment: "The links are assumed.\nSo is the speed.", Warnings: []string{`the fit is "poor"`},
		Settings: []Commented{{"a", "1", "Assumed. A."}, {"b", "2", ""}},
		Nodes:    []Node{{"x", 2}, {"y", 2}}, Speed: 1e9, Bandwidth: 1e9, Trunk: 5e8, Left: 1,
	})
	for _, nodes := range []int{4, 1 << 20} {
		var err error
		if p, err = Grow(p, nodes); err != nil {
			t.Fatal(err)
		}
		m := MachineLike(p)
		if m.Nodes != nodes || m.Cores != 2 || !slices.Equal(m.Remarks, []string{"The links are assumed.\nSo is the speed."}) ||
			!slices.Equal(m.Warnings, []string{`the fit is "poor"`}) || !slices.Equal(m.Settings, []Commented{{"a", "1", "Assumed. A."}, {"b", "2", ""}}) {
			t.Errorf("the machine is %+v", m)
		}
		if got := linksOf(t, p, 0, HostID(nodes-1)); !slices.Equal(got, []Link{{Bandwidth: 1e9}, {Bandwidth: 5e8}, {Bandwidth: 1e9}}) {
			t.Errorf("the route is %v", got)
		}
	}
}

func TestACommentGoesWithTheSettingOnItsLine(t *testing.T) {
	p := mustRead(t, `<platform version="4.1"><config>
		<prop id="a" value="1"/> <!-- assumed -->
		<prop id="b" value="2"/>
		<!-- the end -->
		</config><cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="0s"/></platform>`)
	if m := MachineLike(p); !slices.Equal(m.Settings, []Commented{{"a", "1", "assumed"}, {"b", "2", ""}}) || !slices.Equal(m.Remarks, []string{"the end"}) {
		t.Errorf("the machine is %+v", m)
	}
}

func TestAMachineSaysWhatItCouldNotKeep(t *testing.T) {
	m := MachineLike(mustRead(t, `<platform version="4.1"><zone id="z" routing="Full">
		<host id="a" speed="1Gf"/><host id="b" speed="2Gf"/><link id="l" bandwidth="1GBps" latency="4us"/>
		<route src="a" dst="b"><link_ctn id="l"/></route></zone></platform>`))
	if all := strings.Join(m.Warnings, "\n"); len(m.Warnings) != 2 || !strings.Contains(all, "routes") || !strings.Contains(all, "unequal hosts") {
		t.Errorf("the warnings are %q", m.Warnings)
	}
	if m.Bandwidth != 1e9 || m.Latency != 2e-6 {
		t.Errorf("two links of %g B/s and %g s do not make the route", m.Bandwidth, m.Latency)
	}
}

func TestBisections(t *testing.T) {
	for attributes, want := range map[string]Bisection{
		``:              {32e9, 1},
		`bb_bw="4GBps"`: {4e9, 8},
		`bb_bw="4GBps" bb_sharing_policy="FATPIPE"`:           {32e9, 1},
		`limiter_link="0.5GBps"`:                              {16e9, 2},
		`topology="FAT_TREE" topo_parameters="2;8,8;1,2;1,1"`: {8e9, 4},
		// Four rings of 16, each cut twice.
		`topology="TORUS" topo_parameters="4,16"`: {8e9, 4},
		// Two groups on each side, and a link between any two.
		`topology="DRAGONFLY" topo_parameters="4,1;1,1;4,1;4"`: {4e9, 8},
	} {
		p := mustRead(t, `<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-63" speed="1Gf" bw="1GBps" lat="0s" `+attributes+`/></platform>`)
		// SimGrid sends all who are halfway round a ring one way, which loads that a little more.
		slack := map[bool]float64{true: 0.13}[strings.Contains(attributes, "TORUS")]
		got, err := p.Bisection()
		if err != nil || math.Abs(got.Bandwidth/want.Bandwidth-1) > slack || math.Abs(got.Oversubscription/want.Oversubscription-1) > slack {
			t.Errorf("%s: got %v, %v; want %v", attributes, got, err, want)
		}
	}
}

func TestADragonflyHasTheBisectionThatWasAskedFor(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m := NewMachine()
		m.Topology = Dragonfly
		m.Nodes = rapid.IntRange(40, 150).Draw(r, "nodes")
		m.Oversubscription = rapid.SampledFrom([]float64{1, 2}).Draw(r, "oversubscription")
		p, err := m.Platform("p")
		if err != nil {
			r.Fatal(err)
		}
		if got, err := p.Bisection(); err != nil || math.Abs(got.Oversubscription-m.Oversubscription) > 1e-9 || p.NumHosts() < m.Nodes {
			r.Fatalf("%d hosts have %v, %v", p.NumHosts(), got, err)
		}
		if like := MachineLike(p); like.Oversubscription != m.Oversubscription {
			r.Fatalf("one that is like it has %g", like.Oversubscription)
		}
	})
}

func TestTypicalSettingsFollowTheCoresUnlessEdited(t *testing.T) {
	m := NewMachine()
	m.Set("mpi/host/memory-bandwidth", "77GBps", "Measured.")
	m = MachineLike(mustRead(t, textOf(t, m)))
	m.SetCores(32)
	if text := textOf(t, m); !strings.Contains(text, `cache" value="96MiB"`) || !strings.Contains(text, `"77GBps"`) {
		t.Error(text)
	}
}

func TestCorrectionsOutlastOnlyANetworkOfTheSameKind(t *testing.T) {
	const key = "mpi/network/correction/allreduce"
	for name, want := range map[string]bool{"hdr": true, "10gbe": false} {
		m := NewMachine()
		m.Set(key, "2", "")
		fabric, err := FabricNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		m.SetFabric(fabric)
		if kept := m.settingIndex(key) >= 0; kept != want {
			t.Errorf("on %s, keeping the correction is %t", name, kept)
		}
	}
}
