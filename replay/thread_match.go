package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/tracing"
)

// If several threads of a rank receive with one envelope, each must get the messages that it got when it was recorded:
// one that took another's might never send the answer that is waited for. So the n-th such receive among
// the rank's lines takes the n-th message, whenever it is posted. Both get that number in the key that they are matched by.

// findContested gives a team the envelopes with which several of its threads receive or probe, given one that has not begun.
//
// It leaves out those whose lines may not be in the order of their messages: a blocking receive
// stands where it has returned, unless a probe has matched it, and a non-blocking one where it was posted.
func (t *team) findContested(p *process) {
	type use struct {
		thread                         tracing.Thread
		isShared, blocks, doesNotBlock bool
	}
	uses := map[match.Envelope]use{}
	hasProbed := make([]bool, len(t.threads))
	var turn tracing.Thread
	for c := p.cursor.Clone(); c.NextCall(); {
		turn = c.ThreadAfter(turn)
		o := p.job.opAt(&c)
		if !o.receives() && o.opcode != doProbe {
			continue
		}
		if o.anySource || o.recvTag == tracing.AnyTag {
			return
		}
		v := p.wantedBy(o, c.Offsets().Tag)
		u, known := uses[v]
		u.isShared = u.isShared || known && u.thread != turn
		u.thread = turn
		u.doesNotBlock = u.doesNotBlock || o.nonBlocking
		u.blocks = u.blocks || o.receives() && !o.nonBlocking && !hasProbed[turn]
		uses[v] = u
		hasProbed[turn] = o.opcode == doProbe
	}
	t.contested = map[match.Envelope]int{}
	for v, u := range uses {
		if u.isShared && (!u.blocks || !u.doesNotBlock) {
			t.contested[v] = 0
		}
	}
}

// countReceive counts the line that the cursor of a thread is at, if that receives with a contested envelope.
func (p *process) countReceive(o *op) {
	if t := p.thread; len(t.contested) > 0 && o.receives() && !p.isSelfExchange(o) {
		v := p.wantedBy(o, p.cursor.Offsets().Tag)
		if _, isContested := t.contested[v]; isContested {
			t.received[v]++
		}
	}
}

func (p *process) isSelfExchange(o *op) bool {
	return o.opcode == doSendRecv && o.src == p.pid && o.dst == p.pid
}

// keyOf returns what a post is matched by. A receive is that of the acting process.
func (e *engine) keyOf(v match.Envelope, end match.End) match.Envelope {
	receiver := &e.processes[v.Dst]
	if receiver.thread == nil {
		return v
	}
	sent, isContested := receiver.thread.contested[v]
	if !isContested {
		return v
	}
	number := sent + 1
	if end == match.Sender {
		receiver.thread.contested[v] = number
	} else {
		number = e.acting.thread.received[v]
	}
	comms := len(receiver.job.trace.Contents().Comms)
	v.Comm += tracing.CommID(number % (math.MaxInt32 / comms) * comms)
	return v
}

// hasSend reports whether the message that a process probes for has been sent.
func (e *engine) hasSend(p *process) bool {
	v := p.wanted()
	if t := p.thread; t != nil {
		if sent, isContested := t.contested[v]; isContested {
			return sent > t.received[v]
		}
	}
	return e.matcher.HasSend(v)
}
