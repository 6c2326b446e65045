package platform

import (
	"slices"
	"strings"
	"testing"
)

func written(t *testing.T, s Star) *Platform {
	t.Helper()
	var text strings.Builder
	if err := s.Write(&text); err != nil {
		t.Fatal(err)
	}
	return mustRead(t, text.String())
}

func TestAStarReadsBack(t *testing.T) {
	s := Star{Comment: "--> <a>", Settings: []Commented{{"key", `"1" & <2>`, "a --- b"}},
		Nodes: []Node{{"n9", 2}, {"n10", 1}, {"a&b", 3}}, Speed: 2.5e9, Bandwidth: 125e6, Latency: 2e-6}
	p := written(t, s)
	if got := p.Config(); len(got) != 1 || got[0].Value != `"1" & <2>` {
		t.Errorf("the settings are %v", got)
	}
	if links, latency := routeOf(t, p, "n9", "a&b"); !slices.Equal(links, []string{"n9 uplink", "a&b downlink"}) || latency != 4e-6 {
		t.Errorf("the route is %q, of %g s", links, latency)
	}
	if all, first := p.Hosts(), p.FirstHosts(4); !slices.Equal(all, []HostID{0, 0, 1, 2, 2, 2}) || !slices.Equal(first, all[:4]) {
		t.Errorf("ranks go to %v, the first four to %v", all, first)
	}

	s.Trunk, s.Left = 1e6, 2
	s.Placement = []string{"n10", "n10", "n9", "n10"}
	p = written(t, s)
	if links, _ := routeOf(t, p, "a&b", "n10"); !slices.Equal(links, []string{"a&b uplink", "trunk_DOWN", "n10 downlink"}) {
		t.Errorf("the route is %q", links)
	}
	if got := p.Hosts(); !slices.Equal(got, []HostID{1, 1, 0, 1}) {
		t.Errorf("ranks go to %v", got)
	}
}

func TestAPlacementNamesHostsOfThePlatform(t *testing.T) {
	_, err := Read(strings.NewReader(file(zoneOf("z", "Full", "\n<prop id='retrace/placement' value='a:2 b'/> @a"))), "p.xml")
	wantError(t, err, "p.xml:2: ")
}

func TestALatencyMayBeTypedAsItIsPrinted(t *testing.T) {
	if got, err := ParseLatency("2µs"); got != 2e-6 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
