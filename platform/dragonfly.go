package platform

import "fmt"

// dragonflyLayout has groups of chassis of switches of hosts. Blue links join groups, black links
// chassis and green links switches; each colour has a factor of the cluster's bandwidth.
type dragonflyLayout struct {
	groups, chassis, switches, perSwitch int
	blue, black, green                   int
	// globalLinks, if positive, makes it an [adaptiveDragonfly].
	globalLinks int
}

func (l dragonflyLayout) hosts() int { return product(l.groups, l.chassis, l.switches, l.perSwitch) }

type dragonfly struct {
	clusterLinks
	groups, chassis, switches, perSwitch      int32
	switchLimiters, local, green, black, blue run
}

// place is the coordinates of a switch.
type place struct{ group, chassis, slot int32 }

// pairs counts the pairs i < j < n.
func pairs(n int) int {
	if n%2 == 0 {
		return product(n/2, n-1)
	}
	return product(n, (n-1)/2)
}

// pairIndex numbers those pairs in lexicographic order, and pairAt is its inverse.
func pairIndex(i, j, n int32) int32 { return i*(2*n-i-1)/2 + j - i - 1 }

func pairAt(index, n int) (i, j int) {
	for ; index >= n-1-i; i++ {
		index -= n - 1 - i
	}
	return i, i + 1 + index
}

func (l dragonflyLayout) build(b *builder, spec *clusterSpec, common clusterLinks) topology {
	if l.globalLinks > 0 {
		return l.buildAdaptive(b, spec, common)
	}
	add := func(count, factor int, stem func(int) string, label func(int, way) string) run {
		block := linkBlock{count: count, link: spec.network, duplex: spec.duplex, label: label}
		block.link.Bandwidth *= float64(factor)
		return b.addSerialLinks(&b.links.dragonLinks, &b.dragonLinks, block, stem)
	}
	switchAt := func(group, chassis, slot int) string { return fmt.Sprintf("switch %d.%d.%d", group, chassis, slot) }
	d := &dragonfly{
		clusterLinks: common,
		groups:       int32(l.groups), chassis: int32(l.chassis), switches: int32(l.switches), perSwitch: int32(l.perSwitch),
	}
	perGroup := l.chassis * l.switches
	d.switchLimiters = b.addLimiters(spec, l.groups*perGroup, 2*l.hosts()-1, -1)
	d.local = add(l.hosts(), 1, func(host int) string {
		return fmt.Sprintf("local_link_from_router_%d_to_node_%d", host/l.perSwitch, host%l.perSwitch)
	}, func(host int, w way) string { return w.ofHost(spec.names.name(host)) })
	d.green = add(product(l.groups, l.chassis, pairs(l.switches)), l.green, func(index int) string {
		i, j := pairAt(index%pairs(l.switches), l.switches)
		return fmt.Sprintf("green_link_in_chassis_%d_between_routers_%d_and_%d", index/pairs(l.switches)%l.chassis, i, j)
	}, func(index int, w way) string {
		i, j := pairAt(index%pairs(l.switches), l.switches)
		group, chassis := index/pairs(l.switches)/l.chassis, index/pairs(l.switches)%l.chassis
		return w.between(switchAt(group, chassis, i), switchAt(group, chassis, j))
	})
	d.black = add(product(l.groups, pairs(l.chassis), l.switches), l.black, func(index int) string {
		i, j := pairAt(index/l.switches%pairs(l.chassis), l.chassis)
		return fmt.Sprintf("black_link_in_group_%d_between_chassis_%d_and_%d_blade_%d",
			index/l.switches/pairs(l.chassis), i, j, index%l.switches)
	}, func(index int, w way) string {
		i, j := pairAt(index/l.switches%pairs(l.chassis), l.chassis)
		group, slot := index/l.switches/pairs(l.chassis), index%l.switches
		return w.between(switchAt(group, i, slot), switchAt(group, j, slot))
	})
	d.blue = add(pairs(l.groups), l.blue, func(index int) string {
		i, j := pairAt(index, l.groups)
		return fmt.Sprintf("blue_link_between_group_%d_and_%d_routers_%d_and_%d", i, j, i*perGroup+j, j*perGroup+i)
	}, func(index int, w way) string {
		i, j := pairAt(index, l.groups)
		return w.between(fmt.Sprint("group ", i), fmt.Sprint("group ", j))
	})
	return d
}

func (d *dragonfly) placeOf(host int32) (at place) {
	number, _ := divide(host, d.perSwitch)
	number, at.slot = divide(number, d.switches)
	at.group, at.chassis = divide(number, d.chassis)
	return at
}

func (d *dragonfly) appendLimiter(links []LinkID, at place) []LinkID {
	return d.switchLimiters.appendIfAny(links, (at.group*d.chassis+at.chassis)*d.switches+at.slot)
}

// across returns the link from i to j among n peers, whose pairs have the indices first + k·stride.
func (r run) across(i, j, n, first, stride int32) LinkID {
	if i < j {
		return r.upward(first + pairIndex(i, j, n)*stride)
	}
	return r.downward(first + pairIndex(j, i, n)*stride)
}

func (d *dragonfly) appendGreen(links []LinkID, at place, slot int32) []LinkID {
	first := (at.group*d.chassis + at.chassis) * (d.switches * (d.switches - 1) / 2)
	return append(d.appendLimiter(links, at), d.green.across(at.slot, slot, d.switches, first, 1))
}

func (d *dragonfly) appendBlack(links []LinkID, at place, chassis int32) []LinkID {
	first := at.group*(d.chassis*(d.chassis-1)/2)*d.switches + at.slot
	return append(d.appendLimiter(links, at), d.black.across(at.chassis, chassis, d.chassis, first, d.switches))
}

func (d *dragonfly) appendRoute(links []LinkID, from, to int32) ([]LinkID, bool) {
	if from == to && d.loopbacks.exists() {
		return append(links, d.loopbacks.upward(from)), true
	}
	at, goal := d.placeOf(from), d.placeOf(to)
	links = append(d.limiters.appendIfAny(links, from), d.local.upward(from))
	if at.group != goal.group {
		// The link to group g leaves from slot g of the first chassis.
		if max(at.group, goal.group) >= d.switches {
			return links, false
		}
		if at.slot != goal.group {
			links = d.appendGreen(links, at, goal.group)
			at.slot = goal.group
		}
		if at.chassis != 0 {
			links = d.appendBlack(links, at, 0)
			at.chassis = 0
		}
		links = d.appendLimiter(append(links, d.blue.across(at.group, goal.group, d.groups, 0, 1)), at)
		at = place{goal.group, 0, at.group}
	}
	if at.slot != goal.slot {
		links = d.appendGreen(links, at, goal.slot)
		// SimGrid goes on from the first chassis, whichever one the green link was in.
		at.chassis, at.slot = 0, goal.slot
	}
	if at.chassis != goal.chassis {
		links = d.appendBlack(links, at, goal.chassis)
	}
	links = append(d.appendLimiter(links, goal), d.local.downward(to))
	return d.limiters.appendIfAny(links, to), true
}
