package platform

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/retrace-mpi/retrace/internal/unpack"
)

func TestUnits(t *testing.T) {
	for _, test := range []struct {
		dimension dimension
		values    map[string]float64
		refused   []string
	}{
		{seconds, map[string]float64{"2": 2, ".5ms": 5e-4, "2m": 120, "1w": 604800, " 1 us ": 1e-6}, []string{"", "us", "1MS", "1,5s", "NaN", "Inf"}},
		{bytesPerSecond, map[string]float64{"1.25E8": 1.25e8, "1Gbps": 1.25e8, "2KiBps": 2048, "1EBps": 1e18}, []string{"1KBps", "1GB", "1e308YBps"}},
		{flopsPerSecond, map[string]float64{"2Ef": 2e18, "2e1Ef": 2e19, "3.f": 3, "1zetaflops": 1e21}, []string{"1Gflops", "1GF"}},
	} {
		for text, want := range test.values {
			if got, err := test.dimension.parse(text); got != want || err != nil {
				t.Errorf("%q: got %g, %v; want %g", text, got, err, want)
			}
		}
		for _, text := range test.refused {
			if got, err := test.dimension.parse(text); err == nil {
				t.Errorf("%q was read as %g", text, got)
			}
		}
	}
}

func TestVersion3(t *testing.T) {
	p := mustRead(t, `<!DOCTYPE platform SYSTEM "simgrid.dtd"><platform version="3"><AS id="top" routing="full">
		<AS id="A" routing="Full"><host id="a" power="1e9, 2e9" pstate="1" core="4" availability="1.0" state="ON"><disk id="d"/></host></AS>
		<AS id="B" routing="Full"><host id="b" power="1e9" state="OFF"/></AS>
		<link id="x" bandwidth="1e8" latency="1e-4" sharing_policy="FULLDUPLEX"/>
		<ASroute src="A" dst="B" gw_src="a" gw_dst="b"><link_ctn id="x" direction="UP"/></ASroute></AS></platform>`)
	if got := p.Host(0); got.Speed != 2e9 || got.Cores != 4 || got.Unsupported != nil || got.SpeedProfile != nil {
		t.Errorf("got %+v", got)
	}
	wantError(t, p.Host(1).Unsupported, `p.xml:3: host "b" has state="OFF"`)
	if names, latency := routeOf(t, p, "b", "a"); names[0] != "x_DOWN" || latency != 1e-4 {
		t.Errorf("got %v, %g", names, latency)
	}
}

func TestConfig(t *testing.T) {
	p := mustRead(t, file("<config>\n<prop id='b' value='1'/>\n<prop id='a' value='2'/></config>"+
		zoneOf("z", "Full", "<prop id='note' value='3'/> @a")))
	if want := []Setting{{"b", "1", "p.xml", 2, ""}, {"a", "2", "p.xml", 3, ""}}; !reflect.DeepEqual(p.Config(), want) {
		t.Errorf("got %v", p.Config())
	}
}

// savedForms returns a text as various editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	return map[string]string{
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(text, "\n", "\r"),
		"BOM":      "\ufeff" + text,
		"UTF-16LE": encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text),
		"UTF-16BE": encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
	}
}

func encode(t *testing.T, e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestPlatformsAsSaved(t *testing.T) {
	body := "\n" + file(zoneOf("z", "Full", "\n <host id='é' speed='0f'/>"))
	forms := savedForms(t, `<?xml version="1.0" encoding="UTF-16"?>`+body)
	forms["Latin-1"] = encode(t, charmap.ISO8859_1, `<?xml version="1.0" encoding="ISO-8859-1"?>`+body)
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			wantError(t, mustRead(t, text).Host(0).Unsupported, `p.xml:3: host "é"`)
		})
	}
}

