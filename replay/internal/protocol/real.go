package protocol

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// library is the protocol of real MPI libraries, which the package's comment explains.
//
// A message is in one place at a time. So whatever the network carries for it has its id,
// and one link serves for the queue of a connection (connection.go) and for a mailbox.
type library struct {
	Options
	// transfers is indexed by message, and mailboxes by pid.
	transfers []transfer
	mailboxes []mailbox
	pairs     pairTable
	turns     int64
}

// A transfer is the state of a message, from its send until it has arrived.
type transfer struct {
	// there is the connection from its sender to its receiver.
	there *connection
	bytes int64
	// ready is when it may begin to flow or, for a handshake, when it may arrive.
	ready float64
	// end is the connection's count of bytes up to its last, and density the volume that each byte takes.
	end     int64
	density float64
	// factor is that of the Message on all its costs, and distance the same on its latency, with that of its job's size.
	factor, distance float32
	// missed is the fraction of its bytes that a host's caches do not hold.
	missed float32
	next   MessageID
	// follower is a message in the other direction that yields: it gets no answer until this one's data has left.
	follower MessageID
	yields   bool
	// isHeld says that its handshake has arrived, and waits for the date at which its reader is back.
	isHeld bool
	leg    leg
	// matched says that the receive is posted, and holdsSender that the send has yet to return.
	matched, holdsSender bool
	// isPaced says that the send returns with the arrival, whatever the buffer holds.
	isPaced bool
}

// A leg is the part of its journey that a message is on. They come in this order.
type leg uint8

const (
	announcing leg = iota // the announcement is on its way, or unread
	announced             // the receiver has read it, but has yet to post, or yields
	answering             // the answer is on its way, or unread
	waiting               // the data is in its connection
	flowing               // and has begun to flow
)

// A mailbox is the unexpected queue of handshakes: it holds those that reach a process while it is away from MPI.
type mailbox struct {
	unread queue
	// The process is away before the date back, and from the date left on, which is +Inf until it leaves again.
	back, left float64
	// owed is the copying that its core has to do once it is back.
	owed float64
	// turn orders the processes by when they last went on. In breakTie the lower one announces first.
	turn int64
}

func (b *mailbox) hasLeft() bool { return b.left < math.MaxFloat64 }

func newLibrary(options Options) *library {
	return &library{Options: options, mailboxes: slices.Repeat([]mailbox{{left: math.Inf(1)}}, len(options.Hosts)), pairs: newPairTable()}
}

// isAhead reports whether a date is after the present instant.
func (l *library) isAhead(date float64) bool { return date >= l.Network.Limit }

func (l *library) isAway(pid tracing.PID) bool {
	box := &l.mailboxes[pid]
	return l.isAhead(box.back) || !l.isAhead(box.left)
}

func (l *library) transport(src, dst tracing.PID) *config.Transport {
	if l.host(src) == l.host(dst) {
		return &l.Params.Real.Host
	}
	return &l.Params.Real.Network
}

func isEager(m *Message, t *config.Transport) bool {
	return m.Bytes <= t.EagerLimit && m.Mode != Synchronous || m.Mode == Direct
}

func (l *library) Send(id MessageID, m *Message, matched bool) (done bool, err error) {
	for int(id) >= len(l.transfers) {
		l.transfers = slab.Grow(l.transfers)
	}
	there, err := l.connect(m.Src, m.Dst)
	if err != nil {
		return false, err
	}
	if l.mailboxes[m.Src].turn == 0 {
		l.takeTurn(m.Src)
	}
	p := &l.transfers[id]
	*p = transfer{}
	p.there, p.bytes, p.matched, p.holdsSender = there, m.Bytes, matched, m.Mode != Buffered
	p.factor, p.distance = m.Factor, m.Factor
	p.missed = 1

	// The more hosts a job has, or ranks a host, the further apart they are.
	switch {
	case l.Cores == nil:
	case there.transport == &l.Params.Real.Network:
		p.distance *= float32(l.Cores.distance)
	default:
		p.missed = float32(l.Cores.Missed(m.Src, float64(m.Touched)))
		p.distance *= float32(l.Cores.cores[m.Src].host.distance)
	}

	// An eager message leaves now. Its sender goes on at once if the buffer has room for it.
	if isEager(m, there.transport) {
		l.observeStart(id, match.Sender, 0)
		if gap := there.transport.Gap; gap != nil && l.Cores != nil && m.Mode != Direct {
			l.Cores.Book(m.Src, l.Network.Now, float64(m.Factor)*gap.Of(m.Bytes))
		}
		p.isPaced = m.Mode == Paced
		p.holdsSender = p.holdsSender && !p.isPaced && !there.fits(there.queued+p.length())
		l.sendData(id)
		return !p.holdsSender && !p.isPaced, nil
	}

	// A rendezvous is announced. A receive that was posted ahead counts from its date on.
	if matched && l.isAhead(m.Posted) {
		p.matched = false
		l.Network.Signal(postOf(id), m.Posted)
	}
	if p.matched {
		l.observeStart(id, match.Sender, 2)
		l.breakTie(id)
	}
	l.sendHandshake(id, there)
	return !p.holdsSender, nil
}

