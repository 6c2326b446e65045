package calibrate

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/typical"
)

// A model is all that a calibration finds out, in bytes and seconds.
type model struct {
	cluster
	network, host transport

	// uplink is the bandwidth of a host's link, and trunk that between the two halves of the hosts, or 0 if it is not in the way.
	uplink, trunk float64
	// memory is what so many pairs of a host move together.
	memory      float64
	memoryPairs int

	queue, header int64
	twoWay        twoWay
	cores         coreCosts
	corrections   []correction
	// shown holds the keys of the settings that measurements have shown, or their beginnings up to a slash. Others are assumed.
	shown []string
}

// coreCosts are what communication costs a core, whatever the transport.
type coreCosts struct {
	call, post, hanSetup float64
	// copy and reduction rise in size, which is that of all the bytes touched.
	copy, reduction []point
	// freshPages is a time per byte, and cache the bytes that a host's caches hold together.
	freshPages, cache float64
	// cacheBandwidth is what a host's pairs move together within the caches, or 0 for no limit.
	cacheBandwidth float64
}

func (m *model) show(keys ...string) { m.shown = append(m.shown, keys...) }

func (m *model) isShown(key string) bool {
	return slices.ContainsFunc(m.shown, func(shown string) bool {
		return key == shown || strings.HasSuffix(shown, "/") && strings.HasPrefix(key, shown)
	})
}

// A transport is how messages go between two hosts, or inside one.
type transport struct {
	// name is for people, and prefix begins the keys of its settings.
	name, prefix string
	// measured says that two ranks were there to try it, and pair which. Otherwise the figures are assumed.
	measured bool
	pair     pair

	// bandwidth is that of one pair, and emptyTime the whole time of an empty message.
	bandwidth, emptyTime float64
	// eagerLimit is exact, or else only the largest size that was seen to be eager.
	eagerLimit int64
	exactLimit bool

	buffer, burst              int64
	needsSender, needsReceiver bool
	ordered                    bool
	// windows is nil unless one could be tried.
	windows         *windowProgress
	send, recv, gap line
	// sendCopy and recvCopy are the parts of a rendezvous' transfer for which the core at each end is busy.
	sendCopy, recvCopy float64
	poll               float64
	// distance, unless it is 0, is the latency among so many hosts, or ranks of a host, over that of two.
	distance float64
	among    int
	// pieces are in the order of their sizes. They give a transfer's time, without overheads and handshake.
	pieces []piece
}

// A twoWay is what messages above a size lose to traffic the other way.
type twoWay struct {
	loss  float64
	above int64
}

// A line is a time that grows with a size.
type line struct{ fixed, perByte float64 }

func (l line) at(bytes int64) float64 { return l.fixed + l.perByte*float64(bytes) }

func (l line) plus(other line) line { return line{l.fixed + other.fixed, l.perByte + other.perByte} }

// A piece is a line that serves the sizes above some.
type piece struct {
	above int64
	line
}

// assumedModel has the typical figures, those of a cluster with RDMA, for what measurements may not show.
func assumedModel(c cluster) model {
	const latency, bandwidth = 1e-6, 12.5e9
	cores := c.nodes[0].Cores
	m := model{
		cluster: c, uplink: bandwidth, memory: typical.MemoryBandwidth(cores),
		network: transport{name: "between hosts", prefix: "mpi/network/"},
		host:    transport{name: "inside a host", prefix: "mpi/host/"},
		cores: coreCosts{call: typical.Call, post: typical.Post, freshPages: typical.FreshPages, cache: float64(typical.Cache(cores)),
			copy: ratePoints(typical.Copy), reduction: ratePoints(typical.Reduction)},
	}
	m.network.assume(typical.RDMA, latency, bandwidth)
	m.host.assume(typical.SharedMemory, typical.HostLatency, typical.HostBandwidth)

	// A ping-pong can show that a size is eager, but not that it is not. So the limits start low.
	m.network.eagerLimit /= 2
	m.network.buffer, m.host.buffer = m.network.eagerLimit, m.host.eagerLimit
	return m
}

// assume gives a transport the figures of its kind.
func (t *transport) assume(kind typical.Transport, latency, bandwidth float64) {
	t.bandwidth = bandwidth
	t.pieces = []piece{{line: line{latency, 1 / bandwidth}}}
	t.eagerLimit, t.buffer = kind.EagerLimit, kind.Buffer
	t.needsSender = kind.Progress == "sender" || kind.Progress == "both"
	t.needsReceiver = kind.Progress == "receiver" || kind.Progress == "both"
	t.ordered = kind.Ordered
	t.send = line{kind.Send.Fixed, kind.Send.PerByte}
	t.recv = line{kind.Receive.Fixed, kind.Receive.PerByte}
	t.sendCopy, t.recvCopy = min(kind.SendCopy*bandwidth, 1), min(kind.ReceiveCopy*bandwidth, 1)
	t.poll = kind.Poll
}

func ratePoints(rates []typical.Rate) (points []point) {
	for _, rate := range rates {
		points = append(points, point{rate.Above, rate.PerByte})
	}
	return points
}

// setCopying has the two cores of a rendezvous busy for so many times its transfer, together. In an exchange each core
// does both parts. The receiver takes the first share inside a host, where it alone may copy, and the sender over a network.
func (t *transport) setCopying(times float64, inHost bool) {
	t.sendCopy = min(times, 1)
	t.recvCopy = times - t.sendCopy
	if inHost {
		t.sendCopy, t.recvCopy = t.recvCopy, t.sendCopy
	}
}

// isBoundByCores reports whether the cores of a pair, rather than a wire, limit what it moves, as over TCP on a fast network.
func (t *transport) isBoundByCores() bool {
	return t.needsSender && (t.send.perByte+t.recv.perByte+t.gap.perByte)*t.bandwidth > 0.4
}

// latency is that of the smallest messages.
func (t *transport) latency() float64 { return t.pieces[0].fixed }

// roughTime is a first guess at the time of a message, by which to choose pauses and repeats.
func (t *transport) roughTime(bytes int64) float64 { return t.emptyTime + float64(bytes)/t.bandwidth }

// bytesIn returns the size that takes so long, within what can be sent.
func (t *transport) bytesIn(seconds float64) int64 {
	const least = 1 << 10
	return int64(min(max(t.bandwidth*seconds, least), largestMessage))
}

// overheads is the processor time of a message, at both ends.
func (t *transport) overheads(bytes int64) float64 {
	if bytes > t.eagerLimit {
		bytes = 0
	}
	return t.send.at(bytes) + t.recv.at(bytes)
}
