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
		e.holdTransfer(p, p.op, 0)
		return
	}
	var targets []*targetAccess // the one that it names, if any
	if action.Dst >= 0 {
		targets = []*targetAccess{e.accessTo(p, w, own, action.Dst)}
	}

	switch action.Kind {
	case tracing.WinLock:
		plan.lock(targets[0], action.NoCheck)
	case tracing.WinLockAll:
		own.locksAll, own.needsLocks = true, !action.NoCheck
	case tracing.WinUnlock, tracing.WinFlush:
		e.planFlush(p, plan, targets, true)
	case tracing.WinUnlockAll:
		if !own.needsLocks {
			e.listIdleTargets(p, w, own)
		}
		for _, a := range own.lockedByAll {
			own.list(a)
		}
		e.planFlush(p, plan, own.takeUnflushed(), !own.needsLocks)
		own.locksAll, own.needsLocks = false, false
		own.lockedByAll = own.lockedByAll[:0]
	case tracing.WinFlushAll:
		e.listIdleTargets(p, w, own)
		e.planFlush(p, plan, own.takeUnflushed(), own.locksAll)
	case tracing.WinFence:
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
		own.planTransfer(plan, targets[0], p.op)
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

// listIdleTargets lists all the targets of a WinLockAll that a flush asks even if they have had no transfer.
func (e *engine) listIdleTargets(p *process, w *window, own *share) {
	if settings := &e.params.Real; !own.locksAll || !settings.Network.FlushesIdle && !settings.Host.FlushesIdle {
		return
	}
	for target := range tracing.Rank(len(w.shares)) {
		if a := e.accessTo(p, w, own, target); a.flushesIdle {
			own.list(a)
		}
	}
}

// keptBytes is the most that a library keeps for a target which has yet to open the epoch. A larger transfer waits for that.
const keptBytes = 8 << 10

// planTransfer does not block for a small transfer whose epoch is not open yet. One that lacks
// its lock leaves at once, and waits at the target. A put that lacks its post is kept until that has come.
func (s *share) planTransfer(plan *plan, a *targetAccess, o *op) {
	s.list(a)
	fetches := o.action.Kind.Fetches()
	a.hasFetches = a.hasFetches || fetches
	a.hasPuts = !fetches // an answer also shows that all before it has taken effect
	if s.needsLocks && !a.isLocked {
		a.isLocked = true
		s.lockedByAll = append(s.lockedByAll, a)
		plan.add(askLock, a)
	}

	send := step{verb: sendTransfer, access: a, transfer: o}
	switch isSmall := o.bytes <= keptBytes; {
	case isSmall && a.isLocked:
	case isSmall && len(s.unposted) > 0 && !fetches && !o.nonBlocking:
		s.kept = append(s.kept, send)
		return
	default:
		plan.add(awaitPermit, a)
		s.planPosts(plan)
	}
	plan.steps = append(plan.steps, send)
}

// planPosts waits for all the posts that a lazy WinStart has not, and sends the puts that were kept.
func (s *share) planPosts(plan *plan) {
	for _, a := range s.unposted {
		plan.add(awaitPermit, a)
	}
	plan.steps = append(plan.steps, s.kept...)
	s.unposted, s.kept = s.unposted[:0], s.kept[:0]
}

func (p *plan) lock(a *targetAccess, noCheck bool) {
	if noCheck {
		return
	}
	a.isLocked = true
	p.add(askLock, a)
	if !a.isLazy {
		p.add(awaitPermit, a)
	}
}

// planFlush completes the transfers of some accesses at both ends. An unlock also gives their locks back.
// Unless the call covers them all, those that are not locked are left from earlier epochs.
func (e *engine) planFlush(p *process, plan *plan, accesses []*targetAccess, coversAll bool) {
	kind := p.op.action.Kind
	for _, a := range accesses {
		plan.add(awaitPermit, a)
		switch {
		case a.isLocked && (kind == tracing.WinUnlock || kind == tracing.WinUnlockAll):
			a.isLocked = false
			a.planEnd(plan, askRelease)
		case a.hasPuts || a.flushesIdle && (coversAll || a.isLocked):
			plan.add(askAck, a)
		}
		a.hasPuts = false
	}
	e.planLocalFlush(p, plan, accesses)
}

// planEnd sends the message that ends an epoch. The target may change its window after that, so what is fetched must have come.
func (a *targetAccess) planEnd(plan *plan, end verb) {
	if a.hasFetches {
		plan.add(awaitTransfers, a)
	}
	plan.add(end, a)
}

// planLocalFlush completes the transfers of some accesses at the origin. It serves others even if it need not wait.
func (e *engine) planLocalFlush(p *process, plan *plan, accesses []*targetAccess) {
	for _, a := range accesses {
		if a.hasFetches {
			plan.add(awaitPermit, a) // so that a deadlock finds the lock that they wait for
		}
		a.hasFetches = false
		plan.add(awaitTransfers, a)
	}
	e.enterMPI(p)
}

func (e *engine) planPost(p *process, plan *plan, own *share) {
	own.posted = p.op.action.Group()
	if p.op.action.NoCheck {
		return
	}
	for _, origin := range own.posted {
		plan.steps = append(plan.steps, step{verb: tellPost, peer: p.job.pidOf(p.op.comm, origin)})
	}
}

func (e *engine) planStart(p *process, plan *plan, w *window, own *share) {
	own.started = p.op.action.Group()
	if p.op.action.NoCheck {
		return
	}
	for _, target := range own.started {
		a := e.accessTo(p, w, own, target)
		a.permit = e.expectNotice(p, a.target, tracing.WinPost)
		if a.isLazy {
			own.unposted = append(own.unposted, a)
		} else {
			plan.add(awaitPermit, a)
		}
	}
}

// planComplete needs no acknowledgement: its notice takes effect behind the data, and the target waits for that.
func (e *engine) planComplete(p *process, plan *plan, w *window, own *share) {
	own.planPosts(plan)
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
