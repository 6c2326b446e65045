package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file is what happens where a message on a window arrives. Those of one access take effect in the order in
// which they were sent, whichever arrives first. Each may have to wait for its target to be inside MPI, then takes
// the time of the work that it gives, and a request for a lock then waits for its turn (lock.go).

// finishErrandEnds is finishEnds for a message on a window. An arrival may lead to a send, which the protocol cannot take just now.
func (e *engine) finishErrandEnds(id protocol.MessageID, ends protocol.Ends) {
	if ends&protocol.SenderDone != 0 {
		e.finishErrandSide(sideOf(id, match.Sender))
	}
	if ends&protocol.ReceiverDone != 0 {
		e.windows.arrived = append(e.windows.arrived, id)
	}
}

// arrive takes an arrival of the network, in a replay with windows.
func (e *engine) arrive(arrival network.Arrival) {
	w, id := e.windows, protocol.MessageID(arrival.Owner)
	if id > 0 && e.messages[id].Role != 0 && w.errands[id].isServed { // the signal of startService
		a := w.errands[id].access
		a.isStalled = false
		e.serve(a)
		return
	}

	e.protocol.Arrive(arrival)
	for _, id := range w.arrived {
		if a := w.errands[id].access; a != nil && !e.messages[id].Role.IsAnswer() {
			w.errands[id].hasArrived = true
			e.serve(a)
		} else {
			e.takeEffect(id)
		}
	}
	w.arrived = w.arrived[:0]
}

// serve lets the messages at the front of an access take effect, as far as they can now.
func (e *engine) serve(a *targetAccess) {
	w := e.windows
	for a.first != 0 && !a.isStalled && w.errands[a.first].hasArrived {
		id := a.first
		if !w.errands[id].isServed && !e.startService(id) {
			a.isStalled = true
			return
		}
		a.first = w.errands[id].next
		if w.errands[id].tenure != unlocked && !a.lock.request(w.errands[id], id) {
			a.isStalled = true
			return
		}
		e.takeEffect(id)
	}
}

// startService begins the work that a message gives at its target, and reports whether that is over already.
func (e *engine) startService(id protocol.MessageID) bool {
	purpose, m := e.errandOf(id), &e.messages[id].Message
	a := purpose.access
	if !a.direct && !e.processes[a.target].isInMPI() {
		e.windows.inboxes[a.target] = append(e.windows.inboxes[a.target], a)
		return false
	}

	purpose.isServed = true
	end := e.network.Now
	switch {
	case a.inMemory || e.cores == nil || m.Role == tracing.Notice: // the origin has done the work, or the WinWait will
	case a.direct:
		end += e.reductionTime(purpose.kind, m.Bytes)
	default:
		seconds := e.protocol.RecvOverhead(m) + e.reductionTime(purpose.kind, m.Bytes)
		if purpose.answer != 0 {
			seconds += e.protocol.SendOverhead(e.messages[purpose.answer].Message, false)
		}
		e.cores.Book(a.target, end, seconds)
		end = e.cores.Free(a.target)
	}
	if end < e.network.Limit {
		return true
	}
	e.network.Signal(network.TransferID(id), end)
	return false
}

// serveInbox serves what has waited for a process to come back to MPI.
func (e *engine) serveInbox(p *process) {
	w := e.windows
	if w == nil {
		return
	}
	inbox := w.inboxes[p.pid]
	w.inboxes[p.pid] = inbox[:0] // nothing joins it while the process is inside
	for _, a := range inbox {
		w.errands[a.first].noticed = e.network.Now
		a.isStalled = false
		e.serve(a)
	}
}

// takeEffect ends a message at its destination, and sends its answer if it has one.
func (e *engine) takeEffect(id protocol.MessageID) {
	purpose, role := *e.errandOf(id), e.messages[id].Role
	e.errandOf(id).isServed = false // so that no later message with its id passes for served
	if e.hooks != nil {
		e.hooks.tookEffect(id, purpose.noticed)
	}
	if receiver := sideOf(id, match.Receiver); role.IsAnswer() || role == tracing.Notice {
		e.finishErrandSide(receiver)
	} else {
		e.release(receiver)
	}

	if purpose.answer != 0 {
		answer := e.messages[purpose.answer].Message
		e.launchMessage(&e.processes[answer.Src], purpose.answer, &answer, true)
	}
	if purpose.releases {
		lock := purpose.access.lock
		lock.release(purpose.access)
		for next := lock.grantNext(); next != 0; next = lock.grantNext() {
			holder := e.errandOf(next).access
			e.takeEffect(next)
			holder.isStalled = false
			e.serve(holder)
		}
	}
}
