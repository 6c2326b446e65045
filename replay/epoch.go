package replay

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// This file says which steps each call on a window takes. A call for several targets
// sends to all of them before it waits for the first answer.

// planCall fills the plan of the action under way.
func (e *engine) planCall(p *process, plan *plan) {
	w, own := e.shareOf(p)
	action := p.op.action
	if !action.Kind.IsOneSided() && !action.Kind.IsCollective() {
		e.book(p, e.params.Real.Call)
	}
	if p.op.dst == nullPID {
		e.holdTransfer(p, 0)
		return
	}
	// Those that it names: one, or all that the kind is about.
	var targets []*targetAccess
	if action.Dst >= 0 {
		targets = []*targetAccess{e.accessTo(p, w, own, action.Dst)}
	}

	switch action.Kind {
	case tracing.WinLock:
		e.planLock(plan, targets[0], action.NoCheck)
	case tracing.WinLockAll:
		own.locksAll = !action.NoCheck
	case tracing.WinUnlock:
		e.planFlush(p, plan, targets, true)
	case tracing.WinUnlockAll:
		own.locksAll = false
		for _, a := range own.lockedByAll {
			own.list(a)
		}
		own.lockedByAll = own.lockedByAll[:0]
		e.planFlush(p, plan, own.takeUnflushed(), true)
	case tracing.WinFlush:
		e.planFlush(p, plan, targets, false)
	case tracing.WinFlushAll, tracing.WinFence:
		e.planFlush(p, plan, own.takeUnflushed(), false)
	case tracing.WinFree:
		e.planFlush(p, plan, own.takeUnflushed(), false)
		e.forgetWindow(p, w)
	case tracing.WinFlushLocal:
		e.planLocalFlush(p, plan, targets)
	case tracing.WinFlushLocalAll:
		e.planLocalFlush(p, plan, own.unflushed)
	case tracing.WinPost:
		e.planPost(p, plan, own)
	case tracing.WinStart:
		e.planStart(p, plan, w, own)
	case tracing.WinComplete:
		e.planComplete(p, plan, w, own)
	case tracing.WinWait:
		e.planWait(p, plan, own)
	default:
		own.planTransfer(plan, targets[0])
	}
}

// list puts an access among those that a flush of all looks at.
func (s *share) list(a *targetAccess) {
	if !a.isListed {
		a.isListed = true
		s.unflushed = append(s.unflushed, a)
	}
}

// takeUnflushed empties that list. What it returns holds until the next transfer.
func (s *share) takeUnflushed() []*targetAccess {
	accesses := s.unflushed
	for _, a := range accesses {
		a.isListed = false
	}
	s.unflushed = s.unflushed[:0]
	return accesses
}

func (s *share) planTransfer(plan *plan, a *targetAccess) {
	s.list(a)
	if s.locksAll && !a.isLocked {
		a.isLocked = true
		s.lockedByAll = append(s.lockedByAll, a)
		plan.add(askLock, a)
	}
	plan.add(awaitPermit, a)
	plan.add(sendTransfer, a)
}

func (e *engine) planLock(plan *plan, a *targetAccess, noCheck bool) {
	if noCheck {
		return
	}
	a.isLocked = true
	plan.add(askLock, a)
	if !e.opensLazily(a) {
		plan.add(awaitPermit, a)
	}
}

// opensLazily reports whether a lock or a start returns at once, and leaves the wait for its target to the first call that needs it.
func (e *engine) opensLazily(a *targetAccess) bool {
	return e.params.Real.On() && a.origin != a.target && e.transportBetween(a.origin, a.target).LazyEpochs
}

// planFlush completes the transfers of some accesses at both ends, and gives their locks back if it unlocks.
func (e *engine) planFlush(p *process, plan *plan, accesses []*targetAccess, unlocks bool) {
	for _, a := range accesses {
		switch {
		case unlocks && a.isLocked:
			a.isLocked = false
			a.planEnd(plan, askRelease)
		case a.hasPuts:
			plan.add(askAck, a)
		}
		a.hasPuts = false
	}
	e.planLocalFlush(p, plan, accesses)
}

// planEnd sends the message that ends an epoch. The target may change its window after that, so what is fetched must have come.
func (a *targetAccess) planEnd(plan *plan, end verb) {
	plan.add(awaitPermit, a)
	if a.hasFetches {
		plan.add(awaitTransfers, a)
	}
	plan.add(end, a)
}

// planLocalFlush completes the transfers of some accesses at the origin. It serves others even if it need not wait.
func (e *engine) planLocalFlush(p *process, plan *plan, accesses []*targetAccess) {
	for _, a := range accesses {
		a.hasFetches = false
		plan.add(awaitPermit, a)
		plan.add(awaitTransfers, a)
	}
	e.enterMPI(p)
}

// groupOf returns the ranks that a WinPost or a WinStart names.
func groupOf(a *tracing.Action) []tracing.Rank {
	if a.Extra == nil {
		return nil
	}
	return a.Extra.Group
}

func (e *engine) planPost(p *process, plan *plan, own *share) {
	own.posted = groupOf(p.op.action)
	if p.op.action.NoCheck {
		return
	}
	for _, origin := range own.posted {
		plan.steps = append(plan.steps, step{verb: tellPost, peer: p.job.pidOf(p.op.comm, origin)})
	}
}

func (e *engine) planStart(p *process, plan *plan, w *window, own *share) {
	own.started = groupOf(p.op.action)
	if p.op.action.NoCheck {
		return
	}
	for _, target := range own.started {
		a := e.accessTo(p, w, own, target)
		a.permit = e.expectNotice(p, a.target, tracing.WinPost)
		if !e.opensLazily(a) {
			plan.add(awaitPermit, a)
		}
	}
}

// planComplete needs no acknowledgement: its notice takes effect behind the data, and the target waits for that.
func (e *engine) planComplete(p *process, plan *plan, w *window, own *share) {
	for _, target := range own.started {
		a := e.accessTo(p, w, own, target)
		a.hasPuts = false
		a.planEnd(plan, tellComplete)
	}
	own.started = nil
	e.planLocalFlush(p, plan, own.takeUnflushed())
}

func (e *engine) planWait(p *process, plan *plan, own *share) {
	for _, origin := range own.posted {
		plan.addWait(e.expectNotice(p, p.job.pidOf(p.op.comm, origin), tracing.WinComplete))
	}
	own.posted = nil
}