// breakTie orders a new announcement and one that it is about to cross, if there is one.
//
// Two real ranks that come from MPI calls never post within a latency of each other. The later one has read
// the other's announcement, so its answer leaves before its own announcement. The answer to that one
// then finds data ahead of it, and the two messages go one after the other. An exact tie would hide this.
//
// Nothing is ordered if either rank has computed since it last waited, for it reads no announcement before it posts.
// Nor is it where handshakes are not ordered: they join no connection, so none is found here.
func (l *library) breakTie(id MessageID) {
	c := l.transfers[id].there
	first, second := c.back.first, id
	if c.back == c || first == 0 || l.isAway(c.src) || l.isAway(c.dst) {
		return
	}
	other := &l.transfers[first]
	if other.leg != announcing || !other.matched || other.yields || other.follower != 0 {
		return
	}
	if other.ready > l.Network.Now+l.handshakeLatency(other, c.back)+l.Params.Precision {
		return // a queue holds it up
	}
	if l.mailboxes[c.src].turn < l.mailboxes[c.dst].turn {
		first, second = second, first
	}
	l.transfers[first].follower = second
	l.transfers[second].yields = true
}

// finish reports that an end of a message is done, which is when its process may go on.
func (l *library) finish(id MessageID, end Ends, pid tracing.PID) {
	l.takeTurn(pid)
	l.Done(id, end)
}

func (l *library) takeTurn(pid tracing.PID) {
	l.turns++
	l.mailboxes[pid].turn = l.turns
}

func (l *library) Recv(id MessageID, m *Message) error {
	switch {
	case isEager(m, l.transport(m.Src, m.Dst)):
	case l.isAhead(m.Posted):
		l.Network.Signal(postOf(id), m.Posted)
	default:
		l.match(id)
	}
	return nil
}

// postOf names the signal that arrives at the date of a receive which was posted ahead.
func postOf(id MessageID) network.TransferID { return network.TransferID(-id) }

// match notes that the receive of a rendezvous is posted now, after its send.
func (l *library) match(id MessageID) {
	p := &l.transfers[id]
	p.matched = true
	l.observeStart(id, match.Receiver, 1)
	if p.leg == announced {
		l.answer(id)
	}
}

// answer tells the sender of a rendezvous that it is clear to send.
func (l *library) answer(id MessageID) {
	p := &l.transfers[id]
	p.leg = answering
	l.sendHandshake(id, p.there.back)
}

// deliver gives a handshake that has arrived to its process, to read now or when it is back.
func (l *library) deliver(id MessageID) {
	p := &l.transfers[id]
	reader, needed := p.there.src, p.there.transport.NeedsSender
	if p.leg == announcing {
		// One that has won a tie counts as read before its receiver posted its own send: see breakTie.
		reader, needed = p.there.dst, p.there.transport.NeedsReceiver && p.follower == 0
	}
	switch box := &l.mailboxes[reader]; {
	case !needed || !l.isAway(reader):
		l.read(id)
	case l.isAhead(box.back):
		l.hold(id, box.back)
	default:
		l.push(&box.unread, id)
	}
}

// hold has a handshake read at the date of a process that has come back ahead.
func (l *library) hold(id MessageID, date float64) {
	l.transfers[id].isHeld = true
	l.Network.Signal(network.TransferID(id), date)
}

// readLate reads a handshake that has waited for its process.
func (l *library) readLate(id MessageID) {
	l.transfers[id].isHeld = false
	l.observeProgress(id)
	l.read(id)
}

