package platform

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var hostfiles = map[string]string{
	"n1 slots=2 max_slots=8\nn2 max-slots=2":               "n1 n1 n2 n2",
	"n1 2\nn2\t1 # why":                                    "n1 n1 n2",
	"n1:2 ifhn=eth0\nme@n2 port=22":                        "n1 n1 n2",
	"n[1-3,10],n0\nn1[0-1]:2":                              "n1 n2 n3 n10 n0 n10 n10 n11 n11",
	"n3.cluster.example:2\nn4.local":                       "n3 n3 n4",
	"n1:2,n0, n[2,3]:2":                                    "n1 n1 n0 n2 n2 n3 n3",
	"n1:2 binding=user:0,1":                                "n1 n1",
	"n1 2 all.q@n1 UNDEFINED\nn2.site 1 all.q@n2.site 0,1": "n1 n1 n2",
	"n1:2\nn0\n":                                           "n1 n1 n0",
	"\n  n1 \t\n\nn0 : 2":                                  "n1 n0 n0",
	"n1:0\nn0:-3\nn2":                                      "n2",
	"# two: a, b\nn1 slots=2 # big\nn0#n3:2":               "n1 n1 n0",
}

var faultyHostfiles = map[string]string{
	"n0 slot=2":               `unknown option "slot"`,
	"n0:2 slots=3":            "two numbers",
	"n[3-1]":                  "no range of hosts",
	"n[01-02]":                `no host named "n01"`,
	"n[0-2000000000]":         `no host named "n12"`,
	"PK\x03\x04":              "zip archive…unzip",
	"n0\nN1":                  `h:2: p.xml has no host named "N1"…did you mean "n1"?`,
	"n12:0":                   `no host named "n12"…did you mean "n11"?`,
	"n01":                     `no host named "n01"`,
	"elsewhere":               `go from "n0" to "n11"`,
	"nc_router":               "it is a router",
	"n0 n1":                   "one host on each line",
	"n0:two":                  "h:1…does not end in a number",
	"n0:2000000000":           "limit of 33554432 entries",
	"n0:99999999999999999999": "limit of 33554432 entries",
	"# none\nn0:0":            "h: the hostfile lists no host",
	strings.Repeat("n", 5000): "h:1: the line is longer",
}

func TestHostfiles(t *testing.T) {
	p := mustRead(t, file(cluster("0-11", "")))
	for text, want := range hostfiles {
		forms := savedForms(t, text)
		forms["plain"] = text
		for form, saved := range forms {
			list, err := p.readHostfile(strings.NewReader(saved), "h")
			if got := strings.Join(hostNames(p, list), " "); got != want || err != nil {
				t.Errorf("%q as %s: got %q, %v", text, form, got, err)
			}
		}
	}
	for text, want := range faultyHostfiles {
		_, err := p.readHostfile(strings.NewReader(text), "h")
		wantError(t, err, want)
	}
}

func TestHostfileNamesWithPunctuation(t *testing.T) {
	p := mustRead(t, file(zoneOf("z", "Full", "@a @a#1 @a:b @a:2")))
	list, err := p.readHostfile(strings.NewReader("a#1\na:b\na:2\na:2:1"), "h")
	if got := strings.Join(hostNames(p, list), " "); got != "a#1 a:b a a a:2" {
		t.Errorf("got %q, %v", got, err)
	}
}

// TestGeneratedNames holds the arithmetic on names to plain lists of strings, with prefixes and
// suffixes that make names collide and interleave.
func TestGeneratedNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		affix := rapid.SampledFrom([]string{"", "", "n", "n1", "1", "0", "0n", "-", "9", ":"})
		var clusters strings.Builder
		var names []string
		for i := range rapid.IntRange(1, 3).Draw(t, "clusters") {
			prefix, suffix := affix.Draw(t, "prefix"), affix.Draw(t, "suffix")
			low, count := rapid.IntRange(0, 120).Draw(t, "low"), rapid.IntRange(1, 30).Draw(t, "count")
			fmt.Fprintf(&clusters, `<cluster id="c%d" prefix="%s" suffix="%s" radical="%d-%d" speed="1f" bw="1Bps" lat="1s"/>`,
				i, prefix, suffix, low, low+count-1)
			for j := range count {
				names = append(names, fmt.Sprintf("%s%d%s", prefix, low+j, suffix))
			}
		}
		sorted := slices.Compact(slices.Sorted(slices.Values(names)))
		p, err := Read(strings.NewReader(file(zoneOf("z", "Full", clusters.String()))), "p.xml")
		if collide := len(sorted) < len(names); collide != (err != nil) {
			t.Fatalf("got %v for the names %v", err, names)
		}
		if err != nil {
			return
		}
		if got := hostNames(p, p.Hosts()); !slices.Equal(got, sorted) {
			t.Fatalf("got %v, want %v", got, sorted)
		}
		if err := checkNames(p); err != nil {
			t.Fatalf("%v", err)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, hosts := range []int{1 << 10, 1 << 20} {
		path := writeFile(b, filepath.Join(b.TempDir(), "p.xml"), file(cluster(fmt.Sprint("0-", hosts-1), "")))
		p := Default(hosts)
		hostfile := writeFile(b, filepath.Join(b.TempDir(), "hosts"), strings.Join(hostNames(p, p.Hosts()), "\n"))
		for name, place := range map[string]func(*Platform) ([]HostID, error){
			"hostfile": func(p *Platform) ([]HostID, error) { return p.LoadHostfile(hostfile) },
			"sorted":   func(p *Platform) ([]HostID, error) { return p.Hosts(), nil },
		} {
			b.Run(fmt.Sprint(name, "-", hosts), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					p, err := Load(path)
					if err != nil {
						b.Fatal(err)
					}
					if list, err := place(p); len(list) != hosts {
						b.Fatal(len(list), err)
					}
				}
			})
		}
	}
}
