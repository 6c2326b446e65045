package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// A side is one end of one message. 0 is none.
type side int32

func sideOf(id protocol.MessageID, end match.End) side { return side(id)<<1 | side(end) }

func (s side) message() protocol.MessageID { return protocol.MessageID(s >> 1) }
func (s side) end() match.End              { return match.End(s & 1) }

// A message is made by the first of its two posts, and freed once both its processes have released it.
type message struct {
	protocol.Message
	// sides is indexed by end. A free message links to the next through the sender's.
	sides [2]sideState
}

type sideState struct {
	// index is that of the action that posted it.
	index int32
	// request is the one that it belongs to, if any. next links it into that
	// request's list, or into the pending overheads of its process.
	request requestID
	next    side
	stage   stage
	// thread is the one that has posted a receive, until one comes to wait for the side.
	thread tracing.Thread
}

// A stage is how far a side has got. They come in this order, though some may be skipped.
type stage uint8

const (
	unposted   stage = iota
	unexpected       // its message has arrived before it is posted
	inFlight
	expected // in flight, and taken on arrival: its call counts it, until a Waitall makes that count outstanding
	awaited  // in flight, and its process counts it as outstanding
	done     // the protocol has finished with it
	released // and so has its process
)

func (m *message) owner(end match.End) tracing.PID {
	if end == match.Sender {
		return m.Src
	}
	return m.Dst
}

func (e *engine) state(s side) *sideState { return &e.messages[s.message()].sides[s.end()] }

// A sideList is a queue of sides.
type sideList struct{ first, last side }

func (e *engine) appendSide(list *sideList, s side) {
	e.state(s).next = 0
	if list.first == 0 {
		list.first = s
	} else {
		e.state(list.last).next = s
	}
	list.last = s
}

// post returns the message of the post that a new one takes, or else a new message.
func (e *engine) post(v match.Envelope, end match.End) (id protocol.MessageID, matched bool) {
	e.reserveMessage()
	key := v
	if e.hasThreads {
		key = e.keyOf(v, end)
	}
	id = protocol.MessageID(e.matcher.Match(key, end, match.Post(e.freeMessage)))
	matched = id != 0
	if !matched {
		id = e.freeMessage
		m := &e.messages[id]
		e.freeMessage = protocol.MessageID(m.sides[match.Sender].next)
		m.Envelope = v
		m.Role = 0
		m.sides[end.Other()].stage = unposted
	}
	return id, matched
}

// reserveMessage sees to it that there is a free message.
func (e *engine) reserveMessage() {
	if e.freeMessage == 0 {
		e.freeMessage = protocol.MessageID(len(e.messages))
		e.messages = slab.Grow(e.messages)
	}
	e.work++
}

// newMessage returns one that needs no matching.
func (e *engine) newMessage() protocol.MessageID {
	e.reserveMessage()
	id := e.freeMessage
	m := &e.messages[id]
	e.freeMessage = protocol.MessageID(m.sides[match.Sender].next)
	*m = message{}
	return id
}

// postSend returns the side to wait for, or 0 if the sender is done at once.
func (e *engine) postSend(p *process, sent *protocol.Message) side {
	id, matched := e.post(sent.Envelope, match.Sender)
	return e.launchMessage(p, id, sent, matched)
}

// launchMessage is postSend for a send that has its message.
func (e *engine) launchMessage(p *process, id protocol.MessageID, sent *protocol.Message, matched bool) side {
	m := &e.messages[id]
	sent.Posted = m.Posted
	m.Message = *sent // the receive may have had wildcards
	sender := &m.sides[match.Sender]
	sender.index, sender.stage = p.index, inFlight
	p.job.Messages++
	p.job.Bytes += sent.Bytes
	if e.hooks != nil {
		e.hooks.send(p, id)
	}
	detached, err := e.protocol.Send(id, &m.Message, matched)
	if err != nil {
		e.failAt(p, err)
	}
	if e.probing > 0 && (!matched || e.hasThreads) {
		e.announce(id)
	}
	if detached {
		sender.stage = released
		return 0
	}
	return sideOf(id, match.Sender)
}

