package replay

// perform takes the action under way one phase further. It returns false when
// the process has gone to sleep or is blocked on its own account.
func (e *engine) perform(p *process) bool {
	switch p.op.verb {
	case doCompute:
		if p.phase = finished; !e.params.SimulateComputation {
			p.flops = 0
		}
	case doSend:
		return e.send(p)
	case doRecv:
		e.recv(p)
	case doSendRecv:
		if p.op.src == p.pid && p.op.dst == p.pid {
			p.phase = finished
		} else if e.send(p) {
			e.recv(p)
		} else {
			return false
		}
	case doWait:
		return e.wait(p)
	case doTest:
		return e.test(p)
	case doSleep:
		p.phase = finished
		return !e.pause(p, p.action.Amount)
	case doInit:
		p.phase = finished
		return p.index > 0 || !e.pause(p, e.params.Init)
	case doFinalize:
		return e.finalize(p)
	case doCollective:
		return e.collective(p, p.action, p.op.dst)
	default:
		p.phase = finished
	}
	return true
}

// finalize ends the trace if it is the last action: it waits for what is left, and then perhaps at a barrier.
func (e *engine) finalize(p *process) bool {
	switch {
	case int(p.index) < len(p.steps)-1:
		p.phase = finished
	case p.phase == starting:
		e.takeOrdinary(p)
		e.takeAll(p, &p.pending.spared)
		if p.phase = finished; e.params.FinalBarrier {
			p.phase, p.stage = posted, 0
		}
	default:
		return e.collective(p, &barrierAction, p.job.pids[0])
	}
	return true
}

// send posts the sending half of a point-to-point action, after its overhead.
func (e *engine) send(p *process) bool {
	o := p.op
	var s side
	if o.dst != nullPID {
		if e.overheads && p.phase == starting {
			if p.phase = paused; e.sleep(p, e.sendOverhead(o.bytes, o.mode, o.verb == doSend && !o.nonBlocking)) {
				return false
			}
		}
		s = e.postSend(p, envelope{p.pid, o.dst, channel(o.sendTag), o.comm}, o.bytes, o.mode)
	}
	if p.phase = finished; o.nonBlocking {
		e.keep(p, s, name{p.pid, o.dst, o.sendTag, o.comm})
	} else if s != 0 {
		e.await(p, s)
	}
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

// recv posts the receiving half of a point-to-point action.
func (e *engine) recv(p *process) {
	o := p.op
	var s side
	if src := o.src; src != nullPID {
		if o.anySource {
			src = anyPID
		}
		s = e.postRecv(p, envelope{src, p.pid, channel(o.recvTag), o.comm})
	}
	if p.phase = finished; o.nonBlocking {
		e.keep(p, s, name{o.src, p.pid, o.recvTag, o.comm})
	} else if s != 0 {
		e.await(p, s)
	}
}

// keep makes a request of a side that was just posted, or of none.
func (e *engine) keep(p *process, s side, n name) {
	if e.anonymous {
		if s != 0 {
			if e.messages[s.message()].flags&isArrived == 0 {
				p.travelling++
			}
			e.mark(s.message(), (isCounted|isReleased)<<s.end())
		}
		return
	}
	id := e.newRequest(p, n)
	if s != 0 {
		e.attach(id, s)
	}
	e.file(p, id)
}
