package replay

import "github.com/retrace-mpi/retrace/tracing"

// perform takes the action under way one phase further. It returns false when
// the process has gone to sleep or is blocked on its own account.
func (e *engine) perform(p *process) bool {
	switch a := p.action; a.Kind {
	case tracing.Compute:
		if p.phase = finished; !e.params.SimulateComputation {
			p.flops = 0
		}
	case tracing.Send, tracing.Ssend, tracing.Bsend, tracing.Isend, tracing.Issend, tracing.Ibsend:
		return e.send(p)
	case tracing.Recv, tracing.Irecv:
		return e.recv(p)
	case tracing.SendRecv:
		if p.src == p.pid && p.dst == p.pid {
			p.phase = finished
			return true
		}
		return e.send(p) && e.recv(p)
	case tracing.Start:
		if a.Dst == tracing.NoRank {
			return e.recv(p)
		}
		return e.send(p)
	case tracing.Wait, tracing.Waitall, tracing.Waitany:
		return e.wait(p)
	case tracing.Test, tracing.Testall, tracing.Testany, tracing.Testsome:
		return e.test(p)
	case tracing.Sleep:
		p.phase = finished
		return !e.pause(p, a.Amount)
	case tracing.Init:
		p.phase = finished
		return p.index > 0 || !e.pause(p, e.params.Init)
	case tracing.Finalize:
		return e.finalize(p)
	case tracing.Location, tracing.CommSize, tracing.CommSplit, tracing.CommDup:
		p.phase = finished
	default:
		return e.collective(p, a)
	}
	return true
}

// finalize ends the trace if it is the last action: it waits for what is left, and then perhaps at a barrier.
func (e *engine) finalize(p *process) bool {
	switch {
	case int(p.index) < len(p.steps)-1:
		p.phase = finished
	case p.phase == starting:
		e.takeAll(p, &p.pending.ordinary)
		e.takeAll(p, &p.pending.spared)
		if p.phase = finished; e.params.FinalBarrier {
			p.phase, p.stage, p.dst = posted, 0, p.job.pids[0]
		}
	default:
		return e.collective(p, &barrierAction)
	}
	return true
}

// send posts the sending half of a point-to-point action, after its overhead.
func (e *engine) send(p *process) bool {
	a := p.action
	bytes := a.SendBytes()
	mode := standard
	switch a.Kind {
	case tracing.Ssend, tracing.Issend:
		mode = synchronous
	case tracing.Bsend, tracing.Ibsend:
		mode = buffered
	}
	if p.dst != nullPID && (p.dst < 0 || a.Tag < 0) {
		return e.reject(p, "a send needs one destination and one tag")
	}
	if p.phase == starting && e.overheads && p.dst != nullPID {
		blocking := a.Kind == tracing.Send || a.Kind == tracing.Ssend || a.Kind == tracing.Bsend
		if p.phase = paused; e.sleep(p, e.sendOverhead(bytes, mode, blocking)) {
			return false
		}
	}
	p.phase = finished
	var s side
	if p.dst != nullPID {
		s = e.postSend(p, envelope{p.pid, p.dst, channel(a.Tag), a.Comm}, bytes, mode)
	}
	e.keep(p, s, p.pid, p.dst, a.Tag)
	return true
}

func (e *engine) sendOverhead(bytes int64, mode sendMode, blocking bool) float64 {
	switch {
	case !blocking:
		return e.params.Isend.Of(bytes)
	case e.isDetached(bytes, mode):
		return e.params.Send.Of(bytes)
	}
	return 0
}

// receiveOf says whether the receiving half of an action takes any source, and its tag.
func receiveOf(a *tracing.Action) (anySource bool, tag tracing.Tag) {
	if a.Kind == tracing.SendRecv {
		return a.Src == tracing.AnySource, a.RecvTag
	}
	return a.Src == tracing.AnySource || a.Kind == tracing.Start && a.Dst == tracing.NoRank, a.Tag
}

// recv posts the receiving half of a point-to-point action.
func (e *engine) recv(p *process) bool {
	anySource, tag := receiveOf(p.action)
	p.phase = finished
	var s side
	if src := p.src; src != nullPID {
		if anySource {
			src = anyPID
		}
		if src < 0 && !anySource || tag < 0 && tag != tracing.AnyTag {
			return e.reject(p, "a receive needs a source and a tag")
		}
		s = e.postRecv(p, envelope{src, p.pid, channel(tag), p.action.Comm})
	}
	e.keep(p, s, p.src, p.pid, tag)
	return true
}

// keep waits for a side that was just posted, if any, or files it as a request.
func (e *engine) keep(p *process, s side, src, dst tracing.PID, tag tracing.Tag) {
	if p.action.Kind.IsNonBlocking() {
		id := e.newRequest(p, name{src, dst, tag})
		if s != 0 {
			e.attach(id, s)
		}
		e.file(p, id)
	} else if s != 0 {
		e.await(p, s)
	}
}
