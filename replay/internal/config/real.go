package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/platform"
)

// Real holds the parameters of the protocol of real MPI libraries.
type Real struct {
	// Network serves ranks on different hosts, and Host those on one.
	Network, Host Transport

	// Queue is the most bytes that a message finds ahead of it on a link. Beyond that, connections share.
	Queue int64
	// Burst is the bytes that a link passes at once after it has been idle.
	Burst int64
	// ConnectionShare is the fraction of its first link that one connection can use.
	ConnectionShare float64
	// TwoWayLoss is how much longer a message of more than TwoWayAbove bytes takes against traffic the other way, as a fraction.
	TwoWayLoss  float64
	TwoWayAbove int64

	// HostLatency and HostBandwidth are those of one pair inside a host, and MemoryBandwidth is what all its pairs share.
	HostLatency, HostBandwidth, MemoryBandwidth float64

	Cores

	// chosen is the protocol that a setting has named, and tuned says that one of these parameters was set.
	chosen string
	tuned  bool
}

// A Transport is how a library moves messages between two kinds of places.
type Transport struct {
	// EagerLimit is the size of the largest message that leaves without a handshake.
	EagerLimit int64
	// Header is the bytes that each message takes besides its own.
	Header int64
	// Buffer is how many bytes of a connection may be under way when a send returns.
	Buffer int64
	// NeedsSender and NeedsReceiver say who must be inside MPI for a handshake to go on.
	NeedsSender, NeedsReceiver bool
	// Ordered says that a handshake waits behind the earlier data of its connection.
	Ordered bool
	// needsTarget is nil unless a setting has given it: see [Transport.NeedsTarget].
	needsTarget *bool
	// LazyEpochs says that MPI_Win_lock and MPI_Win_start return before their target has answered.
	LazyEpochs bool
	// FlushesIdle says that a flush asks each target that it covers, even one that has had no transfer.
	FlushesIdle bool

	LatencyFactor, BandwidthFactor Factors
	Send, Recv                     Overheads
	// Delay is what the two ends add to the latency of a message's data, on a route of any length.
	Delay Overheads
	// Distance is a [Curve] of factors on the latency, by the number of hosts in use, or of ranks on the host.
	// The more they are, the further apart.
	Distance Factors
	// Gap is what the sender's core still spends once an eager message has left.
	Gap Overheads
	// SendCopy and RecvCopy are the time that the core at each end spends on a byte of a rendezvous, while it travels.
	SendCopy, RecvCopy PerByte
	// Poll is the time of a test or a probe that finds nothing.
	Poll float64
	// Corrections serve the communicators that span hosts, or those inside one.
	Corrections Corrections
}

// NeedsTarget reports whether a call on a window takes effect only while its target is inside MPI. Unless
// a setting says, that is so where a handshake needs both its ends, since the cores then run the protocol.
func (t *Transport) NeedsTarget() bool {
	if t.needsTarget != nil {
		return *t.needsTarget
	}
	return t.NeedsSender && t.NeedsReceiver
}

// defaultReal has round figures, near those of Open MPI over TCP and in shared memory.
func defaultReal() Real {
	return Real{
		Network:         Transport{EagerLimit: 64 << 10, NeedsSender: true, NeedsReceiver: true, Ordered: true},
		Host:            Transport{EagerLimit: 4 << 10, Buffer: 4 << 10, NeedsReceiver: true},
		ConnectionShare: 1,
		HostLatency:     0.3e-6,
		HostBandwidth:   10e9,
		MemoryBandwidth: 100e9,
		Cores:           Cores{FreshAbove: largestReusedBuffer},
	}
}

// On reports whether this protocol serves. Setting any of its parameters chooses it, unless mpi/protocol says otherwise.
func (r *Real) On() bool { return r.chosen == "real" || r.chosen == "" && r.tuned }

