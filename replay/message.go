package replay

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

type messageID int32 // 0 is none

// A side is the sending or the receiving end of a message. 0 is none.
type side int32

const (
	sender   = 0
	receiver = 1
)

func (m messageID) side(end int) side { return side(m)<<1 | side(end) }
func (s side) message() messageID     { return messageID(s >> 1) }
func (s side) end() int               { return int(s & 1) }

// A message is made by the first of its two posts, and freed once it has
// arrived and both its processes are done with it.
type message struct {
	envelope
	bytes int64
	// index is that of the action that posted each side.
	index [2]int32
	// request is the one that each side belongs to. next links a side into that
	// request's list, or into one of its process.
	request [2]requestID
	next    [2]side
	// ring leads, while it waits in a lane, to the next post of its envelope, and from the latest to the oldest.
	ring  messageID
	flags flags
	_     [10]byte // fills a cache line
}

type flags uint16

// Each of the first four is the sender's flag, followed by the receiver's.
const (
	isPosted   flags = 1 << 0
	isAwaited  flags = 1 << 2 // its process counts it as outstanding
	isReleased flags = 1 << 4 // its process is done with it
	isCounted  flags = 1 << 6 // it is a request of an anonymous engine
	isDetached flags = 1 << 8
	isStarted  flags = 1 << 9
	isArrived  flags = 1 << 10

	bothAwaited = isAwaited | isAwaited<<receiver
	bothCounted = isCounted | isCounted<<receiver
	isOver      = isReleased | isReleased<<receiver | isArrived
)

// A sideList is a queue of sides.
type sideList struct{ first, last side }

func (e *engine) appendSide(list *sideList, s side) {
	e.messages[s.message()].next[s.end()] = 0
	if list.first == 0 {
		list.first = s
	} else {
		e.messages[list.last.message()].next[list.last.end()] = s
	}
	list.last = s
}

func (e *engine) nextSide(s side) side { return e.messages[s.message()].next[s.end()] }

func (m *message) owner(end int) tracing.PID {
	if end == sender {
		return m.src
	}
	return m.dst
}

func (e *engine) newMessage(v envelope) (messageID, *message) {
	if e.freeMessage == 0 {
		e.addMessage()
	}
	id := e.freeMessage
	m := &e.messages[id]
	m.envelope, e.freeMessage = v, m.ring
	return id, m
}

func (e *engine) addMessage() {
	e.freeMessage, e.messages = messageID(len(e.messages)), slab.Grow(e.messages)
}

// mark sets flags of a message, and frees it when they were the last that it needed.
func (e *engine) mark(id messageID, set flags) {
	m := &e.messages[id]
	if m.flags |= set; m.flags&isOver == isOver {
		m.flags, m.ring, e.freeMessage = 0, e.freeMessage, id
	}
}

type sendMode uint8

const (
	standard sendMode = iota
	synchronous
	buffered
)

func (e *engine) isDetached(bytes int64, mode sendMode) bool {
	return mode == buffered || mode == standard && bytes < e.params.DetachedBelow
}

// post returns the message of the post that one of the given end takes, or else a new one, and its lane if it has one.
func (e *engine) post(p *process, v envelope, end int) (id messageID, m *message, l *lane, matched bool) {
	switch {
	case !e.matcher.serves(v.channel):
		l = e.lanes.lane(p, v.laneKey(), end)
		id, m, matched = e.pair(l, v, end)
		return id, m, l, matched
	case end == sender:
		id, matched = e.matchSend(v)
	default:
		id, matched = e.matchRecv(v)
	}
	return id, &e.messages[id], nil, matched
}

// postSend returns the side to wait for, which a detached message does not have.
func (e *engine) postSend(p *process, to envelope, bytes int64, mode sendMode) side {
	id, m, l, matched := e.post(p, to, sender)
	m.bytes, m.index[sender] = bytes, p.index
	m.flags |= isPosted << sender
	p.job.Messages++
	p.job.Bytes += bytes
	s := id.side(sender)
	if e.isDetached(bytes, mode) {
		m.flags |= isDetached | isReleased<<sender
		s = 0
	}
	if e.hooks != nil {
		e.hooks.send(e, p, id)
	}
	// A synchronous send must not end before its receive is posted, so it is never eager.
	if matched || bytes < e.params.EagerBelow && mode != synchronous {
		e.start(p, id, m, l, sender)
	}
	return s
}

func (e *engine) postRecv(p *process, from envelope) side {
	id, m, l, matched := e.post(p, from, receiver)
	m.index[receiver] = p.index
	if m.flags |= isPosted << receiver; matched && m.flags&isStarted == 0 {
		e.start(p, id, m, l, receiver)
	}
	return id.side(receiver)
}

