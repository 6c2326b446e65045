package replay

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// nullPID has the value of the rank that it stands for, as [match.AnySource] has.
const nullPID = tracing.PID(tracing.ProcNull)

// A process is one rank at work, or one of its threads. What every action needs of it comes first, to share a cache line.
type process struct {
	// outstanding counts the sides that it waits for, and the collective requests that still have rounds to post.
	outstanding int32
	// index is -1 before the first action and length after the last, where an Init or a Finalize may be made up.
	index int32
	// pid is its rank's, and id its own place among the processes. They are the same but for a thread other than the main one.
	pid, id tracing.PID
	number  tracing.Thread
	// phase is how far the action has got.
	phase    phase
	state    state
	presence presence
	// polled counts the slices of a Poll that it has begun to compute.
	polled, slices uint8
	// lead counts its actions since it last slept to let the loop catch up.
	lead uint8
	// hasJustPosted says that the action before this one made a request.
	hasJustPosted bool
	// overheads are the messages that have arrived and whose receive overhead it has yet to spend.
	overheads sideList
	// op is the action under way, but for its offsets; nil before the first.
	op  *op
	job *job
	// flops are still to be computed before the action ends. They are seconds if the action is InSeconds.
	flops float64
	// date is how far it has got, if it is ahead of the loop.
	date float64
	// posting is the non-blocking collective of which it has begun to post a round.
	posting *call
	// thread is nil unless its rank has several.
	thread *thread

	// cursor is at the action under way, or at the last one. The stream has length actions.
	cursor tracing.Cursor
	length int32
	// speed is that of its own core, or 0 if it shares or follows a profile.
	// pace is how many measured seconds that core does in one.
	speed, pace float64
	pending     pendingRequests
	rank        tracing.Rank // in World
	// call is the blocking collective that it is in, and due are the non-blocking ones whose round has ended.
	call *call
	due  callList
	// icalls counts its non-blocking collectives that have rounds to post.
	icalls int32
	// scope is that of the action under way, if its job has scopes.
	scope *tracing.Scope
	// dates are the ends of its latest actions, for the date log.
	dates []float64
}

type phase uint8

const (
	finished phase = iota // nothing is left of the action but its waits and flops
	starting
	paused  // after the overhead or the pause that comes first
	pausing // a test is about to pause
	asking  // a test has paused, and is about to look at its requests
	closing // in the barrier that ends the trace
)

type state uint8

const (
	running    state = iota // or asleep, or computing
	blocked                 // until outstanding is 0, or it has an overhead to spend or a round to post
	blockedAny              // until one of its requests ends, or it has a round to post
	probing                 // until the send that it probes for is posted, or it has a round to post
	receiving               // asleep for the first of its overheads
	following               // a thread that waits for another, or has no line left
	exited
)

// cores returns how many the process takes while it computes.
// A thread takes one, and the main thread also those of its rank that are left.
func (p *process) cores() int32 {
	if p.number != 0 {
		return 1
	}
	return int32(max(p.job.trace.Cores(p.rank)-p.job.trace.Threads(p.rank), 0) + 1)
}

// isBlocked reports whether the process waits in MPI, where it can post a round.
func (p *process) isBlocked() bool {
	return p.state == blocked || p.state == blockedAny || p.state == probing
}

// waits reports whether the process has something to wait for before its action goes on.
func (p *process) waits() bool { return p.outstanding > 0 || p.overheads.first != 0 }

// position is that of the action under way, or of the last one.
func (p *process) position() tracing.Position {
	return tracing.Position{File: p.job.trace.File(p.rank), Line: p.cursor.Line()}
}

// positionOf looks up an earlier action, which takes too long for anything but a message.
func (p *process) positionOf(index int32) tracing.Position {
	return p.job.trace.Position(p.rank, int(min(index, p.length-1)))
}

// resume runs a process until it blocks, sleeps or ends.
func (e *engine) resume(p *process) {
	for goesOn := true; goesOn; {
		switch {
		case p.presence == returning:
			if !p.isQuiet() && e.rejoin(p) {
				return
			}
			e.enterMPI(p)
		case p.overheads.first != 0:
			goesOn = e.spendOverheads(p)
		case p.posting != nil:
			goesOn = e.postRound(p)
		case p.outstanding > 0 && p.due.first != nil:
			e.nextRound(p)
		case p.outstanding > 0:
			e.block(p, blocked)
			return
		case p.phase != finished:
			goesOn = e.perform(p)
		case e.finishWork(p):
			return
		case p.flops > 0:
			goesOn = e.compute(p)
		default:
			goesOn = e.nextAction(p) && e.perform(p)
		}
	}
}

// nextAction leaves the action under way and enters the next. It returns false if there is none.
func (e *engine) nextAction(p *process) bool {
	if p.thread != nil {
		return e.nextOfThread(p)
	}
	if p.index+1 >= p.length || p.op == nil {
		if o, boundary := e.boundary(p); boundary {
			return !e.rejoin(p) && e.cross(p, o)
		}
	}
	if p.lead >= longestLead {
		p.lead = 0
		if e.rejoin(p) {
			return false
		}
	}
	p.lead++
	e.leaveAction(p, false)
	if !p.cursor.Next() {
		e.fail(p.job.trace.Err())
		return false
	}
	p.index++
	return e.enterAction(p)
}

