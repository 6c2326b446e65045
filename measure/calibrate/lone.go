package calibrate

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/internal/typical"
	"github.com/retrace-mpi/retrace/measure/calibrate/internal/benchmark"
)

// This file reads what benchmarks of one pair of ranks show of a transport by themselves.

// A lonePair is what they show between hosts, or inside one.
type lonePair struct {
	// pingPong may be empty.
	pingPong []point
	// emptyTime is that of an empty message, and bandwidth that of the largest. Each is 0 if it is not shown.
	emptyTime, bandwidth float64
}

// A network whose empty messages take this long, or that is this slow, is taken for Ethernet with TCP, of 10 Gbit/s if nothing says.
const (
	tcpFromSeconds    = 8e-6
	tcpBelowBandwidth = 1.3e9
	tcpLatency        = 14e-6
	tcpBandwidth      = 1.18e9
)

// takeLonePair gives a transport what the runs of one pair show of it.
func (m *model) takeLonePair(t *transport, runs []run) lonePair {
	spansHosts := t == &m.network
	lone := readLonePair(t, runs, spansHosts)
	if spansHosts && (lone.emptyTime >= tcpFromSeconds || lone.bandwidth > 0 && lone.bandwidth < tcpBelowBandwidth) {
		t.assume(typical.TCP, tcpLatency, tcpBandwidth)
		// Once more, since what a size shows depends on the eager limit.
		lone = readLonePair(t, runs, spansHosts)
		t.assume(typical.TCP, tcpLatency, cmp.Or(lone.bandwidth, tcpBandwidth))
	}

	t.emptyTime = cmp.Or(lone.emptyTime, t.latency()+t.overheads(0))
	if lone.emptyTime > 0 {
		m.show(t.prefix+"latency", t.prefix+"latency-factor")
	}
	if lone.bandwidth > 0 {
		t.scaleBandwidth(lone.bandwidth / t.bandwidth)
		m.show(t.prefix+"bandwidth", t.prefix+"bandwidth-factor")
	}
	if spansHosts {
		m.uplink = t.bandwidth
	}
	if len(lone.pingPong) == 0 {
		return lone
	}

	m.show(t.prefix + "delay")
	if first := lone.pingPong[0]; first.bytes > 0 {
		t.emptyTime = min(t.emptyTime, first.seconds)
		lone.pingPong = slices.Insert(lone.pingPong, 0, point{0, t.emptyTime})
	}
	// A size that takes less than a handshake had none.
	for _, p := range lone.pingPong {
		if p.bytes > t.eagerLimit && p.seconds < (handshake-1)*t.emptyTime {
			t.eagerLimit, t.buffer = p.bytes, max(t.buffer, p.bytes)
		}
	}
	return lone
}

// handshake is how many latencies a rendezvous takes.
const handshake = 3

// readLonePair takes the longest ping-pong, and any stream of large messages that was faster.
func readLonePair(t *transport, runs []run, spansHosts bool) (lone lonePair) {
	const large = 256 << 10
	var longest []benchmark.Point
	for _, r := range runs {
		switch {
		case r.nodes > 1 != spansHosts || r.Ranks != 2:
		case r.Call == benchmark.PingPong && len(r.Points) > len(longest):
			longest = r.Points
		case r.Call == benchmark.Stream:
			if last := r.Points[len(r.Points)-1]; last.Bytes >= large {
				lone.bandwidth = max(lone.bandwidth, float64(last.Bytes)*float64(r.Window)/last.Seconds)
			}
		}
	}
	for _, p := range longest {
		lone.pingPong = append(lone.pingPong, point{p.Bytes, p.Seconds})
	}
	if len(longest) == 0 {
		return lone
	}

	lone.pingPong = withoutColdStart(lone.pingPong)
	first, last := lone.pingPong[0], lone.pingPong[len(lone.pingPong)-1]
	emptyTime := t.latency() + t.overheads(0)
	if first.bytes <= t.eagerLimit {
		emptyTime = max(first.seconds-float64(first.bytes)/t.bandwidth, first.seconds/2)
		lone.emptyTime = emptyTime
	}
	// The largest messages show the bandwidth, unless they are all latency. TCP's is so long that less of a rise will do.
	isEagerTCP := t.ordered && last.bytes <= t.eagerLimit
	if last.seconds > 2*handshake*emptyTime || isEagerTCP && last.seconds > 2*emptyTime {
		for _, p := range lone.pingPong[len(lone.pingPong)*4/5:] {
			lone.bandwidth = max(lone.bandwidth, float64(p.bytes)/max(p.seconds-emptyTime, p.seconds/2))
		}
	}
	return lone
}

// withoutColdStart leaves out the first sizes while they took far longer than a larger one, as when connections were still being made.
func withoutColdStart(points []point) []point {
	const farLonger = 1.5
	fastest := slices.MinFunc(points, func(a, b point) int { return cmp.Compare(a.seconds, b.seconds) })
	return points[slices.IndexFunc(points, func(p point) bool { return p.seconds <= farLonger*fastest.seconds }):]
}
