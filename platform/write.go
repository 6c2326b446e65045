package platform

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"math"
	"strconv"
	"strings"
)

// A Star is a machine to write as a platform file: nodes on one switch, or on two that a trunk joins.
type Star struct {
	// Comment heads the file.
	Comment  string
	Settings []Commented
	// Warnings are repeated by every replay on the platform.
	Warnings []string
	Nodes    []Node
	// Speed is that of a core, and Bandwidth and Latency those of each node's uplink and downlink.
	Speed, Bandwidth, Latency float64
	// Trunk, if positive, is the bandwidth in each direction between the first Left nodes and the others.
	Trunk float64
	Left  int
	// Placement has the node of each rank. Without it, ranks fill the cores in order.
	Placement []string
}

// A Node is a host with its name.
type Node struct {
	Name  string
	Cores int
}

// Commented is a setting, with a comment for those who read the file.
type Commented struct{ Key, Value, Comment string }

// Write writes the platform file.
func (s *Star) Write(w io.Writer) error {
	x := &xmlWriter{}
	x.begin([]string{s.Comment}, s.Settings)
	if s.Trunk > 0 {
		x.open(`<zone id="the machine" routing="Full">`)
		x.properties(s.Placement, s.Warnings)
		s.writeHalf(x, "left", s.Nodes[:s.Left])
		s.writeHalf(x, "right", s.Nodes[s.Left:])
		x.trunk(FormatBandwidth(s.Trunk))
	} else {
		x.open(`<zone id="the machine" routing="Cluster">`)
		x.properties(s.Placement, s.Warnings)
		s.writeNodes(x, s.Nodes)
		x.hostLinks(s.Nodes)
	}
	x.close("zone")
	return x.end(w)
}

func (s *Star) writeHalf(x *xmlWriter, side string, nodes []Node) {
	x.open(`<zone id="%s half" routing="Cluster">`, side)
	x.line(`<router id="%s switch"/>`, side)
	s.writeNodes(x, nodes)
	x.hostLinks(nodes)
	x.close("zone")
}

func (s *Star) writeNodes(x *xmlWriter, nodes []Node) {
	for _, node := range nodes {
		x.line(`<host id="%s" core="%d" speed="%s"/>`, node.Name, node.Cores, formatQuantity(s.Speed, "f", measuredDigits))
	}
	for _, node := range nodes {
		for _, link := range []string{"uplink", "downlink"} {
			x.line(`<link id="%s %s" bandwidth="%s" latency="%s"/>`, node.Name, link, FormatBandwidth(s.Bandwidth), FormatSeconds(s.Latency))
		}
	}
}

// An xmlWriter lays out elements for a person to read: one on each line, and empty ones in their short form, which encoding/xml lacks.
type xmlWriter struct {
	text  strings.Builder
	depth int
}

func (x *xmlWriter) begin(comments []string, settings []Commented) {
	x.line(`<?xml version="1.0"?>`)
	x.line(`<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">`)
	for _, comment := range comments {
		x.comment(comment)
	}
	x.open(`<platform version="4.1">`)
	x.config(settings)
}

func (x *xmlWriter) end(w io.Writer) error {
	x.close("platform")
	_, err := io.WriteString(w, x.text.String())
	return err
}

// line escapes the arguments that are strings.
func (x *xmlWriter) line(format string, arguments ...any) {
	for i, argument := range arguments {
		if text, ok := argument.(string); ok {
			arguments[i] = html.EscapeString(text)
		}
	}
	x.text.WriteString(strings.Repeat("  ", x.depth))
	fmt.Fprintf(&x.text, format+"\n", arguments...)
}

func (x *xmlWriter) open(format string, arguments ...any) {
	x.line(format, arguments...)
	x.depth++
}

func (x *xmlWriter) close(element string) {
	x.depth--
	x.line("</%s>", element)
}

func (x *xmlWriter) comment(text string) {
	if text == "" {
		return
	}
	for strings.Contains(text, "--") { // which would end the comment
		text = strings.ReplaceAll(text, "--", "- -")
	}
	indent := strings.Repeat("  ", x.depth)
	fmt.Fprintf(&x.text, "%s<!-- %s -->\n", indent, strings.ReplaceAll(text, "\n", "\n     "+indent))
}

func (x *xmlWriter) config(settings []Commented) {
	if len(settings) == 0 {
		return
	}
	x.open("<config>")
	for _, s := range settings {
		x.comment(s.Comment)
		x.line(`<prop id="%s" value="%s"/>`, s.Key, s.Value)
	}
	x.close("config")
}

const placementRemark = `Where ranks go without a hostfile: HOST:RANKS …, round and round, or "cores" to fill the cores in order.`

// properties writes those of the outermost zone: the host of each rank, if that is given, and the warnings.
func (x *xmlWriter) properties(hosts, warnings []string) {
	var entries []string
	for first, i := 0, 1; i <= len(hosts); i++ {
		if i == len(hosts) || hosts[i] != hosts[first] {
			entries = append(entries, fmt.Sprintf("%s:%d", hosts[first], i-first))
			first = i
		}
	}
	x.comment(placementRemark)
	x.line(`<prop id="%s" value="%s"/>`, placementProperty, cmp.Or(strings.Join(entries, " "), byCores))
	for _, warning := range warnings {
		x.line(`<prop id="%s" value="%s"/>`, warningProperty, warning)
	}
}

const trunkName = "trunk"

// trunk joins the zones of the left and the right half.
func (x *xmlWriter) trunk(bandwidth string) {
	x.line(`<link id="%s" bandwidth="%s" latency="0s" sharing_policy="SPLITDUPLEX"/>`, trunkName, bandwidth)
	x.open(`<zoneRoute src="left half" dst="right half" gw_src="left switch" gw_dst="right switch">`)
	x.line(`<link_ctn id="%s" direction="UP"/>`, trunkName)
	x.close("zoneRoute")
}

func (x *xmlWriter) hostLinks(nodes []Node) {
	for _, node := range nodes {
		x.line(`<host_link id="%[1]s" up="%[1]s uplink" down="%[1]s downlink"/>`, node.Name)
	}
}

// A figure that was measured has four digits that mean something. One that was given keeps all that people type.
const (
	measuredDigits = 4
	givenDigits    = 12
)

// FormatBandwidth spells bytes/s as platform files do, to four digits.
func FormatBandwidth(bytesPerSecond float64) string {
	return formatQuantity(bytesPerSecond, "Bps", measuredDigits)
}

// FormatSeconds spells a time as platform files do, to four digits.
func FormatSeconds(seconds float64) string { return formatSeconds(seconds, measuredDigits) }

func formatSeconds(seconds float64, digits int) string {
	units := []string{"s", "ms", "us", "ns", "ps"}
	for len(units) > 1 && seconds != 0 && math.Abs(seconds) < 1 {
		seconds *= 1000
		units = units[1:]
	}
	return strconv.FormatFloat(seconds, 'g', digits, 64) + units[0]
}

func formatQuantity(value float64, stem string, digits int) string {
	prefixes := decimalPrefixes
	for len(prefixes) > 1 && value >= 1000 {
		value /= 1000
		prefixes = prefixes[1:]
	}
	return strconv.FormatFloat(value, 'g', digits, 64) + prefixes[0] + stem
}