// enterAction enters the action that the cursor is at. It returns false if the replay fails.
func (e *engine) enterAction(p *process) bool {
	e.done++
	e.work++
	p.phase = starting
	p.hasJustPosted = p.op != nil && p.op.nonBlocking
	if amount, inSeconds, ok := p.cursor.Computation(); ok {
		p.flops = amount
		p.op = &flopsOp
		if inSeconds {
			p.op = &secondsOp
		}
	} else {
		p.op = p.job.opAt(&p.cursor)
		if p.op.opcode == doInvalid || p.op.comm != tracing.World && p.job.trace.RankIn(p.op.comm, p.rank) < 0 {
			return e.reject(p)
		}
	}
	// Ranks take turns, so the processor cannot see that each reads its stream in order.
	if p.index&3 == 0 {
		prefetchStream(&p.cursor, 2*cacheLine)
	}
	if p.job.scopes != nil {
		p.scope = p.job.scopes.Next(p.rank, p.number, &p.cursor)
	}
	if e.hooks != nil {
		e.hooks.commIn(p)
	}
	return true
}

// leaveAction tells the tracers that the action under way, if there is one, has ended.
func (e *engine) leaveAction(p *process, last bool) {
	if p.op == nil {
		return
	}
	if e.hooks != nil {
		e.hooks.commOut(p, last)
	}
	if e.dates != nil {
		p.dates = append(p.dates, e.dateOf(p))
		if len(p.dates) == cap(p.dates) || last {
			e.dates.take(p)
		}
	}
}

// beginsWithInit is for a process that has not begun.
func (p *process) beginsWithInit() bool {
	first := p.cursor.Clone()
	return first.Next() && first.Kind() == tracing.Init
}

// boundary says whether a process at either end of its stream has to make up an action, or to end (nil).
func (e *engine) boundary(p *process) (*op, bool) {
	switch {
	case p.op == nil && e.params.Init > 0 && !p.beginsWithInit():
		return &initOp, true
	case p.index+1 < p.length:
		return nil, false
	case p.op != nil && p.op.opcode == doFinalize:
		return nil, true
	case p.op == nil || e.params.FinalBarrier || !p.pending.empty():
		return &finalizeOp, true
	}
	return nil, true
}

// cross enters a made-up action or, with none, ends the process.
func (e *engine) cross(p *process, o *op) bool {
	e.leaveAction(p, o == nil)
	if o == nil {
		e.enterMPI(p) // for good, as in MPI_Finalize
		p.state = exited
		p.job.End = e.network.Now
		p.job.Ranks[p.rank].End = e.network.Now
		e.running--
		return false
	}
	p.op, p.phase = o, starting
	if o == &finalizeOp {
		p.index = p.length
	}
	if p.job.scopes != nil {
		p.scope = p.job.scopes.None()
	}
	if e.hooks != nil {
		e.hooks.commIn(p)
	}
	return true
}

func (e *engine) block(p *process, how state) {
	p.state = how
	if e.hooks != nil {
		e.hooks.blocked(p)
	}
	if p.thread != nil && e.gatherRounds(p) {
		e.unblock(p, 0)
	}
}

// unblock readies a process, thanks to a side that is done or to a send that it probes for; or, with 0, to post a round.
func (e *engine) unblock(p *process, by side) {
	if p.state == probing {
		e.probing--
	}
	p.state = running
	e.ready = append(e.ready, p.id)
	if e.hooks != nil && by != 0 {
		e.hooks.resumed(p, by)
	}
}

// sleep reports whether the process has gone to sleep, which it does not for no time.
func (e *engine) sleep(p *process, seconds float64) bool {
	if seconds <= 0 {
		return false
	}
	e.network.Wake(p.id, e.network.Now+max(seconds, e.params.Precision))
	return true
}

// pause is a sleep that is the action's purpose, not an overhead.
func (e *engine) pause(p *process, seconds float64) bool {
	if e.hooks != nil && seconds > 0 {
		e.hooks.busy(p)
	}
	return e.sleep(p, seconds)
}

// compute has the process do its flops, and reports whether it goes on at once, ahead of the loop.
// Measured seconds are what a core of its host does in that time.
func (e *engine) compute(p *process) bool {
	amount := p.flops
	if p.job.scaler != nil {
		amount *= p.job.scaler.factor(p.scope)
	}
	seconds := amount / p.speed // of no use unless it has a core of its own
	if p.op.inSeconds {
		seconds = amount / p.pace
	}
	isOutside := p.op.opcode == doCompute // polls and reductions compute inside MPI
	ahead := e.runsAhead && isOutside && seconds < longestStride
	if !ahead && e.rejoin(p) {
		return false
	}

	p.flops = 0
	if isOutside {
		e.leaveMPI(p)
	}
	if ahead {
		p.date = e.dateOf(p) + seconds
		return true
	}
	if e.hooks != nil {
		e.hooks.computes(p)
	}
	if p.speed > 0 {
		e.network.Wake(p.id, e.network.Now+seconds)
		return false
	}
	host := e.hosts[p.pid]
	if p.op.inSeconds {
		amount *= e.options.Platform.Host(host).Declared
	}
	if err := e.network.Compute(p.id, host, p.cores(), amount); err != nil {
		e.failAt(p, err)
	}
	return false
}
