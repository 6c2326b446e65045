package platform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/typical"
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
	{"edr", "EDR InfiniBand, 100 Gbit/s", 12.16e9, 1.0e-6, rdma},
	{"hdr", "HDR InfiniBand, 200 Gbit/s", 24.7e9, 1.0e-6, rdma},
	{"ndr", "NDR InfiniBand, 400 Gbit/s", 49.4e9, 1.0e-6, rdma},
	{"slingshot-10", "Slingshot 10, 100 Gbit/s", 11.4e9, 2.6e-6, rdma},
	// Its adapters match messages and fetch their data by themselves.
	{"slingshot", "Slingshot 11, 200 Gbit/s", 22.8e9, 2.0e-6, rdmaWith(typical.RDMA.EagerLimit, "neither")},
	// Its protocol runs on the cores, at both ends.
	{"omni-path", "Omni-Path, 100 Gbit/s", 12.16e9, 1.0e-6, rdmaWith(64000, "both")},
	{"10gbe", "10 Gbit/s Ethernet with TCP", tcpShare * 10e9 / 8, 20e-6, tcp},
	{"25gbe", "25 Gbit/s Ethernet with TCP", tcpShare * 25e9 / 8, 15e-6, tcp},
	{"40gbe", "40 Gbit/s Ethernet with TCP", tcpShare * 40e9 / 8, 15e-6, tcp},
	{"100gbe", "100 Gbit/s Ethernet with TCP", tcpShare * 100e9 / 8, 12e-6, tcp},
}

// tcpShare is the data of a full frame, out of what the frame takes of the wire with its headers, preamble and gap.
const tcpShare = 1448.0 / 1538

// asTypical begins the comment of a figure that nobody has measured on the machine.
const asTypical = "Assumed, as typical. "

// networkPrefix begins the keys of the settings between hosts.
const networkPrefix = "mpi/network/"

var (
	rdma = transportSettings(networkPrefix, typical.RDMA)
	tcp  = transportSettings(networkPrefix, typical.TCP)
)

func rdmaWith(eagerLimit int64, progress string) []Commented {
	t := typical.RDMA
	t.EagerLimit, t.Progress = eagerLimit, progress
	return transportSettings(networkPrefix, t)
}

func transportSettings(prefix string, t typical.Transport) []Commented {
	yesOrNo := map[bool]string{true: "yes", false: "no"}
	return []Commented{
		{prefix + "eager-limit", formatSize(t.EagerLimit), asTypical + "The largest message that leaves without a handshake."},
		{prefix + "buffer", formatSize(t.Buffer), asTypical + "A send returns once no more than this is left on its connection."},
		{prefix + "progress", t.Progress, asTypical + "Who must be inside MPI for a handshake to go on."},
		{prefix + "ordered-handshake", yesOrNo[t.Ordered], asTypical + "Whether a handshake waits behind earlier data."},
		{prefix + "needs-target", yesOrNo[t.NeedsTarget], asTypical + "Whether the target of a one-sided call must be inside MPI."},
		{prefix + "send-overhead", formatOverhead(t.Send), asTypical + "The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE."},
		{prefix + "receive-overhead", formatOverhead(t.Receive), asTypical + "The receiver's."},
		{prefix + "send-copy", FormatSeconds(t.SendCopy), asTypical + "The time that the sender's core spends on a byte of a rendezvous."},
		{prefix + "receive-copy", FormatSeconds(t.ReceiveCopy), asTypical + "The receiver's."},
		{prefix + "poll", FormatSeconds(t.Poll), asTypical + "The time of a test or a probe that finds nothing."},
	}
}

// typicalNode returns the settings of a node with so many cores.
func typicalNode(cores int) []Commented {
	return append([]Commented{
		{"mpi/call", FormatSeconds(typical.Call), asTypical + "The time of a collective, a wait or a test itself."},
		{"mpi/post", FormatSeconds(typical.Post), asTypical + "The time to post a receive."},
		{"mpi/copy", formatRates(typical.Copy), asTypical + "The time to copy a byte, as ABOVE_BYTES_TOUCHED:TIME;…"},
		{"mpi/reduction", formatRates(typical.Reduction), asTypical + "The same to combine one."},
		{"mpi/fresh-pages", FormatSeconds(typical.FreshPages), asTypical + "The time to get a byte of a large work buffer from the system."},
		{"mpi/host/cache", formatSize(typical.Cache(cores)), asTypical + "All the caches of a host."},
		{"mpi/host/latency", FormatSeconds(typical.HostLatency), asTypical + "Inside a host: the latency, without overheads."},
		{"mpi/host/bandwidth", FormatBandwidth(typical.HostBandwidth), asTypical + "What one pair of ranks moves."},
		{"mpi/host/memory-bandwidth", FormatBandwidth(typical.MemoryBandwidth(cores)), asTypical + "What all pairs of a host move together."},
	}, transportSettings("mpi/host/", typical.SharedMemory)...)
}

// formatSize uses the largest unit that leaves a whole number.
func formatSize(bytes int64) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%dMiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%dKiB", bytes>>10)
	}
	return fmt.Sprintf("%dB", bytes)
}

func formatOverhead(o typical.Overhead) string {
	return "0:" + FormatSeconds(o.Fixed) + ":" + FormatSeconds(o.PerByte)
}

func formatRates(rates []typical.Rate) string {
	var entries []string
	for _, rate := range rates {
		entries = append(entries, fmt.Sprintf("%d:%s", rate.Above, FormatSeconds(rate.PerByte)))
	}
	return strings.Join(entries, ";")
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
	// Corrections are mostly of the library and the nodes, so they still hold on a network of the same kind: TCP, or not.
	isAlike := isOrdered(m.Settings) == isOrdered(f.Settings)
	m.Settings = slices.DeleteFunc(m.Settings, func(s Commented) bool {
		isKept := isAlike && strings.HasPrefix(s.Key, networkPrefix+"correction/")
		return strings.HasPrefix(s.Key, networkPrefix) && !isKept
	})
	m.Set("mpi/protocol", "real", "Messages go as in real MPI libraries. retrace calibrate measures these settings on a real machine.")
	m.Settings = append(m.Settings, f.Settings...)
	for _, s := range typicalNode(m.Cores) {
		if m.settingIndex(s.Key) < 0 {
			m.Settings = append(m.Settings, s)
		}
	}
}

// isOrdered reports whether handshakes wait behind data, as they do over TCP and by default.
func isOrdered(settings []Commented) bool {
	return !slices.ContainsFunc(settings, func(s Commented) bool { return s.Key == networkPrefix+"ordered-handshake" && s.Value == "no" })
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
