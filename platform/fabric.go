package platform

import (
	"fmt"
	"slices"
	"strings"
)

// A Fabric is a common kind of network, with typical figures. docs/platforms.md says where each comes from.
type Fabric struct {
	Name, Description string
	// Bandwidth is what messages get of a link, in bytes/s.
	Bandwidth float64
	// Latency is the whole time of a small message between two nodes of one switch, overheads included.
	Latency float64
	// Settings are those of mpi/network/ that it needs.
	Settings []Commented
}

var fabrics = []Fabric{
	{"edr", "EDR InfiniBand, 100 Gbit/s", 12.16e9, 1.0e-6, rdma("16KiB", "receiver")},
	{"hdr", "HDR InfiniBand, 200 Gbit/s", 24.7e9, 1.0e-6, rdma("16KiB", "receiver")},
	{"ndr", "NDR InfiniBand, 400 Gbit/s", 49.4e9, 1.0e-6, rdma("16KiB", "receiver")},
	{"slingshot-10", "Slingshot 10, 100 Gbit/s", 11.4e9, 2.6e-6, rdma("16KiB", "receiver")},
	// Its adapters match messages and fetch their data by themselves.
	{"slingshot", "Slingshot 11, 200 Gbit/s", 22.8e9, 2.0e-6, rdma("16KiB", "neither")},
	// Its protocol runs on the cores, at both ends.
	{"omni-path", "Omni-Path, 100 Gbit/s", 12.16e9, 1.0e-6, rdma("64000B", "both")},
	{"10gbe", "10 Gbit/s Ethernet with TCP", tcpShare * 10e9 / 8, 20e-6, tcp},
	{"25gbe", "25 Gbit/s Ethernet with TCP", tcpShare * 25e9 / 8, 15e-6, tcp},
	{"40gbe", "40 Gbit/s Ethernet with TCP", tcpShare * 40e9 / 8, 15e-6, tcp},
	{"100gbe", "100 Gbit/s Ethernet with TCP", tcpShare * 100e9 / 8, 12e-6, tcp},
}

// tcpShare is the data of a full frame, out of what the frame takes of the wire with its headers, preamble and gap.
const tcpShare = 1448.0 / 1538

// typical begins the comment of a figure that nobody has measured on the machine.
const typical = "Assumed, as typical. "

// networkPrefix begins the keys of the settings between hosts.
const networkPrefix = "mpi/network/"

// rdma returns the settings of a network whose adapters move the data of a rendezvous.
func rdma(eagerLimit, progress string) []Commented {
	return transport{eagerLimit: eagerLimit, buffer: "64KiB", progress: progress, ordered: "no",
		send: "0:200ns:0.05ns", receive: "0:200ns:0.05ns", sendCopy: "0ns", receiveCopy: "0ns", poll: "100ns"}.settings(networkPrefix)
}

var (
	tcp = transport{eagerLimit: "64KiB", buffer: "2MiB", progress: "both", ordered: "yes",
		send: "0:4us:0.15ns", receive: "0:2us:0.1ns", sendCopy: "0.15ns", receiveCopy: "0.1ns", poll: "1.5us"}.settings(networkPrefix)
	sharedMemory = transport{eagerLimit: "4KiB", buffer: "64KiB", progress: "receiver", ordered: "no",
		send: "0:80ns:0.1ns", receive: "0:80ns:0.1ns", sendCopy: "0ns", receiveCopy: "0.1ns", poll: "100ns"}.settings("mpi/host/")
)

// A transport has the values of the settings that there are both between hosts and inside one.
type transport struct {
	eagerLimit, buffer, progress, ordered      string
	send, receive, sendCopy, receiveCopy, poll string
}