// start begins the transfer of a message, at the post of one of its ends.
func (e *engine) start(p *process, id messageID, m *message, l *lane, by int) {
	m.flags |= isStarted
	if e.work++; l != nil && l.route != nil {
		e.machine.TransferOn(network.TransferID(id), l.route, m.bytes)
		return
	}
	launch, err := e.machine.Transfer(network.TransferID(id), e.hostOf(m.src), e.hostOf(m.dst), m.bytes)
	if l != nil {
		l.route = launch.Route
	}
	if err != nil {
		e.failAt(p, err)
	} else if e.hooks != nil {
		e.hooks.started(e, id, by == receiver, launch)
	}
}

// arrive handles the end of a transfer.
func (e *engine) arrive(id messageID, bottleneck platform.LinkID) {
	if e.hooks != nil {
		e.hooks.arrived(e, id, bottleneck)
	}
	m := &e.messages[id]
	if e.plain && m.request == [2]requestID{} {
		// What follows comes down to this.
		if f := m.flags; f&(isAwaited|isCounted) != 0 {
			e.countDown(m.src, f&isCounted != 0)
		}
		if f := m.flags >> receiver; f&(isAwaited|isCounted) != 0 {
			e.countDown(m.dst, f&isCounted != 0)
		}
		e.mark(id, isArrived|m.flags&bothAwaited*(isReleased/isAwaited))
		return
	}
	for end := range 2 {
		s := id.side(end)
		if request := m.request[end]; request != 0 {
			e.progress(&e.processes[m.owner(end)], request, s)
		} else if m.flags&(isAwaited<<end) != 0 {
			p := &e.processes[m.owner(end)]
			p.outstanding--
			if p.state == blocked && (p.outstanding == 0 || e.recvOverhead(s) > 0) {
				e.unblock(p, s)
			}
			e.accept(p, s)
		}
	}
	e.mark(id, isArrived)
}

// countDown notes, in a plain engine, the arrival of a message that a process waits for, or that it counts as a request.
func (e *engine) countDown(pid tracing.PID, counted bool) {
	p := &e.processes[pid]
	if counted {
		if p.travelling--; p.travelling > 0 || !p.awaitsAll {
			return
		}
		p.awaitsAll = false
	}
	if p.outstanding--; p.outstanding == 0 && p.state == blocked {
		p.state, e.ready = running, append(e.ready, pid)
	}
}

// unblock readies a process, thanks to the arrival of a message.
func (e *engine) unblock(p *process, by side) {
	p.state = running
	e.ready = append(e.ready, p.pid)
	if e.hooks != nil {
		e.hooks.resumed(e, p, by)
	}
}

// await makes a side one of those that the process waits for before it goes on.
func (e *engine) await(p *process, s side) {
	m := &e.messages[s.message()]
	if m.flags&isArrived != 0 {
		e.accept(p, s)
		return
	}
	m.flags |= isAwaited << s.end()
	p.outstanding++
}

// awaitAll awaits a list of sides.
func (e *engine) awaitAll(p *process, s side) {
	for s != 0 {
		next := e.nextSide(s)
		e.await(p, s)
		s = next
	}
}

// accept takes a side that has arrived, or queues it if that costs time. The
// queue is in the order of arrival, not of posting: as the process is never idle
// while something is owed, it is done at the same date.
func (e *engine) accept(p *process, s side) {
	if e.recvOverhead(s) > 0 {
		e.appendSide(&p.owed, s)
	} else {
		e.release(s)
	}
}

func (e *engine) recvOverhead(s side) float64 {
	if e.params.Recv == nil || s.end() == sender || e.messages[s.message()].flags&isDetached == 0 {
		return 0
	}
	return e.params.Recv.Of(e.messages[s.message()].bytes)
}

func (e *engine) release(s side) {
	if e.hooks != nil && s.end() == receiver {
		e.hooks.recv(e, s.message())
	}
	e.mark(s.message(), isReleased<<s.end())
}

// collect goes on with the waits of a process, and reports whether they are over.
func (e *engine) collect(p *process) bool {
	for {
		switch s := p.owed.first; {
		case p.state == paying:
			p.state, p.owed.first = running, e.nextSide(s)
			e.release(s)
		case s != 0:
			p.state = paying
			return !e.sleep(p, e.recvOverhead(s))
		case p.outstanding > 0:
			e.block(p, blocked)
			return false
		case p.inOrder != 0:
			s, p.inOrder = p.inOrder, e.nextSide(p.inOrder)
			e.await(p, s)
		default:
			return true
		}
	}
}

func (e *engine) block(p *process, how state) {
	if p.state = how; e.hooks != nil {
		e.hooks.blocked(e, p)
	}
}