func (e *engine) postRecv(p *process, from match.Envelope) side {
	id, matched := e.post(from, match.Receiver)
	m := &e.messages[id]
	receiver := &m.sides[match.Receiver]
	receiver.index = p.index
	receiver.thread = p.number
	m.Posted = e.dateOf(p)
	if matched && receiver.stage == unexpected {
		receiver.stage = done
	} else {
		receiver.stage = inFlight
	}
	if matched {
		if err := e.protocol.Recv(id, &m.Message); err != nil {
			e.failAt(p, err)
		}
	}
	return sideOf(id, match.Receiver)
}

// finishEnds is told by the protocol that ends of a message are done.
func (e *engine) finishEnds(id protocol.MessageID, ends protocol.Ends) {
	if e.messages[id].Role != 0 {
		e.finishErrandEnds(id, ends)
		return
	}
	if ends&protocol.SenderDone != 0 {
		e.finish(sideOf(id, match.Sender))
	}
	if ends&protocol.ReceiverDone != 0 {
		e.finish(sideOf(id, match.Receiver))
	}
}

// finish notes that a side is done, for the request or the process that waits for it.
func (e *engine) finish(s side) {
	m := &e.messages[s.message()]
	state := &m.sides[s.end()]
	switch state.stage {
	case unposted:
		state.stage = unexpected
	case inFlight:
		state.stage = done
		if state.request != 0 {
			e.finishPart(e.threadOf(m.owner(s.end()), e.requests[state.request].thread), state.request, s)
		}
	case expected, awaited:
		p := e.threadOf(m.owner(s.end()), state.thread)
		isAside := state.stage == expected && p.call != nil && p.call.expected > 0
		state.stage = done
		if isAside {
			p.call.expected--
			e.acceptExpected(p, s)
			return
		}
		p.outstanding--
		if p.state == blocked && (p.outstanding == 0 || e.cores == nil && e.recvOverhead(s) > 0) {
			e.unblock(p, s)
		}
		e.accept(p, s)
	}
}

// await makes a side one of those that the process waits for before it goes on.
func (e *engine) await(p *process, s side) {
	p.beginWait()
	state := e.state(s)
	state.thread = p.number
	if state.stage == done {
		e.accept(p, s)
		return
	}
	state.stage = awaited
	p.outstanding++
}

// accept releases a side that is done. Under SimGrid's protocol, one that costs time is queued
// until that has passed. The queue is in the order of arrival, not of posting: as the process is
// never idle while an overhead is pending, it is through with them at the same date.
func (e *engine) accept(p *process, s side) {
	overhead := e.recvOverhead(s)
	if overhead > 0 && e.cores == nil {
		e.appendSide(&p.overheads, s)
		return
	}
	e.book(p, overhead)
	e.release(s)
}

func (e *engine) recvOverhead(s side) float64 {
	if !e.overheads || s.end() == match.Sender {
		return 0
	}
	return e.protocol.RecvOverhead(&e.messages[s.message()].Message)
}

// spendOverheads sleeps for the first pending receive overhead, and reports whether none is left.
func (e *engine) spendOverheads(p *process) bool {
	if p.state == receiving {
		s := p.overheads.first
		p.state, p.overheads.first = running, e.state(s).next
		e.release(s)
	}
	if p.overheads.first == 0 {
		return true
	}
	p.state = receiving
	e.sleep(p, e.recvOverhead(p.overheads.first))
	return false
}

// release frees the message of a side, unless its other side still needs it.
func (e *engine) release(s side) {
	if e.hooks != nil && s.end() == match.Receiver {
		e.hooks.recv(s.message())
	}
	m := &e.messages[s.message()]
	m.sides[s.end()].stage = released
	if m.sides[s.end().Other()].stage == released {
		m.sides[match.Sender].next = side(e.freeMessage)
		e.freeMessage = s.message()
	}
}