func (t transport) settings(prefix string) []Commented {
	return []Commented{
		{prefix + "eager-limit", t.eagerLimit, typical + "The largest message that leaves without a handshake."},
		{prefix + "buffer", t.buffer, typical + "A send returns once no more than this is left on its connection."},
		{prefix + "progress", t.progress, typical + "Who must be inside MPI for a handshake to go on."},
		{prefix + "ordered-handshake", t.ordered, typical + "Whether a handshake waits behind earlier data."},
		{prefix + "send-overhead", t.send, typical + "The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE."},
		{prefix + "receive-overhead", t.receive, typical + "The receiver's."},
		{prefix + "send-copy", t.sendCopy, typical + "The time that the sender's core spends on a byte of a rendezvous."},
		{prefix + "receive-copy", t.receiveCopy, typical + "The receiver's."},
		{prefix + "poll", t.poll, typical + "The time of a test or a probe that finds nothing."},
	}
}

// typicalNode returns the settings of a node with so many cores.
func typicalNode(cores int) []Commented {
	// One core cannot keep the memory busy, and a few dozen do.
	memory := max(10e9, min(3e9*float64(cores), 120e9))
	return append([]Commented{
		{"mpi/call", "100ns", typical + "The time of a collective, a wait or a test itself."},
		{"mpi/post", "60ns", typical + "The time to post a receive."},
		{"mpi/copy", "0:0.04ns;1048576:0.07ns;16777216:0.11ns", typical + "The time to copy a byte, as ABOVE_BYTES_TOUCHED:TIME;…"},
		{"mpi/reduction", "0:0.07ns;1048576:0.11ns;16777216:0.16ns", typical + "The same to combine one."},
		{"mpi/fresh-pages", "0.35ns", typical + "The time to get a byte of a large work buffer from the system."},
		{"mpi/host/cache", fmt.Sprintf("%dMiB", 3*cores), typical + "All the caches of a host."},
		{"mpi/host/latency", "200ns", typical + "Inside a host: the latency, without overheads."},
		{"mpi/host/bandwidth", "10GBps", typical + "What one pair of ranks moves."},
		{"mpi/host/memory-bandwidth", FormatBandwidth(memory), typical + "What all pairs of a host move together."},
	}, sharedMemory...)
}

// Fabrics returns all that have a name.
func Fabrics() []Fabric { return slices.Clone(fabrics) }

// FabricNamed finds a fabric by its name, in any letter case and with or without dashes.
func FabricNamed(name string) (Fabric, error) {
	bare := strings.NewReplacer("-", "", "_", "", " ", "")
	var names []string
	for _, f := range fabrics {
		if strings.EqualFold(bare.Replace(name), bare.Replace(f.Name)) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return Fabric{}, fmt.Errorf("%q is no known network; want one of %s", name, strings.Join(names, ", "))
}

// SetFabric gives the machine the bandwidth and the protocol of a fabric, in place of all that it said of its
// network. The nodes get typical figures where they have none. The latency of the links is left to the caller,
// since what part of the fabric's is theirs depends on the topology and on all the settings.
func (m *Machine) SetFabric(f Fabric) {
	m.Bandwidth = f.Bandwidth
	m.Cores = max(m.Cores, 1)
	m.Settings = slices.DeleteFunc(m.Settings, func(s Commented) bool { return strings.HasPrefix(s.Key, networkPrefix) })
	m.Set("mpi/protocol", "real", "Messages go as in real MPI libraries. retrace calibrate measures these settings on a real machine.")
	m.Settings = append(m.Settings, f.Settings...)
	for _, s := range typicalNode(m.Cores) {
		if m.settingIndex(s.Key) < 0 {
			m.Settings = append(m.Settings, s)
		}
	}
}

// SetCores changes the cores of a node. Settings that were typical for the former number become typical for the new one.
func (m *Machine) SetCores(cores int) {
	before, after := typicalNode(m.Cores), typicalNode(cores)
	for i, s := range m.Settings {
		if j := slices.Index(before, s); j >= 0 {
			m.Settings[i] = after[j]
		}
	}
	m.Cores = cores
}
