package calibrate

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
	// reduction is the time to combine a byte.
	reduction float64
}

// A transport is how messages go between two hosts, or inside one.
type transport struct {
	name string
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
	send, recv                 line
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

// A piece is a line that serves the sizes above some.
type piece struct {
	above int64
	line
}

// assumedModel has round figures for what the calibration's ranks may not be placed to measure.
func assumedModel(c cluster) model {
	return model{
		cluster: c, uplink: 12.5e9, memory: 100e9,
		network: transport{name: "between hosts", bandwidth: 12.5e9, eagerLimit: 64 << 10, buffer: 64 << 10,
			needsSender: true, needsReceiver: true, pieces: []piece{{line: line{2e-6, 1 / 12.5e9}}}},
		host: transport{name: "inside a host", bandwidth: 10e9, eagerLimit: 4 << 10, buffer: 4 << 10,
			needsReceiver: true, pieces: []piece{{line: line{0.3e-6, 1 / 10e9}}}},
	}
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
