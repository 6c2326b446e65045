package protocol

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/tracing"
)

// A connection carries what one process sends to another, in order. Only its first
// message is on the network. Data goes in pieces, which end where a send can return.
type connection struct {
	queue
	// held is the first of its messages whose send has yet to return.
	held MessageID
	// busy says that a transfer is under way, or that the one which has ended is being handled.
	busy      bool
	src, dst  tracing.PID
	back      *connection
	pair      *pair
	transport *config.Transport
	path      *network.Path
	// queued and passed count bytes, and piece is the count at which the transfer under way ends.
	queued, passed, piece int64
}

// A queue links messages through their transfers.
type queue struct{ first, last MessageID }

func (l *library) push(q *queue, id MessageID) {
	l.transfers[id].next = 0
	if q.first == 0 {
		q.first = id
	} else {
		l.transfers[q.last].next = id
	}
	q.last = id
}

func (l *library) pop(q *queue) MessageID {
	id := q.first
	q.first = l.transfers[id].next
	return id
}

// fits reports whether the buffer holds what has yet to pass up to a count of bytes.
func (c *connection) fits(end int64) bool { return end-c.passed <= c.buffer() }

// buffer has room for a header besides, so that a buffer of the eager limit holds any eager message.
func (c *connection) buffer() int64 { return c.transport.Buffer + c.transport.Header }

// connect returns the connection for one more message.
func (l *library) connect(src, dst tracing.PID) (*connection, error) {
	c := l.pairs.open(src, dst)
	if c.transport != nil && !l.Network.Varies() {
		return c, nil
	}
	c.transport = l.transport(src, dst)
	c.back.transport = c.transport
	var err error
	c.path, c.back.path, err = l.Network.Paths(l.host(src), l.host(dst))
	return c, err
}

func (l *library) handshakeLatency(p *transfer, c *connection) float64 {
	return float64(p.distance) * c.path.Latency * c.transport.LatencyFactor.Of(0)
}

// sendHandshake sends the announcement or the answer of a message.
func (l *library) sendHandshake(id MessageID, c *connection) {
	p, path := &l.transfers[id], c.path
	p.ready = l.Network.Now + float64(p.distance)*path.Latency*c.transport.LatencyFactor.Of(0)
	if !c.transport.Ordered {
		l.Network.Signal(network.TransferID(id), p.ready)
		return
	}
	passage := l.Network.Pass(path)
	p.ready += passage.Wait
	l.enqueue(id, c, path, passage)
}

// sendData queues the data of a message on its connection, and works out when it may begin to flow.
func (l *library) sendData(id MessageID) {
	p := &l.transfers[id]
	c, volume := p.there, p.volume()
	volume += l.twoWayLoss(p, volume)
	path := c.path
	passage := l.Network.Enqueue(path, volume)
	c.queued += p.length()
	p.leg, p.end = waiting, c.queued
	p.ready = l.Network.Now + passage.Wait + p.latency(path)
	p.density = passage.Volume / float64(max(p.length(), 1))
	l.enqueue(id, c, path, passage)
}

// length is the bytes that a message puts on its connection, and volume the bandwidth that they take.
func (p *transfer) length() int64 { return p.bytes + p.there.transport.Header }

// latency is that of its data.
func (p *transfer) latency(path *network.Path) float64 {
	t := p.there.transport
	seconds := float64(p.distance) * path.Latency * t.LatencyFactor.Of(p.bytes)
	if t.Delay != nil && path.First != platform.NoLink {
		seconds += float64(p.factor) * t.Delay.Of(p.bytes)
	}
	return seconds
}

func (p *transfer) volume() float64 {
	t := p.there.transport
	return float64(p.factor) * (float64(t.Header) + float64(p.bytes)/t.BandwidthFactor.Of(p.bytes))
}

