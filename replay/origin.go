package replay

import (
	"cmp"

	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file takes the steps of a call on a window, which epoch.go has planned.

// A plan is the steps of the call that a process is in.
type plan struct {
	steps []step
	next  int
	// isPaid says that the process has spent the overhead of the message that the next step sends.
	isPaid bool
	// hasYielded says that it has let the loop take the arrivals of this instant before that message.
	hasYielded bool
}

// A step sends one message, or waits for one thing.
type step struct {
	verb verb
	// access is that of the target, but for the two verbs that say otherwise.
	access *targetAccess
	// transfer is the call that a sendTransfer is for, which may be an earlier one.
	transfer *op
	side     side
	peer     tracing.PID
}

type verb uint8

const (
	sendTransfer verb = iota
	askLock
	askAck
	askRelease
	tellComplete
	tellPost // to the step's peer

	awaitPermit
	awaitTransfers
	awaitSide // the step's
)

func (v verb) sends() bool { return v < awaitPermit }

// kind returns that of the call which the step of a process is for.
func (s *step) kind(p *process) tracing.Kind { return cmp.Or(s.transfer, p.op).action.Kind }

func (p *plan) add(v verb, a *targetAccess) { p.steps = append(p.steps, step{verb: v, access: a}) }

func (p *plan) addWait(s side) { p.steps = append(p.steps, step{verb: awaitSide, side: s}) }

// callWindow performs a call on a window that is no collective.
func (e *engine) callWindow(p *process) bool {
	done, goesOn := e.followPlan(p)
	if done {
		p.phase = finished
	}
	return goesOn
}

// fence performs a WinFence or a WinFree: it completes the transfers of the process, and is then a collective.
func (e *engine) fence(p *process) bool {
	// The call is priced on entry, as the hooks would have it.
	if !e.startCall(p, p.op) {
		return false
	}
	if p.phase != closing {
		if e.rejoin(p) {
			return false
		}
		if done, goesOn := e.followPlan(p); !done {
			return goesOn
		}
		p.phase = closing
	}
	return e.collective(p, p.op)
}

// followPlan takes steps until the process has to wait, has gone to sleep, or is done with them all.
func (e *engine) followPlan(p *process) (done, goesOn bool) {
	plan := &e.windows.plans[p.id]
	if p.phase == starting {
		p.phase = paused
		plan.steps, plan.next = plan.steps[:0], 0
		e.planCall(p, plan)
	}
	for ; !p.waits(); plan.next++ {
		if plan.next == len(plan.steps) {
			return true, true
		}
		s := plan.steps[plan.next]
		if !s.verb.sends() {
			e.waitStep(p, s)
			continue
		}
		// On an ideal network nothing holds an origin back, so that all the transfers of an epoch would be under way at once.
		if e.options.IdealNetwork && s.verb == sendTransfer && s.access.first != 0 && !plan.hasYielded {
			plan.hasYielded = true
			e.network.Wake(p.id, e.network.Now)
			return false, false
		}
		m := e.messageOf(p, s)
		if e.overheads && !plan.isPaid && e.spend(p, e.protocol.SendOverhead(m, false)) {
			plan.isPaid = true
			return false, false
		}
		plan.isPaid, plan.hasYielded = false, false
		e.sendStep(p, plan, s, &m)
	}
	return false, true
}

func (e *engine) waitStep(p *process, s step) {
	switch a := s.access; {
	case s.verb == awaitSide:
		e.await(p, s.side)
	case s.verb == awaitPermit && a.permit != 0:
		permit := a.permit
		a.permit = 0
		e.await(p, permit)
	case s.verb == awaitTransfers && a.underWay > 0:
		p.beginWait()
		p.outstanding++
		a.waiters = append(a.waiters, p)
	}
}

// messageOf returns the message that a step sends.
func (e *engine) messageOf(p *process, s step) protocol.Message {
	kind := s.kind(p)
	to := match.Envelope{Src: p.pid, Dst: s.peer, Channel: match.Private(int32(kind)), Comm: p.op.comm}
	if s.verb == tellPost {
		return windowMessage(to, tracing.Notice, 0, e.isDirect(to.Src, to.Dst))
	}
	to.Dst = s.access.target
	switch {
	case s.verb == tellComplete:
		return s.access.message(to, tracing.Notice, 0)
	case s.verb == sendTransfer && kind != tracing.Get && kind != tracing.Rget:
		return s.access.message(to, tracing.PutData, s.transfer.bytes)
	}
	return s.access.message(to, tracing.Request, 0)
}

func windowMessage(v match.Envelope, role tracing.Role, bytes int64, direct bool) protocol.Message {
	m := protocol.Message{Envelope: v, Role: role, Bytes: bytes, Factor: 1, Touched: 2 * float32(bytes)}
	if direct {
		m.Mode = protocol.Direct
	}
	return m
}

// message returns one of the access, in either direction.
func (a *targetAccess) message(v match.Envelope, role tracing.Role, bytes int64) protocol.Message {
	m := windowMessage(v, role, bytes, a.direct)
	if a.inMemory && (role == tracing.Request || role == tracing.Ack) {
		m.Factor = 0 // the origin loads and stores by itself, and has nobody to ask
	}
	return m
}

// sendStep sends the message of a step, and adds to the plan the wait for its answer, if the call needs that.
func (e *engine) sendStep(p *process, plan *plan, s step, m *protocol.Message) {
	a := s.access
	purpose := errand{kind: s.kind(p), access: a}
	switch s.verb {
	case sendTransfer:
		e.transfer(p, s.transfer, purpose, m)
		return
	case askLock:
		purpose.kind, purpose.tenure = lockOf(p.op.action)
		purpose.answer = e.expectAnswer(p, purpose, m, tracing.Grant, 0)
		a.permit = sideOf(purpose.answer, match.Receiver)
	case askAck, askRelease:
		purpose.releases = s.verb == askRelease
		purpose.answer = e.expectAnswer(p, purpose, m, tracing.Ack, 0)
		plan.addWait(sideOf(purpose.answer, match.Receiver))
	}
	e.sendErrand(p, purpose, m)
}

// lockOf returns the call that a lock is asked for, and how it is to be held. A transfer asks on behalf of a WinLockAll.
func lockOf(a *tracing.Action) (tracing.Kind, tenure) {
	switch {
	case a.Kind != tracing.WinLock:
		return tracing.WinLockAll, sharedTenure
	case a.Exclusive:
		return tracing.WinLock, exclusiveTenure
	}
	return tracing.WinLock, sharedTenure
}

// transfer starts a put, a get or the like. It is complete at the origin when its answer has come or, without one, when its send is done.
func (e *engine) transfer(p *process, o *op, purpose errand, m *protocol.Message) {
	a, action := purpose.access, o.action
	fetched := max(action.RecvBytes(), 0)
	p.job.OneSided.Calls++
	p.job.OneSided.Bytes += m.Bytes + fetched

	var last side
	if action.Kind.Fetches() {
		purpose.answer = e.expectAnswer(p, purpose, m, tracing.FetchedData, fetched)
		e.sendErrand(p, purpose, m)
		last = sideOf(purpose.answer, match.Receiver)
	} else {
		last = e.sendErrand(p, purpose, m)
	}
	if last != 0 {
		e.errandOf(last.message()).completes = true
		a.underWay++
	}
	if a.inMemory {
		e.book(p, e.reductionTime(action.Kind, m.Bytes)+e.copyTime(action.Kind, m.Bytes, fetched))
	}
	e.holdTransfer(p, o, last)
}

// holdTransfer makes the request of a transfer that has one. The side may be none.
func (e *engine) holdTransfer(p *process, o *op, last side) {
	if o.nonBlocking {
		e.hold(p, last, collectiveName) // it has no tag by which a wait could name it
	}
}

// combines reports whether a transfer applies an operation to what its target has.
func combines(kind tracing.Kind) bool {
	return kind != tracing.Put && kind != tracing.Rput && kind != tracing.Get && kind != tracing.Rget
}

// reductionTime is what it takes to apply the operation of a transfer to the bytes that it brings.
func (e *engine) reductionTime(kind tracing.Kind, bytes int64) float64 {
	if e.cores == nil || !combines(kind) {
		return 0
	}
	return float64(bytes) * e.params.Real.Reduction.Of(2*bytes)
}

// copyTime is what a core takes to copy those bytes of a transfer that it does not combine.
func (e *engine) copyTime(kind tracing.Kind, sent, fetched int64) float64 {
	bytes := fetched
	if !combines(kind) {
		bytes += sent
	}
	return float64(bytes) * e.params.Real.Copy.Of(2*bytes)
}

// expectAnswer makes the answer to a message, with its receive posted. Its target will send it.
func (e *engine) expectAnswer(p *process, purpose errand, to *protocol.Message, role tracing.Role, bytes int64) protocol.MessageID {
	back := to.Envelope
	back.Src, back.Dst = to.Dst, to.Src
	id := e.newMessage()
	m := &e.messages[id]
	m.Message = purpose.access.message(back, role, bytes)
	m.sides[match.Receiver] = sideState{index: p.index, stage: inFlight}
	*e.errandOf(id) = errand{kind: purpose.kind, access: purpose.access}
	return id
}

// sendErrand sends a message of a call. It returns the sender's side, unless that is done at once.
func (e *engine) sendErrand(p *process, purpose errand, m *protocol.Message) side {
	var id protocol.MessageID
	matched := true
	if m.Role == tracing.Notice { // a WinStart or a WinWait takes it
		id, matched = e.post(m.Envelope, match.Sender)
	} else {
		id = e.newMessage()
		e.messages[id].sides[match.Receiver].stage = inFlight
	}
	e.messages[id].sides[match.Sender].request = 0 // see finishErrandSide
	*e.errandOf(id) = purpose
	if a := purpose.access; a != nil {
		if a.first == 0 {
			a.first = id
		} else {
			e.errandOf(a.last).next = id
		}
		a.last = id
	}
	return e.launchMessage(p, id, m, matched)
}

// expectNotice posts the receive of the notice that a peer sends in a call of some kind.
func (e *engine) expectNotice(p *process, peer tracing.PID, kind tracing.Kind) side {
	return e.postRecv(p, match.Envelope{Src: peer, Dst: p.pid, Channel: match.Private(int32(kind)), Comm: p.op.comm})
}

// finishErrandSide notes that the sender's side of a message on a window is done, or the receiver's side of an answer or a notice.
func (e *engine) finishErrandSide(s side) {
	state, purpose := e.state(s), *e.errandOf(s.message())
	if state.stage == released { // a detached send
		return
	}
	// Nothing takes the side of a send or of fetched data, unless it has a request.
	role := e.messages[s.message()].Role
	isLeft := (s.end() == match.Sender || role == tracing.FetchedData) && state.request == 0 && state.stage == inFlight

	if purpose.completes && role.IsAnswer() == (s.end() == match.Receiver) {
		e.completeTransfer(purpose.access, s, isLeft)
	}
	if isLeft {
		e.release(s)
	} else {
		e.finish(s)
	}
}

// completeTransfer notes that a transfer is complete at its origin, for the processes that wait for all of an access.
func (e *engine) completeTransfer(a *targetAccess, by side, isLeft bool) {
	a.underWay--
	if isLeft && len(a.waiters) > 0 {
		e.book(a.waiters[0], e.recvOverhead(by))
	}
	if a.underWay > 0 {
		return
	}
	for _, p := range a.waiters {
		p.outstanding--
		if p.state == blocked && p.outstanding == 0 {
			e.unblock(p, by)
		}
	}
	a.waiters = a.waiters[:0]
}
