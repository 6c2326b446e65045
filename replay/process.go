package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// Pids that name no single process. They have the values of the ranks that they stand for.
const (
	anyPID  = tracing.PID(tracing.AnySource)
	nullPID = tracing.PID(tracing.ProcNull)
)

// A process is one rank at work. What a message or a brisk step needs of it comes first, to share a cache line.
type process struct {
	// outstanding counts the messages whose arrival it waits for, and travelling its ordinary requests that have not ended.
	outstanding, travelling int32
	// index is -1 before the first step and len(steps) after the last, where an Init or a Finalize may be made up.
	index int32
	pid   tracing.PID
	habit habit
	// phase is how far the action has got.
	phase phase
	state state
	// awaitsAll says, in an anonymous engine, that the end of all its requests counts as one outstanding message.
	awaitsAll bool
	// hurried says that it has stopped in a brisk step, which leaves nothing to do.
	hurried bool

	job   *job
	steps []tracing.Step
	// speed is that of its own core, or 0 if it shares or follows a profile.
	speed float64

	// action and op are the one under way, that of steps[index], unless it is hurried.
	action *tracing.Action
	op     *op
	// flops are still to be computed before the action ends.
	flops float64
	rank  tracing.Rank // in World
	// stage is how far its collective has got.
	stage int32
	// owed are the messages that have arrived and whose receive overhead it has yet to pay.
	owed sideList
	// inOrder are those that it will wait for one after the other.
	inOrder side
	// request is the one that the action makes or takes.
	request requestID
	pending pendingRequests
}

type phase uint8

const (
	finished phase = iota // nothing is left of the action but its waits and flops
	starting
	paused // after the overhead or the pause that comes first
	posted // the action's own messages are posted
)

type state uint8

const (
	running    state = iota // or asleep, or computing
	blocked                 // until outstanding is 0 or something is owed
	blockedAny              // until one of its requests ends
	paying                  // asleep for the first message owed
	exited
)

func (p *process) position() tracing.Position { return p.positionOf(p.index) }

func (p *process) positionOf(index int32) tracing.Position {
	return p.job.trace.Position(p.rank, int(min(index, int32(len(p.steps)-1))))
}

// kind is that of the action under way.
func (p *process) kind() tracing.Kind {
	if p.hurried {
		return p.job.trace.Action(p.steps[p.index]).Kind
	}
	return p.action.Kind
}

// resume runs a process until it blocks, sleeps or ends.
func (e *engine) resume(p *process) {
	for {
		if (p.owed.first != 0 || p.inOrder != 0) && !e.collect(p) {
			return
		}
		if p.outstanding > 0 {
			e.block(p, blocked)
			return
		}
		if p.phase == finished {
			if p.flops > 0 {
				e.compute(p)
				return
			}
			if p.hurried = e.brisk && p.action != nil && e.hurry(p); p.hurried || !e.nextAction(p) {
				return
			}
		}
		if !e.perform(p) {
			return
		}
	}
}

// nextAction leaves the action under way and enters the next. It returns false if there is none.
func (e *engine) nextAction(p *process) bool {
	previous, next := p.action, int(p.index)+1
	if next >= len(p.steps) || previous == nil {
		if a, boundary := e.boundary(p); boundary {
			return e.cross(p, a)
		}
	}
	if e.hooks != nil && previous != nil {
		e.hooks.commOut(e, p, false)
	}
	e.done++
	e.work++
	p.index, p.phase = int32(next), starting
	step := p.steps[next]
	if id, shared := step.Action(); shared {
		p.action, p.op = &p.job.actions[id], &p.job.ops[id]
		if p.op.verb == doInvalid || p.op.comm != tracing.World && p.job.trace.RankIn(p.op.comm, p.rank) < 0 {
			return e.reject(p)
		}
	} else {
		p.action, p.op, p.flops = &computeAction, &computeOp, step.Amount()
		if step.InSeconds() {
			p.action = &measuredAction
		}
	}
	// Ranks take turns, so the processor cannot see that each reads its steps in order.
	if ahead := next + 8; next&3 == 0 && ahead < len(p.steps) {
		slab.Prefetch(&p.steps[ahead])
	}
	if e.hooks != nil {
		e.hooks.commIn(e, p)
	}
	return true
}

// boundary says whether a process at either end of its steps has to make up an action, or to end (nil).
func (e *engine) boundary(p *process) (*tracing.Action, bool) {
	switch {
	case p.action == nil && e.params.Init > 0 && (len(p.steps) == 0 || p.job.trace.Action(p.steps[0]).Kind != tracing.Init):
		return &initAction, true
	case int(p.index)+1 < len(p.steps):
		return nil, false
	case p.action != nil && p.action.Kind == tracing.Finalize:
		return nil, true
	case p.action == nil || e.params.FinalBarrier || !p.pending.empty() || p.travelling > 0:
		return &finalizeAction, true
	}
	return nil, true
}

// cross enters a made-up action or, with none, ends the process.
func (e *engine) cross(p *process, a *tracing.Action) bool {
	if e.hooks != nil && p.action != nil {
		e.hooks.commOut(e, p, a == nil)
	}
	if a == nil {
		p.state = exited
		p.job.Ranks[p.rank].End, p.job.End = e.machine.Now, e.machine.Now
		e.running--
		return false
	}
	if p.action, p.op, p.phase = a, &initOp, starting; a == &finalizeAction {
		p.op, p.index = &finalizeOp, int32(len(p.steps))
	}
	if e.hooks != nil {
		e.hooks.commIn(e, p)
	}
	return true
}

// sleep reports whether the process has gone to sleep, which it does not for no time.
func (e *engine) sleep(p *process, seconds float64) bool {
	if seconds <= 0 {
		return false
	}
	e.machine.Wake(p.pid, e.machine.Now+max(seconds, e.params.Precision))
	return true
}

// pause is a sleep that is the action's purpose, not an overhead.
func (e *engine) pause(p *process, seconds float64) bool {
	if e.hooks != nil && seconds > 0 {
		e.hooks.busy(e, p)
	}
	return e.sleep(p, seconds)
}

func (e *engine) compute(p *process) {
	if e.hooks != nil {
		e.hooks.busy(e, p)
	}
	if p.action.InSeconds {
		p.flops *= e.options.Platform.Host(e.hostOf(p.pid)).Speed
	}
	if p.speed > 0 {
		e.machine.Wake(p.pid, e.machine.Now+p.flops/p.speed)
	} else if err := e.machine.Compute(p.pid, e.hostOf(p.pid), p.flops); err != nil {
		e.failAt(p, err)
	}
	p.flops = 0
}
