package replay

import "github.com/retrace-mpi/retrace/tracing"

// take completes a pending request: the process waits for it before it goes on.
func (e *engine) take(p *process, id requestID) {
	e.dequeue(p, id)
	e.complete(p, id)
}

// takeAll takes a whole list, which spares unlinking each request from the next.
func (e *engine) takeAll(p *process, list *requestList) {
	id := list.first
	*list = requestList{}
	for id != 0 {
		r := &e.requests[id]
		next := r.next
		e.retire(p, r)
		e.complete(p, id)
		id = next
	}
}

// complete waits for a request that is no longer pending.
func (e *engine) complete(p *process, id requestID) {
	p.beginWait()
	r := &e.requests[id]
	if e.hooks != nil && !r.placeholder {
		e.hooks.completed(p, r.index)
	}
	if r.reduces {
		p.flops += e.reductions[id]
		delete(e.reductions, id)
	}
	if r.onFile {
		e.takeAccess(id)
	}
	if r.call != nil {
		p.outstanding++ // until its last round is posted
		return
	}
	e.free(p, id)
}

// takeHandles takes exactly the requests that an action says it has completed.
func (e *engine) takeHandles(p *process) {
	for handle := range p.op.action.Requests {
		if id := e.oldestNamed(p, handleName(handle)); id != 0 {
			e.take(p, id)
		}
	}
}

// freeRequests gives up the handles of requests. One that has not ended is waited for at the end of the trace.
func (e *engine) freeRequests(p *process) {
	for handle := range p.op.action.Requests {
		id := e.oldestNamed(p, handleName(handle))
		switch r := &e.requests[id]; {
		case id == 0:
		case r.parts == 0:
			e.take(p, id)
		default:
			e.dequeue(p, id)
			r.name, r.spared = freedName, true
			e.enqueue(p, id)
		}
	}
}

// waitAny takes the oldest request that has ended, or blocks until there is one.
func (e *engine) waitAny(p *process) bool {
	e.enterMPI(p)
	switch id := e.oldestEnded(p); {
	case id != 0:
		e.take(p, id)
	case p.due.first != nil:
		e.nextRound(p)
		return true
	case p.pending.inFlight > 0:
		e.block(p, blockedAny)
		return false
	}
	e.book(p, e.params.Real.Call)
	p.phase = finished
	return true
}

// test performs a Test, a Testall, a Testany or a Testsome whose outcome the trace does not give.
func (e *engine) test(p *process) bool {
	e.enterMPI(p)
	// The pause depends on the outcomes of other ranks' tests, so ties are broken as in
	// SimGrid: a rank gives way to the others after a post, and before it learns its outcome.
	switch p.phase {
	case starting:
		if p.op.action.Kind == tracing.Test && e.skipTest(p) {
			p.phase = finished
			return true
		}
		if p.hasJustPosted {
			return e.giveWay(p, pausing)
		}
		fallthrough
	case pausing:
		if e.pause(p, e.protocol.TestPause(p.job.failedTests)) {
			p.phase = paused
			return false
		}
		p.phase = asking
	case paused:
		return e.giveWay(p, asking)
	}
	if p.due.first != nil {
		e.nextRound(p)
		return true
	}
	p.phase = finished
	if e.takeEnded(p) {
		e.book(p, e.params.Real.Call)
		p.job.failedTests = 0
	} else {
		e.bookPolls(p, 1)
		p.job.failedTests++
	}
	return true
}

// giveWay stops a process until those that are ready have run.
func (e *engine) giveWay(p *process, next phase) bool {
	p.phase = next
	e.ready = append(e.ready, p.id)
	return false
}

// skipTest reports whether a Test has no request left to ask about. It drops the placeholder of one.
func (e *engine) skipTest(p *process) bool {
	id := e.findRequest(p)
	placeholder := id != 0 && e.requests[id].placeholder
	if placeholder {
		e.take(p, id)
	}
	return id == 0 || placeholder
}

// takeEnded takes the requests that a test finds ended, and reports whether it has succeeded.
func (e *engine) takeEnded(p *process) bool {
	kind, idle := p.op.action.Kind, p.pending.inFlight == 0
	switch kind {
	case tracing.Test:
		return e.testOne(p, e.findRequest(p))
	case tracing.Testall:
		if idle {
			e.takeAll(p, &p.pending.ordinary)
		}
		return idle
	}
	id := e.oldestEnded(p)
	found := id != 0
	for ; id != 0; id = e.oldestEnded(p) {
		e.take(p, id)
		if kind == tracing.Testany {
			break
		}
	}
	return found || idle
}

func (e *engine) testOne(p *process, id requestID) bool {
	n, ended := e.requests[id].name, e.requests[id].parts == 0
	// Requests that share a triple go round, as in SimGrid. Collectives have no name to share.
	byTriple := p.op.action.Target != tracing.OldestCollective
	if ended {
		e.take(p, id)
	}
	switch {
	case byTriple && ended:
		id = e.newRequest(p, n)
		e.requests[id].placeholder = true
		e.enqueue(p, id)
	case byTriple:
		e.dequeue(p, id)
		e.enqueue(p, id)
	}
	return ended
}