// twoWayLoss returns the volume that a message loses to the data which is coming the other way as it leaves.
func (l *library) twoWayLoss(p *transfer, volume float64) float64 {
	r := &l.Params.Real
	if r.TwoWayLoss == 0 || p.bytes <= r.TwoWayAbove {
		return 0
	}
	back := p.there.back.path
	if busy := l.Network.Busy(back); busy > 0 {
		return r.TwoWayLoss * min(volume, busy*back.Bandwidth)
	}
	return 0
}

// enqueue puts a handshake or data at the end of a connection, and starts it if nothing is ahead.
func (l *library) enqueue(id MessageID, c *connection, path *network.Path, passage network.Passage) {
	l.observeQueue(id, c, path, passage)
	l.push(&c.queue, id)
	if c.held == 0 {
		c.held = id
	}
	l.releaseSenders(c)
	if !c.busy {
		l.start(c)
	}
}

// releaseSenders lets the sends return whose rest fits the buffer, and moves held on to the first that does not.
func (l *library) releaseSenders(c *connection) {
	for ; c.held != 0; c.held = l.transfers[c.held].next {
		p := &l.transfers[c.held]
		if p.leg < waiting || !p.holdsSender {
			continue
		}
		if !c.fits(p.end) {
			return
		}
		p.holdsSender = false
		l.finish(c.held, SenderDone, c.src)
	}
}

// start puts the first message of a connection on the network, or its next piece.
func (l *library) start(c *connection) {
	c.busy = true
	p, id := &l.transfers[c.first], network.TransferID(c.first)
	if p.leg < waiting {
		l.Network.Signal(id, max(p.ready, l.Network.Now))
		return
	}

	// The piece ends with the message, or earlier where the first send that waits can return.
	c.piece = p.end
	if c.held != 0 {
		c.piece = min(c.piece, l.transfers[c.held].end-c.buffer())
	}
	stream := network.Stream{Path: c.path, From: p.ready}
	stream.Volume = float64(c.piece-c.passed) * p.density
	if p.missed < 1 {
		// What the caches hold takes its time, but none of the memory's bandwidth.
		cached := stream.Volume * float64(1-p.missed)
		stream.From = max(stream.From, l.Network.Now) + cached/c.path.Bandwidth
		stream.From = max(stream.From, l.Cores.passCaches(c.src, l.Network.Now, cached))
		stream.Volume -= cached
	}
	if l.Network.Flow(id, stream) {
		l.Activate(id)
	}
}

func (l *library) Activate(id network.TransferID) {
	if p := &l.transfers[id]; p.leg == waiting && l.Observer != nil {
		p.leg = flowing
		l.Observer.Active(MessageID(id))
	}
}

// endPiece handles the end of a transfer of data.
func (l *library) endPiece(c *connection, bottleneck maxmin.ResourceID) {
	id := c.first
	c.passed = c.piece
	if l.Observer != nil && bottleneck != maxmin.NoResource {
		l.Observer.Jammed(id, platform.LinkID(bottleneck))
	}
	l.releaseSenders(c)
	if c.passed < l.transfers[id].end {
		l.start(c)
		return
	}

	// The whole message has arrived.
	l.pop(&c.queue)
	if l.Observer != nil {
		l.Observer.Arrived(id)
	}
	if l.transfers[id].isPaced {
		l.finish(id, SenderDone, c.src)
	}
	l.finish(id, ReceiverDone, c.dst)
	l.advance(c)
	l.pairs.close(c.pair)
}

// advance delivers the handshakes that are at the front of a connection and due, and starts what follows.
// One that came right behind data is thus read with it, before the process goes on.
func (l *library) advance(c *connection) {
	due := l.Network.Now + l.Params.Precision
	for c.first != 0 && l.transfers[c.first].leg < waiting && l.transfers[c.first].ready <= due {
		l.deliver(l.pop(&c.queue))
	}
	c.busy = false
	if c.first != 0 {
		l.start(c)
	}
}
