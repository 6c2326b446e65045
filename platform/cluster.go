package platform

import (
	"fmt"
	"strconv"
)

// clusterSpec is what a cluster element says.
type clusterSpec struct {
	zone, parent *zone
	names        series
	host         Host
	layout       layout // nil for a flat cluster
	// parameters is the text that gave the layout.
	parameters string

	network Link
	duplex  bool
	// These are nil when absent.
	loopback, limiter, backbone *Link
	router                      string
}

// layout is the shape of a torus, a fat tree or a dragonfly.
type layout interface {
	hosts() int
	// build adds the network links.
	build(b *builder, spec *clusterSpec, common clusterLinks) topology
}

// clusterLinks are the links that a cluster can have in any topology, indexed by host.
type clusterLinks struct{ loopbacks, limiters run }

func (b *builder) addCluster(spec *clusterSpec) {
	z := spec.zone
	z.cluster = spec
	b.addZone(z, spec.parent)
	b.addSeries(z, &spec.names, spec.host, NoLink)
	if b.err != nil {
		return
	}
	var common clusterLinks
	if spec.loopback != nil {
		common.loopbacks = b.addClusterLinks(spec, spec.byValue(*spec.loopback, "_loopback"))
	}
	if spec.layout == nil {
		z.topology = b.buildFlat(spec, common)
		return
	}
	common.limiters = b.addLimiters(spec, spec.layout.hosts(), 0, 1)
	z.topology = spec.layout.build(b, spec, common)
}

// addClusterLinks adds a block whose names start with the cluster's id and "_link_".
func (b *builder) addClusterLinks(spec *clusterSpec, block linkBlock) run {
	added := b.addLinkBlock(block)
	if added.exists() {
		b.links.byCluster[spec.zone.name] = append(b.links.byCluster[spec.zone.name], len(b.links.blocks)-1)
	}
	return added
}

// addSerialLinks adds network links whose names are stem(index) and the next numbers of a counter.
func (b *builder) addSerialLinks(runs *[]serialRun, counter *int, block linkBlock, stem func(index int) string) run {
	serial := *counter
	block.nameOf = func(i int) string { return stem(i) + "_" + strconv.Itoa(serial+i) }
	block.indexOf = func(_, last int) int { return last - serial }
	added := b.addLinkBlock(block)
	if added.exists() {
		*runs = append(*runs, serialRun{serial, len(b.links.blocks) - 1})
		*counter += block.count
	}
	return added
}

// byValue returns a block of one link for each host, named after its value in the radical.
func (spec *clusterSpec) byValue(link Link, ending string) linkBlock {
	names := series{spec.zone.name + "_link_", ending, spec.names.radical}
	return linkBlock{
		count: names.radical.size(), link: link, nameOf: names.name,
		label: func(host int, w way) string {
			if ending == "" {
				return w.ofHost(spec.names.name(host))
			}
			return spec.names.name(host) + " " + ending[1:]
		},
		indexOf: func(_, last int) int { return names.radical.index(last) },
	}
}

// addLimiters adds limiters, if the cluster has any, numbered from first by a step of 1 or -1.
func (b *builder) addLimiters(spec *clusterSpec, count, first, step int) run {
	if spec.limiter == nil {
		return run{}
	}
	return b.addClusterLinks(spec, linkBlock{
		count: count, link: *spec.limiter,
		nameOf:  func(i int) string { return spec.zone.name + "_link_" + strconv.Itoa(first+i*step) + "_limiter" },
		indexOf: func(_, last int) int { return (last - first) * step },
		label: func(i int, _ way) string {
			if step > 0 {
				return spec.names.name(i) + " limiter"
			}
			return fmt.Sprintf("%s limiter of switch %d", spec.zone.name, i)
		},
	})
}

// flat is a cluster whose hosts each have a link to one switch. Its last member is its router.
type flat struct {
	clusterLinks
	cables, backbone run
	router           int32
}

func (b *builder) buildFlat(spec *clusterSpec, common clusterLinks) topology {
	f := &flat{clusterLinks: common, router: b.addRouter(spec.zone, spec.router).member}
	cables := spec.byValue(spec.network, "")
	cables.duplex, cables.sole = spec.duplex, true
	f.cables = b.addClusterLinks(spec, cables)
	if spec.limiter != nil {
		f.limiters = b.addClusterLinks(spec, spec.byValue(*spec.limiter, "_limiter"))
	}
	if spec.backbone != nil {
		f.backbone.first = b.addLink(spec.zone.name+"_backbone", *spec.backbone, false)
	}
	return f
}

func (f *flat) appendRoute(links []LinkID, from, to int32) ([]LinkID, bool) {
	if from == to {
		return f.appendLoop(links, from), true
	}
	if from != f.router {
		links = append(f.limiters.appendIfAny(links, from), f.cables.upward(from))
	}
	links = f.backbone.appendIfAny(links, 0)
	if to != f.router {
		links = f.limiters.appendIfAny(append(links, f.cables.downward(to)), to)
	}
	return links, true
}

// appendLoop appends the route from a member to itself, in which no link occurs twice.
func (f *flat) appendLoop(links []LinkID, member int32) []LinkID {
	if member == f.router {
		return links
	}
	if f.loopbacks.exists() {
		return append(links, f.loopbacks.upward(member))
	}
	links = append(f.limiters.appendIfAny(links, member), f.cables.upward(member))
	links = f.backbone.appendIfAny(links, 0)
	if f.cables.down != 0 {
		links = append(links, f.cables.downward(member))
	}
	return links
}

// divide returns a quotient and a remainder of non-negative numbers, skipping the processor's slow
// division where the answer is plain.
func divide(a, b int32) (quotient, remainder int32) {
	if a < b {
		return 0, a
	}
	if b == 1 {
		return a, 0
	}
	quotient = int32(uint32(a) / uint32(b))
	return quotient, a - quotient*b
}
