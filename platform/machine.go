package platform

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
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
	// Oversubscription is how many nodes share each uplink of a fat tree's leaf switch, or of a dragonfly's group.
	Oversubscription float64
	// Speed is that of a core, and Bandwidth and Latency those of each link.
	Speed, Bandwidth, Latency float64
	FileSystem                FileSystem
	Settings                  []Commented
	// Remarks are comments that head the file, and Warnings are repeated by every replay on it.
	Remarks, Warnings []string

	// original is nil unless [MachineLike] made the machine.
	original *original
}

// NewMachine returns a node of one core with the links of [Default]. It has the protocol of
// real MPI libraries, with the typical figures of a node and of an InfiniBand network.
func NewMachine() Machine {
	m := Machine{Nodes: 1, Topology: Flat, Oversubscription: 1, Speed: defaultSpeed, Latency: defaultLatency}
	m.SetFabric(fabrics[0])
	m.Bandwidth = defaultBandwidth
	return m
}

// Set gives a setting its value and its comment, in place of any that it had.
func (m *Machine) Set(key, value, comment string) {
	setting := Commented{key, value, comment}
	if i := m.settingIndex(key); i >= 0 {
		m.Settings[i] = setting
	} else {
		m.Settings = append(m.Settings, setting)
	}
}

func (m *Machine) settingIndex(key string) int {
	return slices.IndexFunc(m.Settings, func(s Commented) bool { return s.Key == key })
}

const (
	maxOversubscription = 1024
	// nodePrefix begins the names of a machine's nodes.
	nodePrefix = "node"
)

// Write writes the platform file. A fat tree or a dragonfly may need a few more nodes than were asked for; its comment says so.
func (m *Machine) Write(w io.Writer) error {
	switch {
	case m.Nodes < 1 || m.Nodes > maxHosts/2 || m.Cores < 1 || m.Cores > math.MaxInt32:
		return fmt.Errorf("a machine has from 1 to %d nodes, of at least one core", maxHosts/2)
	case !(m.Oversubscription >= 1 && m.Oversubscription <= maxOversubscription):
		return fmt.Errorf("an oversubscription of %g is not possible; give one from 1 to %d", m.Oversubscription, maxOversubscription)
	case m.FileSystem.Latency > 0 && !m.FileSystem.Exists():
		return errors.New("a file system with a latency needs a bandwidth too")
	}
	x := &machineWriter{Machine: m, wiring: m.wiring(), kept: m.original}
	if x.kept == nil {
		x.kept = &original{
			host:   Host{Speed: m.Speed, Speeds: []float64{m.Speed}},
			link:   Link{Bandwidth: m.Bandwidth, Latency: m.Latency},
			duplex: true, loopback: &Link{Bandwidth: defaultLoopback},
		}
	}
	x.write()
	return x.end(w)
}

type machineWriter struct {
	xmlWriter
	*Machine
	wiring wiring
	kept   *original
}

func (x *machineWriter) write() {
	hasTrunk := x.kept.trunk > 0 && x.Topology == Flat && x.Nodes > 1
	if hasTrunk {
		x.wiring.words = "on two switches that a trunk joins"
	}
	heading := fmt.Sprintf("%d nodes of %d cores, %s.", x.wiring.nodes, x.Cores, x.wiring.words)
	x.begin(append([]string{heading}, x.Remarks...), x.Settings)
	properties := func() {
		x.properties(nil, x.Warnings)
		x.line(`<prop id="%s" value="plain"/>`, linkNamesProperty)
		x.fileSystem(x.FileSystem)
	}
	if !hasTrunk {
		x.openCluster("machine", "", 0, x.wiring.nodes)
		properties()
		x.close("cluster")
		return
	}
	x.open(`<zone id="machine" routing="Full">`)
	properties()
	x.openCluster("left half", "left switch", 0, x.Nodes/2)
	x.close("cluster")
	x.openCluster("right half", "right switch", x.Nodes/2, x.Nodes)
	x.close("cluster")
	x.trunk(x.bandwidth(x.kept.trunk))
	x.close("zone")
}

var simGridTopologies = map[Topology]string{FatTree: "FAT_TREE", Torus: "TORUS", Dragonfly: "DRAGONFLY"}

// openCluster begins the cluster of the nodes from first up to end.
func (x *machineWriter) openCluster(name, router string, first, end int) {
	const indent = "         "
	host := &x.kept.host
	var speeds, wattages []string
	for _, speed := range host.Speeds {
		speeds = append(speeds, formatQuantity(inProportion(speed, host.Speed, x.Speed), "f", givenDigits))
	}
	x.line(`<cluster id="%s" prefix="%s" suffix="" radical="%d-%d" core="%d" speed="%s"`, name, nodePrefix, first, end-1, x.Cores, strings.Join(speeds, ","))
	if host.PState != 0 {
		x.line(indent+`pstate="%d"`, host.PState)
	}
	if router != "" {
		x.line(indent+`router_id="%s"`, router)
	}
	if x.wiring.parameters != "" {
		x.line(indent+`topology="%s" topo_parameters="%s"`, simGridTopologies[x.Topology], x.wiring.parameters)
	}
	if link := x.kept.backbone; link != nil && x.Topology == Flat {
		policy := map[bool]string{false: "SHARED", true: "FATPIPE"}[link.FatPipe]
		x.line(indent+`bb_bw="%s" bb_lat="%s" bb_sharing_policy="%s"`, x.bandwidth(link.Bandwidth), x.latency(link.Latency), policy)
	}
	if link := x.kept.limiter; link != nil {
		x.line(indent+`limiter_link="%s"`, x.bandwidth(link.Bandwidth))
	}
	if link := x.kept.loopback; link != nil {
		x.line(indent+`loopback_bw="%s" loopback_lat="%s"`, formatQuantity(link.Bandwidth, "Bps", givenDigits), formatSeconds(link.Latency, givenDigits))
	}
	if !x.kept.duplex {
		x.line(indent + `sharing_policy="SHARED"`)
	}
	x.open(indent+`bw="%s" lat="%s">`, formatQuantity(x.Bandwidth, "Bps", givenDigits), formatSeconds(x.Latency, givenDigits))

	for _, w := range host.Wattages {
		wattages = append(wattages, fmt.Sprintf("%g:%g:%g", w.Idle, w.Epsilon, w.AllCores))
	}
	if wattages != nil {
		x.line(`<prop id="%s" value="%s"/>`, wattageProperty, strings.Join(wattages, ", "))
	}
	for _, a := range x.kept.annotations {
		x.line(`<prop id="%s" value="%s"/>`, a.Key, a.Value)
	}
	if x.wiring.globalLinks > 0 {
		x.line(`<prop id="%s" value="%d"/>`, globalLinksProperty, x.wiring.globalLinks)
	}
}

// bandwidth spells one of the original's, changed as that of the nodes' links is.
func (x *machineWriter) bandwidth(original float64) string {
	return formatQuantity(inProportion(original, x.kept.link.Bandwidth, x.Bandwidth), "Bps", givenDigits)
}

func (x *machineWriter) latency(original float64) string {
	return formatSeconds(inProportion(original, x.kept.link.Latency, x.Latency), givenDigits)
}

// inProportion returns what a value becomes when another goes from before to after.
func inProportion(value, before, after float64) float64 {
	switch before {
	case value:
		return after
	case 0:
		return value
	}
	return value * (after / before)
}
