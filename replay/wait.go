package replay

import "github.com/retrace-mpi/retrace/tracing"

// take completes a pending request: the process waits for it before it goes on.
func (e *engine) take(p *process, id requestID) {
	e.unfile(p, id)
	r := &e.requests[id]
	if e.hooks != nil && !r.placeholder {
		e.hooks.completed(p, r.index)
	}
	p.flops += r.flops
	e.awaitAll(p, e.dissolve(id))
}

func (e *engine) takeAll(p *process, list *requestList) {
	for list.first != 0 {
		e.take(p, list.first)
	}
}

func (e *engine) takeOrdinary(p *process) {
	e.takeAll(p, &p.pending.ordinary)
	if p.awaitsAll = p.travelling > 0; p.awaitsAll {
		p.outstanding++
	}
}

// wait performs a Wait, a Waitall or a Waitany.
func (e *engine) wait(p *process) bool {
	switch a := p.action; {
	case a.Kind == tracing.Wait:
		if id := e.findRequest(p, a.Handle); id != 0 {
			e.take(p, id)
		}
	case a.Kind == tracing.Waitany:
		if id := e.oldestEnded(p); id != 0 {
			e.take(p, id)
		} else if p.travelling > 0 {
			e.block(p, blockedAny)
			return false
		}
	case a.Target != tracing.ByHandle:
		e.takeOrdinary(p)
	case a.Extra != nil:
		for _, handle := range a.Extra.Handles {
			if id := e.findRequest(p, handle); id != 0 {
				e.take(p, id)
			}
		}
	}
	p.phase = finished
	return true
}

// test performs a Test, a Testall, a Testany or a Testsome.
func (e *engine) test(p *process) bool {
	if p.phase == starting {
		if p.action.Kind == tracing.Test {
			if p.request = e.findRequest(p, p.action.Handle); p.request == 0 || e.requests[p.request].placeholder {
				if p.phase = finished; p.request != 0 {
					e.take(p, p.request)
				}
				return true
			}
		}
		if p.phase = paused; e.pause(p, p.job.tests*e.params.Test) {
			return false
		}
	}
	p.phase = finished
	if e.probe(p) {
		p.job.tests = 1
	} else if e.params.GrowTest {
		p.job.tests++
	}
	return true
}

// probe takes the requests that a test finds ended, and reports whether it has succeeded.
func (e *engine) probe(p *process) bool {
	idle := p.travelling == 0
	switch p.action.Kind {
	case tracing.Test:
		return e.probeOne(p, p.request)
	case tracing.Testall:
		if idle {
			e.takeOrdinary(p)
		}
		return idle
	}
	id := e.oldestEnded(p)
	found := id != 0
	for ; id != 0; id = e.oldestEnded(p) {
		if e.take(p, id); p.action.Kind == tracing.Testany {
			break
		}
	}
	return found || idle
}

func (e *engine) probeOne(p *process, id requestID) bool {
	r := &e.requests[id]
	ended := r.travelling == 0
	// Requests that share a triple go round, as in SimGrid. The others have no name to share.
	byTriple, n := p.action.Target == tracing.Named || p.action.Target == tracing.Latest, r.name
	if ended {
		e.take(p, id)
	}
	switch {
	case byTriple && ended:
		id = e.newRequest(p, n)
		e.requests[id].placeholder = true
		e.file(p, id)
	case byTriple:
		e.unfile(p, id)
		e.file(p, id)
	}
	return ended
}
