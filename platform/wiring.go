package platform

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An outline is all that decides the wiring of a machine.
type outline struct {
	nodes            int
	topology         Topology
	oversubscription float64
}

// A wiring is a topology in SimGrid's terms, and in words.
type wiring struct {
	nodes int
	// parameters is the attribute topo_parameters, which a flat machine lacks.
	parameters, words string
	// globalLinks, if positive, leave each group of a dragonfly with adaptive routing.
	globalLinks int
}

func (m *Machine) wiring() wiring {
	switch {
	case m.original != nil && m.original.outline == outline{m.Nodes, m.Topology, m.Oversubscription}:
		return m.original.wiring
	case m.Nodes == 1:
	case m.Topology == FatTree:
		return m.fatTree()
	case m.Topology == Torus:
		return m.torus()
	case m.Topology == Dragonfly:
		return m.dragonfly()
	}
	return wiring{nodes: m.Nodes, words: "on one switch"}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fatTree has two levels. Its leaves have about the square root of the nodes: the
// number that best gives the oversubscription, and then leaves fewest nodes over.
func (m *Machine) fatTree() wiring {
	uplinks := func(perLeaf int) int { return max(1, int(math.Round(float64(perLeaf)/m.Oversubscription))) }
	off := func(perLeaf int) float64 {
		return math.Abs(float64(perLeaf)/float64(uplinks(perLeaf)) - m.Oversubscription)
	}
	least := max(int(math.Ceil(math.Sqrt(float64(m.Nodes)))), int(m.Oversubscription))
	var sizes []int
	for size := least; size <= 2*least; size++ {
		sizes = append(sizes, size)
	}
	perLeaf := slices.MinFunc(sizes, func(a, b int) int {
		return cmp.Or(cmp.Compare(off(a), off(b)), cmp.Compare(ceilDiv(m.Nodes, a)*a, ceilDiv(m.Nodes, b)*b))
	})
	leaves, spines := ceilDiv(m.Nodes, perLeaf), uplinks(perLeaf)
	rails := 1
	if m.original != nil {
		rails = max(1, m.original.rails)
	}
	return wiring{
		nodes:      leaves * perLeaf,
		parameters: fmt.Sprintf("2;%d,%d;1,%d;%d,%d", perLeaf, leaves, spines, rails, rails),
		words:      fmt.Sprintf("in a fat tree of %d leaf switches with %d nodes and %d uplinks each", leaves, perLeaf, spines),
	}
}

// torus has up to three dimensions, as equal as the number of nodes allows.
func (m *Machine) torus() wiring {
	var sizes []string
	left := m.Nodes
	for dimensions := 3; dimensions > 0; dimensions-- {
		size := int(math.Pow(float64(left), 1/float64(dimensions)) + 1e-9)
		for left%size != 0 {
			size--
		}
		if size > 1 {
			sizes = append(sizes, strconv.Itoa(size))
		}
		left /= size
	}
	return wiring{nodes: m.Nodes, parameters: strings.Join(sizes, ","), words: "in a torus of " + strings.Join(sizes, " x ")}
}

// dragonfly is a balanced one: a group has 2p switches with p nodes each, and as many global links as
// nodes unless it is oversubscribed. SimGrid's routing allows as many groups as one has switches.
func (m *Machine) dragonfly() wiring {
	p := 1
	// A group must also be large enough to be thinned that much.
	for 4*p*p*p < m.Nodes || float64(2*p*p) < m.Oversubscription {
		p++
	}
	perGroup := 2 * p * p
	groups := ceilDiv(m.Nodes, perGroup)
	globalLinks := int(math.Round(float64(perGroup) / m.Oversubscription))
	// Only SimGrid goes by this number of links between two groups.
	parallel := ceilDiv(globalLinks, max(1, groups-1))
	return wiring{
		nodes:       groups * perGroup,
		parameters:  fmt.Sprintf("%d,%d;1,1;%d,1;%d", groups, parallel, 2*p, p),
		words:       fmt.Sprintf("in a dragonfly of %d groups of %d switches with %d nodes each, and %d global links for each group", groups, 2*p, p, globalLinks),
		globalLinks: globalLinks,
	}
}
