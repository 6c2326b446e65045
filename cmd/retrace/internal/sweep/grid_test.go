package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFactors(t *testing.T) {
	for list, want := range map[string]string{
		"2":            "2",
		"4, 0.5,1e0,4": "0.5,1,4",
		"0.25..4":      "0.25,0.5,1,2,4",
		"1..10,3":      "1,2,3,4,8,10",
		"2..2":         "2",
	} {
		var f Factors
		if err := f.Set(list); err != nil || f.String() != want {
			t.Errorf("%q gives %v, %v; want %s", list, f, err, want)
		}
	}
	for _, list := range []string{"", "1,", "0", "0,5", "-1", "NaN", "Inf", "1e13", "10Gbps", "4..1", "1..", "..2", "0.1...5", "1;2"} {
		if f := new(Factors); f.Set(list) == nil {
			t.Errorf("%q gives %v; want an error", list, f)
		}
	}
}

func TestSettingsAreAxesByKey(t *testing.T) {
	var got []string
	for _, p := range combine(Grid{Settings: []string{"b:0:1;5:2", "a:x,y", " b : 3", "b:3"}}.axes()) {
		got = append(got, strings.Join(p.settings, " "))
	}
	if want := []string{"a:x,y b:0:1;5:2", "a:x,y b:3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTwoNamesOfAKeyAreOneAxis(t *testing.T) {
	var got []string
	settings := []string{"network/bandwidth-factor:1", "smpi/bw-factor:0.5", "smpi/bw-factor:1", "precision/timing:1e-6"}
	for _, p := range combine(Grid{Settings: settings}.axes()) {
		got = append(got, strings.Join(p.settings, " "))
	}
	if want := []string{"smpi/bw-factor:1 surf/precision:1e-6", "smpi/bw-factor:0.5 surf/precision:1e-6"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryCombinationComesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := 1
		count := func(name string) int {
			n := rapid.IntRange(0, 3).Draw(t, name)
			size *= max(1, n)
			return n
		}
		factors, files := Factors{0.5, 1, 2}, []string{"a", "b", "c"}
		points := combine(Grid{
			Platforms: files[:count("platforms")], Hostfiles: files[:count("hostfiles")],
			Bandwidth: factors[:count("bandwidth")], Latency: factors[:count("latency")], Speed: factors[:count("speed")],
			Settings: []string{"k:1", "k:2", "k:3"}[:count("settings")],
		}.axes())
		distinct := map[string]bool{}
		for _, p := range points {
			distinct[fmt.Sprint(p.platform, p.hostfile, p.scale, p.settings)] = true
		}
		if len(points) != size || len(distinct) != size {
			t.Fatalf("%d points, %d distinct; want %d", len(points), len(distinct), size)
		}
	})
}

func TestSizeIsBounded(t *testing.T) {
	g := Grid{Bandwidth: make(Factors, 100), Latency: make(Factors, MaxPoints/100)}
	if err := g.CheckSize(); err != nil {
		t.Error(err)
	}
	// 2⁶⁴ times more, which is 0 to an integer.
	for key := range 64 {
		g.Settings = append(g.Settings, fmt.Sprint(key, ":0"), fmt.Sprint(key, ":1"))
	}
	if g.CheckSize() == nil {
		t.Error("a huge grid is let through")
	}
}
