package calibrate

import (
	"fmt"
	"io"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
)

// WritePlatform writes the platform file.
func (r *Result) WritePlatform(w io.Writer) error { return r.model.star().Write(w) }

// assumedSpeed is that of a core. Recordings have seconds, which need none.
const assumedSpeed = 1e9

func (m *model) star() *platform.Star {
	return &platform.Star{
		Comment: m.preface(), Settings: m.settings(), Nodes: m.nodes, Placement: m.placement,
		Speed: assumedSpeed, Bandwidth: max(m.uplink, m.network.bandwidth), Latency: m.network.latency() / 2,
		Trunk: m.trunk, Left: m.left(),
	}
}

func (m *model) preface() string {
	lines := []string{
		fmt.Sprintf("Written by retrace calibrate, from %s.", m.describe()),
		"Every figure is measured unless it says assumed, and may be edited. See docs/predict.md.",
		"The speed of a core is assumed: it serves traces that count flops, not recorded seconds.",
		"A link's bandwidth is what is left for messages, after the network's headers.",
	}
	if !m.network.measured {
		lines = append(lines, "With one host, the links are assumed.")
	}
	return strings.Join(lines, "\n")
}

func (c *cluster) describe() string {
	return fmt.Sprintf("%s on %s, with %s", human.Count(len(c.placement), "rank"), human.Count(len(c.nodes), "host"), c.release)
}

// A settingList collects settings. Those of a transport that was not measured say so.
type settingList struct {
	settings []platform.Commented
	prefix   string
	assumed  bool
}

func (l *settingList) add(key, value, comment string) {
	if l.assumed {
		comment = "Assumed. " + comment
	}
	l.settings = append(l.settings, platform.Commented{Key: l.prefix + key, Value: value, Comment: comment})
}

func (m *model) settings() []platform.Commented {
	l := &settingList{}
	l.add("mpi/protocol", "real", "Messages follow the protocol of real MPI libraries, not SimGrid's.")
	if library := m.library(); library != "" {
		l.add("mpi/library", library, "The library whose collective algorithms are replayed.")
	}
	l.add("mpi/reduction", platform.FormatSeconds(m.reduction), "The time to combine one byte in a reduction.")

	l.prefix, l.assumed = "mpi/network/", !m.network.measured
	m.network.addSettings(l)
	if m.uplink > m.network.bandwidth {
		l.add("connection-share", number(m.network.bandwidth/m.uplink), "The part of a link that one connection can fill.")
	}
	l.add("header", size(m.header), "What each message takes of a link besides its own bytes.")
	// The ping-pong was fitted without a header, so that of a lone message must take no time.
	l.add("burst", size(m.network.burst+m.header), "What a link passes at once after it has been idle.")
	l.add("queue", size(m.queue), "The most that a message waits behind on a link. Beyond it, connections share the link.")
	l.add("two-way-loss", number(m.twoWay.loss), "How much longer a message takes against traffic the other way, as a fraction.")
	l.add("two-way-above", size(m.twoWay.above), "Only larger messages do.")

	l.prefix, l.assumed = "mpi/host/", !m.host.measured
	l.add("latency", platform.FormatSeconds(m.host.latency()), "Inside a host: the latency, without overheads.")
	l.add("bandwidth", platform.FormatBandwidth(m.host.bandwidth), "What one pair of ranks moves.")
	comment := "What all pairs of a host move together."
	if m.host.measured {
		comment += fmt.Sprintf(" Measured with %d messages at once; more may get more.", m.memoryPairs)
	}
	l.add("memory-bandwidth", platform.FormatBandwidth(m.memory), comment)
	m.host.addSettings(l)
	return l.settings
}

func (t *transport) addSettings(l *settingList) {
	comment := fmt.Sprintf("The largest message %s that leaves without a handshake.", t.name)
	if t.measured && !t.exactLimit {
		comment += " It may be larger: time ran out."
	}
	l.add("eager-limit", size(t.eagerLimit), comment)
	l.add("buffer", size(t.buffer), "A send returns once no more than this is left on its connection.")
	comment = "Who must be inside MPI for a handshake to go on: both, sender, receiver or neither."
	if t.measured && !t.exactLimit {
		comment = "Assumed. " + comment
	}
	l.add("progress", t.progress(), comment)
	l.add("ordered-handshake", yesOrNo[t.ordered], "Whether a handshake waits behind earlier data.")
	l.add("send-overhead", t.send.overhead(), "The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE.")
	l.add("receive-overhead", t.recv.overhead(), "The receiver's.")
	var latencies, bandwidths []string
	for _, p := range t.pieces {
		latencies = append(latencies, fmt.Sprintf("%d:%s", p.above, number(p.fixed/t.latency())))
		bandwidths = append(bandwidths, fmt.Sprintf("%d:%s", p.above, number(1/p.perByte/t.bandwidth)))
	}
	l.add("latency-factor", strings.Join(latencies, ";"), "Factors on the latency by size, as ABOVE_BYTES:FACTOR;…")
	l.add("bandwidth-factor", strings.Join(bandwidths, ";"), "The same on the bandwidth.")
}

var yesOrNo = map[bool]string{true: "yes", false: "no"}

func (t *transport) progress() string {
	switch {
	case t.needsSender && t.needsReceiver:
		return "both"
	case t.needsSender:
		return "sender"
	case t.needsReceiver:
		return "receiver"
	}
	return "neither"
}

func (l line) overhead() string {
	return "0:" + platform.FormatSeconds(l.fixed) + ":" + platform.FormatSeconds(l.perByte)
}

func number(value float64) string { return fmt.Sprintf("%.4g", value) }

func size(bytes int64) string { return fmt.Sprintf("%dB", bytes) }
