package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// perform takes the action under way one phase further. It returns false when
// the process has gone to sleep or is blocked on its own account.
func (e *engine) perform(p *process) bool {
	if !p.op.opcode.runsAhead() && e.rejoin(p) {
		return false
	}
	switch p.op.opcode {
	case doCompute:
		if !e.params.SimulateComputation {
			p.flops = 0
		}
		if p.flops > 0 && p.thread == nil { // nothing else can be due, so this spares a turn of resume
			p.phase = finished
			return e.compute(p)
		}
	case doSend:
		return e.send(p)
	case doRecv:
		e.recv(p)
	case doSendRecv:
		if p.isSelfExchange(p.op) {
			break
		}
		if !e.send(p) {
			return false
		}
		e.recv(p)
	case doWait:
		e.book(p, e.params.Real.Call)
		if id := e.findRequest(p); id != 0 {
			e.take(p, id)
		}
	case doWaitall:
		e.book(p, e.params.Real.Call)
		e.takeAll(p, &p.pending.ordinary)
	case doWaitHandles:
		e.book(p, e.params.Real.Call)
		e.takeHandles(p)
	case doWaitany:
		return e.waitAny(p)
	case doTest:
		return e.test(p)
	case doFree:
		e.freeRequests(p)
	case doFlush:
		e.flushBuffer(p)
	case doWindow:
		return e.callWindow(p)
	case doFence:
		return e.fence(p)
	case doProbe:
		return e.probe(p)
	case doPoll:
		return e.poll(p)
	case doCollective:
		return e.collective(p, p.op)
	case doIcollective:
		return e.icollective(p)
	case doFile:
		e.accessFile(p)
	case doSleep:
		if p.op.action.Amount > 0 {
			e.leaveMPI(p)
		}
		p.phase = finished
		return !e.pause(p, p.op.action.Amount)
	case doInit:
		p.phase = finished
		return p.index > 0 || !e.pause(p, e.params.Init)
	case doFinalize:
		return e.finalize(p)
	}
	p.phase = finished
	return true
}

// finalize ends the trace if it is the last action: it waits for what is left, and then perhaps at a barrier.
func (e *engine) finalize(p *process) bool {
	switch {
	case p.index < p.length-1:
		p.phase = finished
	case p.phase == starting:
		e.takeAll(p, &p.pending.ordinary)
		e.takeAll(p, &p.pending.spared)
		p.phase = finished
		if e.params.FinalBarrier {
			p.phase = closing
		}
	default:
		return e.collective(p, &p.job.barrier)
	}
	return true
}

// send posts the sending half of a point-to-point action, after its overhead.
func (e *engine) send(p *process) bool {
	o := p.op
	offsets := p.cursor.Offsets()
	bytes := o.bytes + int64(offsets.Count)*o.unit
	tag := o.sendTag + offsets.Tag
	var s side
	if o.dst != nullPID {
		to := match.Envelope{Src: p.pid, Dst: o.dst, Channel: match.Channel(tag), Comm: o.comm}
		// It touches the buffers of both ends.
		m := protocol.Message{Envelope: to, Bytes: bytes, Mode: o.mode, Factor: 1, Touched: 2 * float32(bytes)}
		if e.overheads && p.phase == starting {
			p.phase = paused
			if e.spend(p, e.protocol.SendOverhead(m, o.opcode == doSend && !o.nonBlocking)) {
				return false
			}
		}
		if m.Mode == protocol.Buffered && p.job.flushes {
			m.Mode = protocol.Standard
			e.buffer(p, e.postSend(p, &m))
		} else {
			s = e.postSend(p, &m)
		}
	}
	p.phase = finished
	e.hold(p, s, name{p.pid, o.dst, tag, o.comm})
	return true
}

// recv posts the receiving half of a point-to-point action.
func (e *engine) recv(p *process) {
	from := p.wanted()
	var s side
	if p.op.src != nullPID && !p.op.unmet {
		e.book(p, e.params.Real.Post)
		s = e.postRecv(p, from)
	}
	e.hold(p, s, name{p.op.src, p.pid, tracing.Tag(from.Channel), from.Comm})
}

// wanted returns the envelope that the action under way receives or probes for.
func (p *process) wanted() match.Envelope { return p.wantedBy(p.op, p.cursor.Offsets().Tag) }

// wantedBy is wanted for any op, with the offset of its tag.
func (p *process) wantedBy(o *op, tag tracing.Tag) match.Envelope {
	v := match.Envelope{Src: o.src, Dst: p.pid, Channel: match.Channel(o.recvTag + tag), Comm: o.comm}
	if o.anySource {
		v.Src = match.AnySource
	}
	return v
}

// hold waits for a side that was just posted, or makes a request of it. The side may be none.
func (e *engine) hold(p *process, s side, n name) {
	if !p.op.nonBlocking {
		if s != 0 {
			e.await(p, s)
		}
		return
	}
	id := e.newRequest(p, n)
	if s != 0 {
		e.attach(id, s)
	}
	e.enqueue(p, id)
}
