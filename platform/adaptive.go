package platform

import "fmt"

// globalLinksProperty gives a dragonfly adaptive routing, and the number of links that leave each of its groups.
const globalLinksProperty = "retrace/global-links"

// An adaptiveDragonfly stands for a dragonfly whose switches steer packets round busy links, as real ones do.
// Under SimGrid's fixed routes, all that one group sends to another takes one link while the others idle.
//
// The routing is taken to be perfect, so links that serve one purpose act as one: those from a switch
// to the rest of its group, and those from a group to the other groups. The latency is that of a shortest
// route: 2 links within a switch, 3 within a group and 5 between groups.
type adaptiveDragonfly struct {
	clusterLinks
	perSwitch, perGroup                     int32
	switchLimiters, hosts, switches, groups run
}

func (l dragonflyLayout) buildAdaptive(b *builder, spec *clusterSpec, common clusterLinks) topology {
	add := func(count, bundled int, latency float64, name func(int) string) run {
		block := linkBlock{count: count, link: spec.network, duplex: spec.duplex}
		block.link.Bandwidth *= float64(bundled)
		block.link.Latency = latency
		block.label = func(i int, w way) string { return w.ofHost(name(i)) }
		return b.addSerialLinks(&b.links.dragonLinks, &b.dragonLinks, block, func(int) string { return "dragonfly_link" })
	}
	switches := l.chassis * l.switches
	localLinks := max(1, (l.switches-1)*l.green+(l.chassis-1)*l.black)
	latency := spec.network.Latency

	d := &adaptiveDragonfly{clusterLinks: common, perSwitch: int32(l.perSwitch), perGroup: int32(switches * l.perSwitch)}
	d.switchLimiters = b.addLimiters(spec, l.groups*switches, 2*l.hosts()-1, -1)
	d.hosts = add(l.hosts(), 1, latency, spec.names.name)
	// A route leaves one switch and enters another, so each has half the latency of the link between them.
	d.switches = add(l.groups*switches, localLinks, latency/2, func(i int) string { return fmt.Sprintf("switch %d.%d", i/switches, i%switches) })
	d.groups = add(l.groups, l.globalLinks, latency, func(i int) string { return fmt.Sprint("group ", i) })
	return d
}

func (d *adaptiveDragonfly) appendRoute(links []LinkID, from, to int32) ([]LinkID, bool) {
	if from == to && d.loopbacks.exists() {
		return append(links, d.loopbacks.upward(from)), true
	}
	links = append(d.limiters.appendIfAny(links, from), d.hosts.upward(from))
	first, last := from/d.perSwitch, to/d.perSwitch
	if first != last {
		links = append(d.switchLimiters.appendIfAny(links, first), d.switches.upward(first))
		if source, goal := from/d.perGroup, to/d.perGroup; source != goal {
			links = append(links, d.groups.upward(source), d.groups.downward(goal))
		}
		links = append(links, d.switches.downward(last))
	}
	links = append(d.switchLimiters.appendIfAny(links, last), d.hosts.downward(to))
	return d.limiters.appendIfAny(links, to), true
}
