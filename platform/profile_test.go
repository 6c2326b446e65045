package platform

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestProfileText(t *testing.T) {
	events := []ProfileEvent{{0, 1}, {2, 0.5}}
	for text, period := range map[string]float64{
		"# note\n% note\n\n0 1\n 2\t0.5 # note": 0,
		"PERIODICITY 5\r\n0 1\r\n2 .5\r\n":      5,
		"0 1\n2 0.5\nLOOPAFTER 1":               3,
	} {
		got, err := parseProfile(strings.NewReader(text), position{"f", 1}, 0)
		if err != nil || !reflect.DeepEqual(got.Profile, Profile{events, period}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range faultyProfiles {
		_, err := parseProfile(strings.NewReader(text), position{"f", 1}, 0)
		wantError(t, err, want)
	}
}

var faultyProfiles = map[string]string{
	"0 1\n1;2":                        `f:2: "1;2" is not a line of a profile`,
	"0 NaN":                           "not a line of a profile",
	"0 -1":                            "negative",
	"2 1\n1 1":                        "f:2: the date 1 comes after 2",
	"PERIODICITY 1\n2 1":              "f:1: the period 1 is shorter",
	"PERIODICITY 3\nLOOPAFTER 1\n2 1": "both",
}

func TestProfileFiles(t *testing.T) {
	beside, working := t.TempDir(), t.TempDir()
	t.Chdir(working)
	writeFile(t, "speed.txt", "0 9")
	files := []string{
		writeFile(t, filepath.Join(beside, "p.xml"), file(zoneOf("z", "Full", `<host id="a" speed="1f" availability_file="speed.txt"/>
			<link id="x" bandwidth="1Bps" sharing_policy="SPLITDUPLEX" latency_file="latency.txt"/>`))),
		writeFile(t, filepath.Join(beside, "speed.txt"), "0 0.5"),
		writeFile(t, "latency.txt", "1 0"),
	}
	p, err := Load(files[0])
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(p.Files(), files) || !p.HasProfiles() || p.Host(0).SpeedProfile.Events[0].Value != 0.5 {
		t.Errorf("read %v, and the speed is %+v", p.Files(), p.Host(0).SpeedProfile)
	}
	for _, half := range []LinkID{1, 2} {
		if link := p.Link(half); link.LatencyProfile == nil || link.BandwidthProfile != nil || link.Unsupported != nil {
			t.Errorf("link %d is %+v", half, link)
		}
	}
}

// traced returns a cluster with a trace t of the given text, connected as "KIND element" pairs say.
func traced(text string, connections ...string) string {
	content := cluster("0-2", "") + `<trace id="t" periodicity="4">` + text + `</trace>`
	for _, connection := range connections {
		kind, element, _ := strings.Cut(connection, " ")
		content += `<trace_connect trace="t" kind="` + kind + `" element="` + element + `"/>`
	}
	return file(zoneOf("z", "Full", content))
}

func TestTraceConnect(t *testing.T) {
	p := mustRead(t, traced("1 2", "SPEED n1", "SPEED n2", "BANDWIDTH c_link_0_DOWN"))
	want := &Profile{[]ProfileEvent{{1, 2}}, 4}
	if got := []*Profile{p.Host(0).SpeedProfile, p.Host(1).SpeedProfile, p.Host(2).SpeedProfile}; !reflect.DeepEqual(got, []*Profile{nil, want, nil}) {
		t.Errorf("the hosts have the profiles %v", got)
	}
	links, _, _ := p.AppendRoute(nil, 0, 0)
	if up, down := p.Link(links[0]), p.Link(links[1]); up.BandwidthProfile != nil || !reflect.DeepEqual(down.BandwidthProfile, want) {
		t.Errorf("the halves are %+v and %+v", up, down)
	}
}

func TestUnsupportedProfilesSpoilOnlyTheirHost(t *testing.T) {
	for want, text := range map[string]string{
		`p.xml:3: this profile turns "n1" off`: traced("\n0 1\n1 0", "HOST_AVAIL n1"),
		`p.xml:1: stochastic`:                  traced("STOCHASTIC LOOP\nDET 0 NORM 1 1", "SPEED n1"),
		`speed of "n1" to 0`:                   traced("1 0", "SPEED n1"),
		`repeats every 1e-12 s`:                traced("0 1\nPERIODICITY 1e-12", "SPEED n1"),
	} {
		p := mustRead(t, text)
		wantError(t, p.Host(1).Unsupported, want)
		if p.Host(0).Unsupported != nil || p.HasProfiles() {
			t.Errorf("%s: the rest of the platform is affected", want)
		}
	}
	if err := mustRead(t, traced("0 1", "HOST_AVAIL n1")).Host(1).Unsupported; err != nil {
		t.Errorf("a host that is always on is refused: %v", err)
	}
}
