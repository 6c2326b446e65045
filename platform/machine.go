package platform

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Topology is the shape of a network.
type Topology string

// The topologies.
const (
	Flat      Topology = "flat"
	FatTree   Topology = "fattree"
	Torus     Topology = "torus"
	Dragonfly Topology = "dragonfly"
)

// A Machine is a cluster of equal nodes to write as a platform file. Its ranks fill the cores in order.
type Machine struct {
	Nodes, Cores int
	Topology     Topology
	// Oversubscription is, in a fat tree, how many nodes a leaf switch has for each of its uplinks.
	Oversubscription float64
	// Speed is that of a core, and Bandwidth and Latency those of each link.
	Speed, Bandwidth, Latency float64
	// Trunk, if positive, is the bandwidth between the two halves of a flat machine.
	Trunk    float64
	Settings []Commented
}

// NewMachine returns a node with the figures of [Default], under the protocol of real libraries.
func NewMachine() Machine {
	return Machine{Nodes: 1, Cores: 1, Topology: Flat, Oversubscription: 1, Speed: 10e9, Bandwidth: 12.5e9, Latency: 1e-6,
		Settings: []Commented{{"mpi/protocol", "real", "Messages go as in real MPI libraries. retrace calibrate measures the settings of that on a real machine."}}}
}

// MachineLike returns a machine with the settings of a platform, and its nodes all like the first. It has
// the kind of topology of that node's cluster, and a fat tree's oversubscription, but not their exact wiring.
func MachineLike(p *Platform) Machine {
	m, host := NewMachine(), p.Host(0)
	m.Nodes, m.Cores = p.NumHosts(), host.Cores
	m.Speed, m.Settings = host.Speed, nil
	for _, s := range p.config {
		m.Settings = append(m.Settings, Commented{Key: s.Key, Value: s.Value})
	}
	// With one host, its route to itself has its uplink.
	if links, _, _ := p.AppendRoute(nil, 0, HostID(min(1, m.Nodes-1))); len(links) > 0 {
		uplink := p.Link(links[0])
		m.Bandwidth, m.Latency = uplink.Bandwidth, uplink.Latency
	}
	if trunk, ok := p.findLink("trunk"); ok {
		m.Trunk = p.Link(trunk.id).Bandwidth
	}
	switch network := p.hosts.endpoint(0).zone.topology.(type) {
	case *fatTree:
		m.Topology = FatTree
		m.Oversubscription = min(max(network.oversubscription(), 1), maxOversubscription)
	case *torus:
		m.Topology = Torus
	case *dragonfly:
		m.Topology = Dragonfly
	}
	return m
}

const maxOversubscription = 1024

// oversubscription returns how many cables leave the hosts for each that reaches the top level.
func (t *fatTree) oversubscription() float64 {
	ratio := 1.0
	for i, above := range t.levels[1:] {
		level := t.levels[i]
		ratio *= float64(level.children) * float64(level.parallel) / (float64(above.parents) * float64(above.parallel))
	}
	return ratio
}

// maxTrunkNodes bounds a machine whose nodes are written one by one.
const maxTrunkNodes = 1 << 18

// Write writes the platform file. A fat tree or a dragonfly may need a few more nodes than were asked for; its comment says so.
func (m *Machine) Write(w io.Writer) error {
	switch {
	case m.Nodes < 1 || m.Nodes > maxHosts/2 || m.Cores < 1 || m.Cores > math.MaxInt32:
		return fmt.Errorf("a machine has from 1 to %d nodes, of at least one core", maxHosts/2)
	case !(m.Oversubscription >= 1 && m.Oversubscription <= maxOversubscription):
		return fmt.Errorf("an oversubscription of %g is not possible; give one from 1 to %d", m.Oversubscription, maxOversubscription)
	case m.Trunk > 0 && m.Topology == Flat && m.Nodes > 1:
		return m.writeWithTrunk(w)
	}
	wiring := m.wiring()
	x := &xmlWriter{}
	x.begin(fmt.Sprintf("%d nodes of %d cores, %s.", wiring.nodes, m.Cores, wiring.words), m.Settings)
	x.line(`<cluster id="machine" prefix="node" suffix="" radical="0-%d" core="%d" speed="%s"`, wiring.nodes-1, m.Cores, formatQuantity(m.Speed, "f"))
	if wiring.topology != "" {
		x.line(`         topology="%s" topo_parameters="%s"`, wiring.topology, wiring.parameters)
	}
	x.open(`         bw="%s" lat="%s" loopback_bw="100GBps" loopback_lat="0s">`, FormatBandwidth(m.Bandwidth), FormatSeconds(m.Latency))
	x.placement(nil)
	x.line(`<prop id="%s" value="plain"/>`, linkNamesProperty)
	x.close("cluster")
	return x.end(w)
}

func (m *Machine) writeWithTrunk(w io.Writer) error {
	if m.Nodes > maxTrunkNodes {
		return fmt.Errorf("a flat machine with a trunk has at most %d nodes; choose another topology", maxTrunkNodes)
	}
	s := Star{Comment: fmt.Sprintf("%d nodes of %d cores, on two switches that a trunk joins.", m.Nodes, m.Cores), Settings: m.Settings,
		Speed: m.Speed, Bandwidth: m.Bandwidth, Latency: m.Latency, Trunk: m.Trunk, Left: m.Nodes / 2}
	for i := range m.Nodes {
		s.Nodes = append(s.Nodes, Node{"node" + strconv.Itoa(i), m.Cores})
	}
	return s.Write(w)
}

// A wiring is a topology in SimGrid's terms, and in words.
type wiring struct {
	nodes                       int
	topology, parameters, words string
}

func (m *Machine) wiring() wiring {
	switch {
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
	return wiring{leaves * perLeaf, "FAT_TREE", fmt.Sprintf("2;%d,%d;1,%d;1,1", perLeaf, leaves, spines),
		fmt.Sprintf("in a fat tree of %d leaf switches with %d nodes and %d uplinks each", leaves, perLeaf, spines)}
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
	return wiring{m.Nodes, "TORUS", strings.Join(sizes, ","), "in a torus of " + strings.Join(sizes, " x ")}
}

// dragonfly has groups of 2p switches with p nodes each. SimGrid's routing allows as many groups as one has switches.
func (m *Machine) dragonfly() wiring {
	p := 1
	for 4*p*p*p < m.Nodes {
		p++
	}
	groups := ceilDiv(m.Nodes, 2*p*p)
	return wiring{groups * 2 * p * p, "DRAGONFLY", fmt.Sprintf("%d,1;1,1;%d,1;%d", groups, 2*p, p),
		fmt.Sprintf("in a dragonfly of %d groups of %d switches with %d nodes each", groups, 2*p, p)}
}

// ParseSpeed reads flop/s with their unit, such as 2Gf.
func ParseSpeed(text string) (float64, error) {
	speed, err := flopsPerSecond.parse(text)
	if err != nil || speed <= 0 || !strings.ContainsRune(text, 'f') {
		return 0, fmt.Errorf("%q is not a speed; %s", text, flopsPerSecond.remedy)
	}
	return speed, nil
}

// ParseLatency reads a time with its unit, such as 1.5us or 1.5µs.
func ParseLatency(text string) (float64, error) {
	latency, err := seconds.parse(strings.Replace(text, "µ", "u", 1))
	if err != nil || latency < 0 || latency != 0 && !strings.HasSuffix(text, "s") {
		return 0, fmt.Errorf("%q is not a latency; %s", text, seconds.remedy)
	}
	return latency, nil
}