// faultyPlatforms maps what a message must hold to the file that causes it.
var faultyPlatforms = map[string]string{
	`p.xml: the file declares no host`:             "",
	`p.xml:2: unexpected text "n0"`:                "\nn0",
	`NUL bytes`:                                    "<\x00p\x00",
	`p.xml:2: invalid XML`:                         "<platform version='4'>\n</zone>",
	`p.xml:2: invalid XML…"id" has no value`:       file("\n<zone id=z routing='Full'/>"),
	`invalid XML…"id" has no value between quotes`: file(`<zone id="z><host id="a"/></zone>`),
	`the file ends inside <zone>`:                  `<platform version="4"><zone id="z" routing="Full">`,
	`the comment lacks its -->`:                    `<platform version="4"><!-- </platform>`,
	"radical=…U+2212":                              file(cluster("0\u22123", "")),
	`core="1.5" is not valid`:                      file(cluster("0-3", `core="1.5"`)),
	`invalid XML…declare its encoding`:             file("<zone id='\xe9'/>"),
	`unknown encoding`:                             `<?xml version="1.0" encoding="klingon"?>`,
	`version="2" is not supported`:                 `<platform version="2"/>`,
	`lacks the attribute "version"`:                `<platform/>`,
	`<zone> is outside <platform>`:                 zoneOf("z", "Full", ""),
	`<include> is not supported`:                   file(`<include file="x"/>`),
	`second top-level zone`:                        file(cluster("0", "") + zoneOf("z", "Full", "")),
	`p.xml:2: unknown element…"host"?`:             file(zoneOf("z", "Full", "\n<Host/>")),
	`no attribute "topologie"…topology`:            file(cluster("0", `topologie="TORUS"`)),
	`attribute "bw" twice`:                         file(cluster("0", `bw="1Bps"`)),
	`power is an attribute of version`:             file(zoneOf("z", "Full", `<host id="a" power="1"/>`)),
	`routing="Floid"…"Floyd"?`:                     file(zoneOf("z", "Floid", "")),
	`unknown unit "GBPS"…letter case`:              file(cluster("0", `bb_bw="1GBPS"`)),
	`bb_bw="NaN"…finite number`:                    file(cluster("0", `bb_bw="NaN"`)),
	`core="0"`:                                     file(cluster("0", `core="0"`)),
	`pstate="1" is out of range`:                   file(zoneOf("z", "Full", `<host id="a" speed="1f" pstate="1"/>`)),
	`radical="3-0" names no host`:                  file(cluster("3-0", "")),
	`radical="0..3"`:                               file(cluster("0..3", "")),
	`names 4 hosts…has 6…"0-5"`:                    file(cluster("0-3", `topology="TORUS" topo_parameters="2,3"`)),
	`several dimensions of size 1`:                 file(cluster("0-3", `topology="TORUS" topo_parameters="1,3,1"`)),
	`does not describe a FAT_TREE`:                 file(cluster("0-3", `topology="FAT_TREE" topo_parameters="2;2,2;1;1,1"`)),
	`does not describe a DRAGONFLY`:                file(cluster("0-3", `topology="DRAGONFLY" topo_parameters="1,1;0,1;1,1;1"`)),
	`more switches (3) than hosts (2)`:             file(cluster("0-3", `topology="FAT_TREE" topo_parameters="1;2;3;1" limiter_link="1Bps"`)),
	`both zones and hosts`:                         file(zoneOf("z", "Full", "@a "+cluster("0", ""))),
	`<host> cannot be inside <host>`:               file(zoneOf("z", "Full", `<host id="a" speed="1f"> @b </host>`)),
	`<backbone> has no meaning`:                    file(zoneOf("z", "Full", `<backbone id="a" bandwidth="1Bps" latency="1s"/>`)),
	`coordinates="1 2"`:                            file(zoneOf("z", "Vivaldi", `<router id="a" coordinates="1 2"/>`)),
	`"none.txt" is not found`:                      file(zoneOf("z", "Full", `<host id="a" speed="1f" speed_file="none.txt"/>`)),
	`no trace is named "t"`:                        file(zoneOf("z", "Full", `@a <trace_connect trace="t" element="a"/>`)),

	`name "a" is used twice`:        file(zoneOf("z", "Full", "@a @a")),
	`name "n2" is used twice`:       file(cluster("0-3,2", "")),
	`name "n1" is used twice`:       file(zoneOf("z", "Full", zoneOf("y", "Full", "@n1")+cluster("0-3", ""))),
	`name "n10" is used twice`:      file(zoneOf("z", "Full", cluster("0-11", "")+`<cluster id="d" prefix="n1" suffix="" radical="0" speed="1f" bw="1Bps" lat="1s"/>`)),
	`name "0n1" is used twice`:      file(zoneOf("z", "Full", `<cluster id="c" prefix="" suffix="n1" radical="0" speed="1f" bw="1Bps" lat="1s"/><cluster id="d" prefix="0n" suffix="" radical="1" speed="1f" bw="1Bps" lat="1s"/>`)),
	`"c_link_0_UP" is used twice`:   file(zoneOf("z", "Full", "~c_link_0_UP "+cluster("0", ""))),
	`p.xml:2: no link…"fibre"?`:     file(zoneOf("z", "Full", "@a @b ~fibre "+route("a", "b", "\n +fiber"))),
	`dst="nod"…"node"?`:             file(zoneOf("z", "Full", "@a @node ~x "+route("a", "nod", "+x"))),
	`<route> has no link`:           file(zoneOf("z", "Full", "@a @b "+route("a", "b", ""))),
	`already declared, on line 1`:   file(zoneOf("z", "Full", "@a @b ~x "+route("a", "b", "+x")+"\n"+route("b", "a", "+x"))),
	`needs a direction`:             file(zoneOf("z", "Full", cluster("0", "")+zoneOf("y", "Full", "@a "+route("a", "a", "+c_link_0")))),
	`gw_dst="n0" is not inside…"y"`: file(zoneOf("z", "Full", cluster("0", "")+zoneOf("y", "Full", "@a ~x")+between("zoneRoute", "c/n0", "y/n0", "+x"))),
	`dst="sitte"…"site"?`:           file(zoneOf("z", "Full", cluster("0", "")+zoneOf("site", "Full", "@a ~x")+between("zoneRoute", "c/n0", "sitte/a", "+x"))),

	`limit of 33554432 hosts`:  file(cluster("0-2000000000", "")),
	`more than…33554432 hosts`: file(cluster("0-9", `topology="TORUS" topo_parameters="65536,65536,65536,65536"`)),
	`limit of 268435456 links`: file(cluster("0-3", `topology="FAT_TREE" topo_parameters="2;2,2;2000000000,2000000000;2000000000,4"`)),
	`more than…links`:          file(cluster("0-9999999", `topology="DRAGONFLY" topo_parameters="1,1;1,1;9999999,1;1"`)),
	`nested deeper`:            file(strings.Repeat("<actor>", 100)),
	`limit of 1024 bytes`:      file(zoneOf(strings.Repeat("z", 2000), "Full", "")),
}