// read has a process act on a handshake: an answer lets the data go, and an announcement is answered if its receive is posted.
func (l *library) read(id MessageID) {
	switch p := &l.transfers[id]; {
	case p.leg == answering:
		l.bookCopy(p.there.src, p, p.there.transport.SendCopy)
		l.bookCopy(p.there.dst, p, p.there.transport.RecvCopy)
		l.sendData(id)
		l.freeFollower(p)
	case p.matched && !p.yields:
		l.answer(id)
	default:
		p.leg = announced
	}
}

// bookCopy has the core at one end of a rendezvous copy its data, now or once its process is back in MPI.
func (l *library) bookCopy(pid tracing.PID, p *transfer, perByte config.PerByte) {
	if perByte == nil || l.Cores == nil {
		return
	}
	seconds := float64(p.factor) * float64(p.bytes) * perByte.Of(p.bytes)
	if box := &l.mailboxes[pid]; box.hasLeft() && l.isAway(pid) {
		box.owed += seconds
	} else {
		l.Cores.Book(pid, max(box.back, l.Network.Now), seconds)
	}
}

// freeFollower lets the message that has yielded to p be answered, now that p's data is ahead of that answer.
func (l *library) freeFollower(p *transfer) {
	if p.follower == 0 {
		return
	}
	follower := &l.transfers[p.follower]
	follower.yields = false
	if follower.leg == announced {
		l.answer(p.follower)
	}
}

// NeedsProgress is false on an ideal network, whose messages need no help.
func (l *library) NeedsProgress() bool { return !l.Network.Ideal }

func (l *library) Leave(pid tracing.PID, date float64) { l.mailboxes[pid].left = date }

func (l *library) Enter(pid tracing.PID, date float64) {
	box := &l.mailboxes[pid]
	box.back = date
	box.left = math.Inf(1)
	if box.owed > 0 {
		l.Cores.Book(pid, date, box.owed)
		box.owed = 0
	}
	for box.unread.first != 0 {
		if id := l.pop(&box.unread); l.isAhead(date) {
			l.hold(id, date)
		} else {
			l.readLate(id)
		}
	}
}

// Arrive takes what the network has carried for a message: a handshake, or a piece of its data.
func (l *library) Arrive(a network.Arrival) {
	id := MessageID(a.Owner)
	if id < 0 { // see postOf
		l.match(-id)
		return
	}
	switch p := &l.transfers[id]; {
	case p.isHeld:
		l.readLate(id)
	case p.leg >= waiting:
		l.endPiece(p.there, a.Bottleneck)
	case !p.there.transport.Ordered:
		l.deliver(id)
	case p.leg == announcing:
		l.advance(p.there)
	default:
		l.advance(p.there.back)
	}
}

func (l *library) HasOverheads() bool { return l.Cores != nil }

func (l *library) SendOverhead(m Message, _ bool) float64 {
	t := l.transport(m.Src, m.Dst)
	return float64(m.Factor) * t.Send.Of(copied(&m, t))
}

func (l *library) RecvOverhead(m *Message) float64 {
	t := l.transport(m.Src, m.Dst)
	return float64(m.Factor) * t.Recv.Of(copied(m, t))
}

// copied is the size that overheads go by. A rendezvous is copied while it travels: see bookCopy.
func copied(m *Message, t *config.Transport) int64 {
	if isEager(m, t) && m.Mode != Direct {
		return m.Bytes
	}
	return 0
}

// TestPause is 0: the time between two tests is in the trace.
func (l *library) TestPause(int) float64 { return 0 }

// Window is enough for the ranks of a host to fill their path for several latencies, and to reach many peers at once.
func (l *library) Window(m Message) int {
	const least, latencies = 12, 8
	r := &l.Params.Real
	path, err := l.Network.Path(l.host(m.Src), l.host(m.Dst))
	if err != nil || m.Bytes > min(r.Network.EagerLimit, r.Host.EagerLimit) { // a send will report the error
		return 0
	}
	if l.Cores == nil {
		return least
	}
	t := l.transport(m.Src, m.Dst)
	flight := l.Cores.distance*path.Latency*t.LatencyFactor.Of(m.Bytes) + t.Delay.Of(m.Bytes)
	bytes := float64(max(m.Bytes+t.Header, 1) * l.Cores.cores[m.Src].host.tenants)
	return int(min(max(latencies*flight*path.Bandwidth/bytes, least), tracing.MaxRanks))
}
