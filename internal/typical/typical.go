// Package typical has the round figures of a usual cluster, in bytes and seconds. The named
// networks have them, and a calibration starts from them. docs/platforms.md says where each comes from.
package typical

const ns = 1e-9

// What a core spends on a call, on posting a receive, and on a byte of a large work buffer that it is the first to touch.
const (
	Call       = 100 * ns
	Post       = 60 * ns
	FreshPages = 0.35 * ns
)

// A Rate is the time of a byte in a call that touches more than so many.
type Rate struct {
	Above   int64
	PerByte float64
}

// The rates at which a core copies, and combines.
var (
	Copy      = []Rate{{0, 0.04 * ns}, {1 << 20, 0.07 * ns}, {16 << 20, 0.11 * ns}}
	Reduction = []Rate{{0, 0.07 * ns}, {1 << 20, 0.11 * ns}, {16 << 20, 0.16 * ns}}
)

// The latency inside a host, without overheads, and what one pair of ranks moves there in a second.
const (
	HostLatency   = 200 * ns
	HostBandwidth = 10e9
)

// Cache is what all the caches of a host hold.
func Cache(cores int) int64 { return 3 << 20 * int64(cores) }

// MemoryBandwidth is what all pairs of a host move together. One core cannot keep the memory busy, and a few dozen do.
func MemoryBandwidth(cores int) float64 { return max(HostBandwidth, min(3e9*float64(cores), 120e9)) }

// An Overhead is the processor time of a message.
type Overhead struct{ Fixed, PerByte float64 }

// A Transport has the figures that there are both between hosts and inside one.
type Transport struct {
	EagerLimit, Buffer int64
	// Progress says who must be inside MPI for a handshake to go on, and Ordered whether that waits behind earlier data.
	Progress string
	Ordered  bool
	// NeedsTarget says that the target of a one-sided call must be inside MPI.
	NeedsTarget   bool
	Send, Receive Overhead
	// SendCopy and ReceiveCopy are what each core spends on a byte of a rendezvous.
	SendCopy, ReceiveCopy float64
	Poll                  float64
}

var (
	// RDMA is a network whose adapters move the data of a rendezvous.
	RDMA = Transport{EagerLimit: 16 << 10, Buffer: 64 << 10, Progress: "receiver",
		Send: Overhead{200 * ns, 0.05 * ns}, Receive: Overhead{200 * ns, 0.05 * ns}, Poll: 100 * ns}
	// TCP goes through the kernel at both ends.
	TCP = Transport{EagerLimit: 64 << 10, Buffer: 2 << 20, Progress: "both", Ordered: true, NeedsTarget: true,
		Send: Overhead{4000 * ns, 0.15 * ns}, Receive: Overhead{2000 * ns, 0.1 * ns}, SendCopy: 0.15 * ns, ReceiveCopy: 0.1 * ns, Poll: 1500 * ns}
	// In SharedMemory, the receiver alone copies a large message.
	SharedMemory = Transport{EagerLimit: 4 << 10, Buffer: 64 << 10, Progress: "receiver",
		Send: Overhead{80 * ns, 0.1 * ns}, Receive: Overhead{80 * ns, 0.1 * ns}, ReceiveCopy: 1 / HostBandwidth, Poll: 100 * ns}
)