func TestFaultsAreNamedInLittleMemory(t *testing.T) {
	for want, text := range faultyPlatforms {
		var err error
		if bytes := allocated(func() { _, err = Read(strings.NewReader(text), "p.xml") }); bytes > 1<<20 {
			t.Errorf("%s: took %d bytes", want, bytes)
		}
		wantError(t, err, want)
	}
	_, err := Load(filepath.Join(t.TempDir(), "absent.xml"))
	wantError(t, err, "absent.xml: cannot read the file")
	_, err = Load(t.TempDir())
	wantError(t, err, "cannot read the file")
}

func TestUnusableLinksLoad(t *testing.T) {
	for want, elements := range map[string]string{
		`p.xml:1: link "x" is a wifi link`:      zoneOf("z", "Wifi", `<prop id="access_point" value="a"/> @a @b <link id="x" bandwidth="54Mbps,6Mbps" sharing_policy="WIFI"/>`),
		`link "x" has a bandwidth of 0`:         zoneOf("z", "Full", `@a @b <link id="x" bandwidth="0Bps"/>`+route("b", "b", "+x")),
		`link "x" has a latency of -1`:          zoneOf("z", "Full", `@a @b <link id="x" bandwidth="1Bps" latency="-1"/>`+route("b", "b", "+x")),
		`bandwidth of 0…a positive loopback_bw`: cluster("0-1", `loopback_lat="1us"`),
	} {
		p := mustRead(t, file(elements))
		links, _, err := p.AppendRoute(nil, 1, 1)
		if err != nil || len(links) == 0 {
			t.Fatalf("%s: got %v, %v", want, links, err)
		}
		wantError(t, p.Link(links[0]).Unsupported, want)
	}
}

func TestFilesAsScriptsAndPeopleWriteThem(t *testing.T) {
	text := `<?xml version='1.0' encoding='ASCII'?><!-- a ---wire--- b -->` +
		file(`<zone id="z" routing="Full"><host id="a&amp;b" speed="1Gf,2Gf" pstate="1.0" core="4.0"/><disk id="d"><prop/></disk></zone>`)
	for _, format := range []unpack.Format{unpack.Gzip, unpack.Zstd, unpack.XZ} {
		var packed strings.Builder
		w, err := format.NewWriter(&packed)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		if p := mustRead(t, packed.String()); p.HostName(0) != "a&b" || p.Host(0).Speed != 2e9 || p.Host(0).Cores != 4 {
			t.Errorf("%s: host %q is %+v", format, p.HostName(0), p.Host(0))
		}
	}
}

func TestAnEmptyRouteIsExplained(t *testing.T) {
	wantError(t, mustRead(t, file(zoneOf("z", "Cluster", "@a @b"))).EmptyRouteError(0, 1), `p.xml:1: …"a" to "b" has no link…<host_link id="a"`)
	wantError(t, mustRead(t, file(zoneOf("z", "Full", "@a @b"))).EmptyRouteError(0, 1), "declare a route")
}
