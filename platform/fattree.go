package platform

import "fmt"

// fatTreeLayout gives, for each level of switches from the lowest, the children of a switch, the
// parents of a node below, and the cables between a child and a parent.
type fatTreeLayout struct{ children, parents, cables []int }

func (l fatTreeLayout) hosts() int { return product(l.children...) }

// A node's position in its level is way + ways·subtree. Its subtree is the run of hosts below it,
// and its way is the choice of parents that leads from those hosts up to it.
type fatTree struct {
	clusterLinks
	switchLimiters run
	levels         []treeLevel

	// offset is the number of hosts in the file's earlier fat trees. SimGrid chooses cables by host
	// numbers that include it.
	offset int32
}

// treeLevel is a level of switches and the cables below it.
type treeLevel struct {
	children, parents, parallel int32
	waysBelow                   int32
	firstSwitch                 int32 // counting all switches from the lowest level
	cables                      run
}

func (l fatTreeLayout) build(b *builder, spec *clusterSpec, common clusterLinks) topology {
	hosts := l.hosts()
	t := &fatTree{clusterLinks: common, offset: int32(b.treeHosts)}
	b.treeHosts += hosts

	ways, subtrees := 1, hosts
	switches := 0
	childNumber := func(position int) int { return position }
	for i, children := range l.children {
		parents, parallel := l.parents[i], l.cables[i]
		waysBelow, firstSwitch := ways, switches
		below := childNumber
		number := func(position int) int { return 2*hosts - 1 - firstSwitch - position }
		block := linkBlock{count: product(ways, subtrees, parents, parallel), link: spec.network, duplex: spec.duplex, sole: ways*parents*parallel == 1}
		ends := func(cable int) (child, parent int) {
			child, choice := cable/parallel/parents, cable/parallel%parents
			return child, child%waysBelow + waysBelow*(choice+parents*(child/waysBelow/children))
		}
		block.label = func(cable int, w way) string {
			child, parent := ends(cable)
			if i == 0 {
				return w.ofHost(spec.names.name(child)) + numbered(" ", cable, parents*parallel)
			}
			name := func(level, position int) string { return fmt.Sprintf("%s %d", l.switchName(level), position) }
			return w.between(name(i-1, child), name(i, parent)) + numbered(", cable ", cable, parallel)
		}
		cables := b.addSerialLinks(&b.links.treeCables, &b.treeCables, block, func(cable int) string {
			child, parent := ends(cable)
			return fmt.Sprintf("link_from_%d_%d", below(child), number(parent))
		})
		if b.err != nil {
			return nil
		}
		t.levels = append(t.levels, treeLevel{
			children: int32(children), parents: int32(parents), parallel: int32(parallel),
			waysBelow: int32(waysBelow), firstSwitch: int32(firstSwitch), cables: cables,
		})
		ways, subtrees, childNumber = ways*parents, subtrees/children, number
		switches += ways * subtrees
	}
	if spec.limiter != nil && switches > hosts {
		b.failf("remove limiter_link, or use fewer switches",
			"a fat tree with limiters cannot have more switches (%d) than hosts (%d): the limiters' names would collide", switches, hosts)
	}
	t.switchLimiters = b.addLimiters(spec, switches, 2*hosts-1, -1)
	return t
}

// switchName names the switches of a level, from 0.
func (l fatTreeLayout) switchName(level int) string {
	switch level {
	case 0:
		return "leaf switch"
	case len(l.children) - 1:
		return "spine switch"
	}
	return fmt.Sprintf("level-%d switch", level+1)
}

// numbered tells apart the cables that come in bundles of more than one.
func numbered(prefix string, cable, bundle int) string {
	if bundle == 1 {
		return ""
	}
	return fmt.Sprint(prefix, cable%bundle)
}

// firstCable returns the index of the first cable from a node of the level below to a parent.
func (l *treeLevel) firstCable(way, subtree, choice int32) int32 {
	return ((way+l.waysBelow*subtree)*l.parents + choice) * l.parallel
}

func (l *treeLevel) switchIndex(way, subtree int32) int32 {
	return l.firstSwitch + way + l.waysBelow*l.parents*subtree
}

func (t *fatTree) appendRoute(links []LinkID, from, to int32) ([]LinkID, bool) {
	if from == to && t.loopbacks.exists() {
		return append(links, t.loopbacks.upward(from)), true
	}
	// The way down mirrors the parents chosen on the way up, so it is noted while climbing.
	var descent [maxLevels]struct{ firstCable, child, switchIndex int32 }

	links = t.limiters.appendIfAny(links, from)
	way, source, destination, selector := int32(0), from, to, t.offset+to
	top := 0
	for ; ; top++ {
		l, down := &t.levels[top], &descent[top]
		var choice int32
		selector, choice = divide(selector, l.parents)
		_, cable := divide(selector, l.parallel)
		links = append(links, l.cables.upward(l.firstCable(way, source, choice)+cable))
		down.firstCable = l.firstCable(way, destination, choice)

		way += choice * l.waysBelow
		source, _ = divide(source, l.children)
		destination, down.child = divide(destination, l.children)
		down.switchIndex = l.switchIndex(way, destination)
		if source == destination {
			break
		}
		links = t.switchLimiters.appendIfAny(links, l.switchIndex(way, source))
	}

	port := int32(0)
	for i := top; i >= 0; i-- {
		l, down := &t.levels[i], descent[i]
		_, cable := divide(t.offset+from, l.parallel)
		if i < top && l.parallel > 1 {
			// Below the top, SimGrid takes the first fitting port after the one it last used, if any.
			next := int32(0)
			if port >= down.child {
				next = (port-down.child)/l.children + 1
			}
			if next < l.parallel {
				cable = next
			}
		}
		port = cable*l.children + down.child
		links = append(links, l.cables.downward(down.firstCable+cable))
		links = t.switchLimiters.appendIfAny(links, down.switchIndex)
	}
	return t.limiters.appendIfAny(links, to), true
}
