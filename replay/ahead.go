package replay

// Under the real protocol a process runs ahead of the event loop, with a date of its own, for as long as what it
// does concerns nobody else. It stops for a turn in the event queue only where it must meet the others:
//
//	compute 2 µs   its date is now 2 µs ahead
//	irecv          posted at once: which send a receive meets depends on their order, not on their dates
//	compute 3 µs   5 µs ahead
//	send           sleeps until its date and its overhead are over, since the message uses links
//	compute 1 µs   1 µs ahead
//	wait           blocks at once, and goes on at its own date or at the message's, whichever is later
//
// That is one turn, where a process that stopped after each computation and each overhead would take six.
//
// To write an action that reads or changes what processes share, do nothing: unless its opcode is listed in
// [opcode.runsAhead], it is performed at its date, which is then network.Now. Code that may run ahead takes the date
// from [engine.dateOf], and calls [engine.rejoin] or [engine.spend] before it touches anything shared.
//
// The tracers do not change when a process runs ahead. The hooks that it fires wait for their dates (deferred.go).

const (
	// longestLead is how many actions a process may be ahead, which bounds the hooks that wait.
	longestLead = 32
	// longestStride is the seconds of the longest computation that it passes. An endless one must be found under way.
	longestStride = 1e6
)

// runsAhead reports whether the code of an opcode is ready for a process that is ahead.
func (o opcode) runsAhead() bool {
	const ready = 1<<doNothing | 1<<doCompute | 1<<doSend | 1<<doRecv | 1<<doSendRecv |
		1<<doWait | 1<<doWaitall | 1<<doWaitHandles | 1<<doCollective | 1<<doIcollective | 1<<doFence
	return uint64(ready)>>o&1 != 0
}

func (e *engine) isAhead(p *process) bool { return p.date >= e.network.Limit }

// dateOf returns the date that a process has got to.
func (e *engine) dateOf(p *process) float64 {
	if e.isAhead(p) {
		return p.date
	}
	return e.network.Now
}

// rejoin puts a process to sleep until its date, and reports whether it was ahead.
func (e *engine) rejoin(p *process) bool {
	if !e.isAhead(p) {
		return false
	}
	p.lead = 0
	e.network.Wake(p.id, p.date)
	return true
}

// isQuiet reports whether all the messages that a process has under way are ones that it waits for.
// Until it posts again, no other then depends on when it is inside MPI.
func (p *process) isQuiet() bool {
	return p.pending.inFlight == 0 && p.pending.spared.first == 0 && p.icalls == 0 && p.call == nil
}

// finishWork has a process end the work that is booked on its core, as it does before it leaves an action.
// It reports whether the process sleeps for that, which it must if a handshake could bring more work meanwhile.
func (e *engine) finishWork(p *process) bool {
	if e.cores == nil {
		return false
	}
	if p.thread != nil && !p.isInCall() {
		return false // what is booked is another thread's
	}
	if !e.runsAhead || p.presence != away && !p.isQuiet() {
		return e.catchUp(p)
	}
	if free := e.cores.Free(p.pid); free > p.date {
		p.date = free
	}
	return false
}

// awaitLatest has the loop go on to the date of the process that has blocked furthest ahead, and reports whether there is one.
func (e *engine) awaitLatest() bool {
	var latest *process
	for p := range e.eachProcess {
		if latest == nil || p.date > latest.date {
			latest = p
		}
	}
	return e.rejoin(latest)
}
