package platform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (r *reader) readCluster(e *element, parent *zone) {
	r.globalLinks = 0
	spec := &clusterSpec{
		zone:     &zone{name: e.identifier("id")},
		parent:   parent,
		host:     r.readHost(e),
		layout:   e.layout(),
		network:  e.link("bw", "lat"),
		loopback: e.optionalLink("loopback_bw", "loopback_lat"),
		limiter:  e.optionalLink("limiter_link", ""),
		backbone: e.optionalLink("bb_bw", "bb_lat"),
		// SimGrid treats FATPIPE here as SHARED.
		duplex: strings.HasSuffix(e.choice("sharing_policy", "SPLITDUPLEX", "FULLDUPLEX", "SHARED", "FATPIPE"), "DUPLEX"),
	}
	spec.parameters = e.text("topo_parameters")
	if layout, ok := spec.layout.(dragonflyLayout); ok {
		layout.globalLinks = r.globalLinks
		spec.layout = layout
	} else if r.globalLinks > 0 {
		r.failf("remove the property", "%s has no effect on a cluster that is no DRAGONFLY", globalLinksProperty)
	}
	if spec.loopback != nil {
		spec.loopback.FatPipe = true
	}
	if policy := e.choice("bb_sharing_policy", "SHARED", "FATPIPE"); spec.backbone != nil {
		spec.backbone.FatPipe = policy == "FATPIPE"
	}
	if spec.layout == nil {
		spec.names = e.series(maxHosts + 1)
		spec.router = cmp.Or(e.identifier("router_id"), spec.names.prefix+spec.zone.name+"_router"+spec.names.suffix)
	} else {
		hosts := spec.layout.hosts()
		if hosts > maxHosts {
			r.failTooManyHosts()
		}
		spec.names = e.series(hosts)
		if spec.names.radical.size() < hosts {
			e.failValue("radical", fmt.Sprintf(`write radical="0-%d", or change topo_parameters`, hosts-1),
				fmt.Sprintf("names %d hosts, but the topology has %d", spec.names.radical.size(), hosts))
		}
	}
	if r.err == nil {
		r.addCluster(spec)
	}
}

// optionalLink returns nil unless one of its two attributes is positive.
func (e *element) optionalLink(bandwidth, latency string) *Link {
	if link := e.link(bandwidth, latency); link.Bandwidth > 0 || link.Latency > 0 {
		return &link
	}
	return nil
}

// series reads the names of at most limit hosts.
func (e *element) series(limit int) series {
	values, ok := parseRadical(e.text("radical"), limit)
	if !ok {
		e.failValue("radical", `write numbers below 2147483648 and ranges of them, such as "0-3,8,20-22"`, "is not valid")
	} else if values.size() == 0 {
		e.r.emptyRadical = e.at.errorf(`write each range from low to high, such as "0-3"`, "radical=%.80q names no host", e.text("radical"))
	}
	return series{e.identifier("prefix"), e.identifier("suffix"), values}
}

// layout returns nil for a flat cluster, and after an error.
func (e *element) layout() layout {
	topology := e.choice("topology", "FLAT", "TORUS", "FAT_TREE", "DRAGONFLY")
	lists := parseParameters(e.text("topo_parameters"))
	hasLengths := func(lengths ...int) bool {
		return slices.EqualFunc(lists, lengths, func(list []int, n int) bool { return len(list) == n })
	}
	var form string
	switch topology {
	case "FLAT":
		return nil
	case "TORUS":
		if len(lists) == 1 {
			if i := slices.Index(lists[0], 1); i >= 0 && slices.Contains(lists[0][i+1:], 1) {
				e.failValue("topo_parameters", "remove them", "has several dimensions of size 1, whose links would have the same names")
			}
			return torusLayout(lists[0])
		}
		form = fmt.Sprintf(`the sizes of at most %d dimensions, such as "4,3,2"`, maxLevels)
	case "FAT_TREE":
		if len(lists) > 0 && hasLengths(1, lists[0][0], lists[0][0], lists[0][0]) {
			return fatTreeLayout{lists[1], lists[2], lists[3]}
		}
		form = fmt.Sprintf(`levels;children;parents;cables, with a number for each of at most %d levels, such as "2;4,4;1,2;1,2"`, maxLevels)
	case "DRAGONFLY":
		if hasLengths(2, 2, 2, 1) {
			return dragonflyLayout{
				groups: lists[0][0], chassis: lists[1][0], switches: lists[2][0], perSwitch: lists[3][0],
				blue: lists[0][1], black: lists[1][1], green: lists[2][1],
			}
		}
		form = `groups,blue;chassis,black;switches,green;hosts, such as "3,4;4,3;5,1;2"`
	}
	e.failValue("topo_parameters", "write positive integers: "+form, "does not describe a "+topology)
	return nil
}

// parseParameters reads lists of positive integers such as "2;4,4;1,2". It returns nil for other text.
func parseParameters(text string) [][]int {
	var lists [][]int
	for part := range strings.SplitSeq(text, ";") {
		var list []int
		for item := range strings.SplitSeq(part, ",") {
			value, ok := parseCount(item)
			if !ok || value == 0 || len(list) == maxLevels || len(lists) == 4 {
				return nil
			}
			list = append(list, value)
		}
		lists = append(lists, list)
	}
	return lists
}
