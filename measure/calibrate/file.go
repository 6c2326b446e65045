package calibrate

import (
	"fmt"
	"io"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
)

// WritePlatform writes the platform file.
func (r *Result) WritePlatform(w io.Writer) error {
	star := r.model.star()
	star.Comment = r.preface()
	star.Warnings = r.warnings()
	return star.Write(w)
}

// assumedSpeed is that of a core. Recordings have seconds, which need none.
const assumedSpeed = 1e9

func (m *model) star() *platform.Star {
	return &platform.Star{
		Settings: m.settings(), Nodes: m.nodes, Placement: m.placement,
		Speed: assumedSpeed, Bandwidth: max(m.uplink, m.network.bandwidth), Latency: m.network.latency() / 2,
		Trunk: m.trunk, Left: m.left(),
	}
}

func (r *Result) preface() string {
	lines := []string{
		fmt.Sprintf("Written by retrace calibrate, from %s.", r.source),
		"Every figure is measured or fitted unless it says assumed, and may be edited. See docs/real-protocol.md.",
		"The speed of a core is assumed: it serves traces that count flops, not recorded seconds.",
		"A link's bandwidth is what is left for messages, after the network's headers.",
	}
	for _, figure := range []string{"latency", "bandwidth"} {
		if !r.model.isShown(r.model.network.prefix + figure) {
			lines = append(lines, fmt.Sprintf("The links' %s is assumed: no measurement shows it.", figure))
		}
	}
	return strings.Join(lines, "\n")
}

func (c *cluster) describe() string {
	return fmt.Sprintf("%s on %s, with %s", human.Count(len(c.placement), "rank"), human.Count(len(c.nodes), "host"), c.release)
}

// A settingList collects settings. Those that no measurement has shown say so.
type settingList struct {
	model    *model
	settings []platform.Commented
	prefix   string
}

func (l *settingList) add(key, value, comment string) {
	if !l.model.isShown(l.prefix + key) {
		comment = "Assumed. " + comment
	}
	l.settings = append(l.settings, platform.Commented{Key: l.prefix + key, Value: value, Comment: comment})
}

func (m *model) settings() []platform.Commented {
	l := &settingList{model: m, settings: []platform.Commented{
		{Key: "mpi/protocol", Value: "real", Comment: "Messages follow the protocol of real MPI libraries, not SimGrid's."}}}
	if m.library != "" {
		l.settings = append(l.settings, platform.Commented{Key: "mpi/library", Value: string(m.library), Comment: "The library whose collective algorithms are replayed."})
	}

	l.prefix = "mpi/"
	l.add("call", platform.FormatSeconds(m.cores.call), "What a collective, a wait or a test itself costs a core.")
	l.add("post", platform.FormatSeconds(m.cores.post), "What posting a receive does.")
	if m.cores.hanSetup > 0 {
		l.add("han-setup", platform.FormatSeconds(m.cores.hanSetup), "What the library takes to set itself up in the first broadcast or reduction on a communicator.")
	}
	l.add("copy", perByteTable(m.cores.copy), "The time to copy one byte, by the bytes that the call touches, as ABOVE_BYTES:TIME;…")
	l.add("reduction", perByteTable(m.cores.reduction), "The time to combine one.")
	l.add("fresh-pages", platform.FormatSeconds(m.cores.freshPages), "The time to first touch one in a large work buffer.")

	l.prefix = m.network.prefix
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

	l.prefix = m.host.prefix
	l.add("latency", platform.FormatSeconds(m.host.latency()), "Inside a host: the latency, without overheads.")
	l.add("bandwidth", platform.FormatBandwidth(m.host.bandwidth), "What one pair of ranks moves.")
	comment := "What all pairs of a host move together."
	if m.memoryPairs > 0 {
		comment += fmt.Sprintf(" Measured with %d messages at once; more may get more.", m.memoryPairs)
	}
	l.add("memory-bandwidth", platform.FormatBandwidth(m.memory), comment)
	l.add("cache", size(int64(m.cores.cache)), "What its ranks can touch together before they need the memory.")
	if m.cores.cacheBandwidth > 0 {
		l.add("cache-bandwidth", platform.FormatBandwidth(m.cores.cacheBandwidth), "What all its pairs move together until then.")
	}
	m.host.addSettings(l)

	comment = "Measured over modelled times of a collective, or of one of its algorithms, as BYTES:FACTOR;… or BYTES:BETWEEN_HOSTS:INSIDE_HOSTS;…"
	for _, c := range m.corrections {
		var entries []string
		for _, f := range c.factors {
			entries = append(entries, f.String())
		}
		l.prefix = c.transport.prefix
		l.add("correction/"+c.key, strings.Join(entries, ";"), comment)
		comment = ""
	}
	return l.settings
}

func perByteTable(rates []point) string {
	var entries []string
	for _, rate := range rates {
		entries = append(entries, fmt.Sprintf("%d:%s", rate.bytes, platform.FormatSeconds(rate.seconds)))
	}
	return strings.Join(entries, ";")
}

// copyTable gives the time per byte of a core that is busy for a part of each rendezvous.
func (t *transport) copyTable(part float64) string {
	if part == 0 {
		return "0s"
	}
	var rates []point
	for i, p := range t.pieces {
		if i+1 == len(t.pieces) || t.pieces[i+1].above > t.eagerLimit {
			rates = append(rates, point{p.above, part * p.perByte})
		}
	}
	return perByteTable(rates)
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
	t.addWindowSettings(l)
	l.add("send-overhead", t.send.overhead(), "The sender's processor time, as ABOVE_BYTES:TIME:TIME_PER_BYTE.")
	l.add("receive-overhead", t.recv.overhead(), "The receiver's.")
	l.add("send-gap", t.gap.overhead(), "What the sender's core still spends once such a message has left.")
	l.add("send-copy", t.copyTable(t.sendCopy), "What the sender's core spends on each byte of a larger message while it travels, as ABOVE_BYTES:TIME;…")
	l.add("receive-copy", t.copyTable(t.recvCopy), "The receiver's.")
	if t.distance > 1 && t.among > 2 {
		l.add("distance", fmt.Sprintf("2:1;%d:%s", t.among, number(t.distance)), "Factors on the latency by the hosts in use, or the ranks on a host, as NUMBER:FACTOR;…")
	}
	l.add("poll", platform.FormatSeconds(t.poll), "The time of a test or a probe that finds nothing.")
	// What a size takes beyond the latency is spent at the ends, so a longer route must not multiply it.
	l.add("delay", t.bySize(func(p piece) string { return platform.FormatSeconds(max(p.fixed-t.latency(), 0)) }),
		"What the two ends add to the latency by size, as ABOVE_BYTES:TIME;…")
	l.add("latency-factor", t.bySize(func(p piece) string { return number(min(p.fixed/t.latency(), 1)) }),
		"Factors on the latency by size, as ABOVE_BYTES:FACTOR;…")
	l.add("bandwidth-factor", t.bySize(func(p piece) string { return number(1 / p.perByte / t.bandwidth) }), "The same on the bandwidth.")
}

// bySize spells a table with an entry for each piece whose value is not that of the one before.
func (t *transport) bySize(value func(piece) string) string {
	var entries []string
	for i, p := range t.pieces {
		if i == 0 || value(p) != value(t.pieces[i-1]) {
			entries = append(entries, fmt.Sprintf("%d:%s", p.above, value(p)))
		}
	}
	return strings.Join(entries, ";")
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