func (r *Real) addSetters(setters map[string]setter) {
	own := map[string]setter{
		"mpi/network/queue":            byteCount(&r.Queue),
		"mpi/network/burst":            byteCount(&r.Burst),
		"mpi/network/connection-share": fraction(&r.ConnectionShare),
		"mpi/network/two-way-loss":     number(&r.TwoWayLoss),
		"mpi/network/two-way-above":    byteCount(&r.TwoWayAbove),
		"mpi/host/latency":             duration(&r.HostLatency),
		"mpi/host/bandwidth":           bandwidth(&r.HostBandwidth),
		"mpi/host/memory-bandwidth":    bandwidth(&r.MemoryBandwidth),
	}
	r.Cores.addSetters(own)
	r.Network.addSetters(own, "mpi/network/")
	r.Host.addSetters(own, "mpi/host/")
	for key, set := range own {
		setters[key] = func(value string) error {
			r.tuned = true
			return set(value)
		}
	}
	setters[ProtocolKey] = func(value string) error {
		r.chosen = strings.ToLower(value)
		if r.chosen != "real" && r.chosen != "simgrid" {
			return fmt.Errorf("%q is not a protocol; write real or simgrid", value)
		}
		return nil
	}
}

func (t *Transport) addSetters(setters map[string]setter, prefix string) {
	setters[prefix+"eager-limit"] = byteCount(&t.EagerLimit)
	setters[prefix+"header"] = byteCount(&t.Header)
	setters[prefix+"buffer"] = byteCount(&t.Buffer)
	setters[prefix+"progress"] = t.setProgress
	setters[prefix+"ordered-handshake"] = boolean(&t.Ordered)
	setters[prefix+"needs-target"] = func(value string) error {
		t.needsTarget = new(bool)
		return boolean(t.needsTarget)(value)
	}
	setters[prefix+"lazy-epochs"] = boolean(&t.LazyEpochs)
	setters[prefix+"flush-idle-targets"] = boolean(&t.FlushesIdle)
	setters[prefix+"latency-factor"] = factors(&t.LatencyFactor, 0)
	setters[prefix+"bandwidth-factor"] = factors(&t.BandwidthFactor, 1/largest)
	setters[prefix+"send-overhead"] = overheads(&t.Send, parseCost)
	setters[prefix+"receive-overhead"] = overheads(&t.Recv, parseCost)
	setters[prefix+"delay"] = overheads(&t.Delay, parseCost)
	setters[prefix+"distance"] = factors(&t.Distance, 1/largest)
	setters[prefix+"send-gap"] = overheads(&t.Gap, parseCost)
	setters[prefix+"send-copy"] = perByte(&t.SendCopy)
	setters[prefix+"receive-copy"] = perByte(&t.RecvCopy)
	setters[prefix+"poll"] = duration(&t.Poll)
}

func (t *Transport) setProgress(value string) error {
	switch who := strings.ToLower(value); who {
	case "both", "sender", "receiver", "neither":
		t.NeedsSender = who == "both" || who == "sender"
		t.NeedsReceiver = who == "both" || who == "receiver"
		return nil
	}
	return fmt.Errorf("%q does not say who must be inside MPI; write both, sender, receiver or neither", value)
}

func byteCount(target *int64) setter {
	return func(value string) error {
		if size(target)(value) == nil {
			return nil
		}
		// The library takes a comma for a separator of thousands, and bits for bytes.
		n, err := humanize.ParseBytes(value)
		if err != nil || strings.Contains(value, ",") || !strings.HasSuffix(value, "B") {
			return fmt.Errorf("%q is not a size; write one such as 4096B, 64KiB or 1.5MB", value)
		}
		*target = toSize(float64(n))
		return nil
	}
}

func duration(target *float64) setter {
	return func(value string) (err error) {
		*target, err = parseCost(value)
		return err
	}
}

// parseCost reads a time that a message or a call takes. Without a unit, one above a millisecond is a slip.
func parseCost(text string) (float64, error) {
	const longestBare = 1e-3
	if n, err := parseNumber(text); err == nil && n > longestBare {
		text = strings.TrimSpace(text)
		return 0, fmt.Errorf("%q has no unit, so it would be %g seconds; write its unit, as in %[1]sns, or %[1]ss if that is meant", text, n)
	}
	seconds, err := parseSeconds(text)
	if seconds < 0 {
		return 0, errors.New("the time is negative; give 0 or more")
	}
	return seconds, err
}

func bandwidth(target *float64) setter {
	return func(value string) (err error) {
		*target, err = platform.ParseBandwidth(value)
		return err
	}
}

func fraction(target *float64) setter {
	return func(value string) error {
		err := positive(target)(value)
		if err == nil && *target > 1 {
			return errors.New("the value is above 1; give a fraction such as 0.8")
		}
		return err
	}
}
