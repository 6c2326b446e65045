package otf2

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A flush has no event of its own in an archive of Score-P. It holds the completions of
// the transfers that it ends, and those name their transfer but not its target. So the
// reader remembers the latest transfers to each target, and the locks that the rank holds.

// epochs has what a rank has under way on each window.
type epochs map[tracing.CommID]*epoch

type epoch struct {
	// locks has the targets that are locked, with NoRank for all.
	locks map[tracing.Rank]bool
	// latest has the ids of the transfers that may not have reached their targets, and targets is its inverse.
	latest  map[transferClass]uint64
	targets map[uint64]tracing.Rank
}

// A transferClass is transfers of which a flush completes the latest if it completes any.
type transferClass struct {
	target     tracing.Rank
	hasRequest bool
}

func isFlush(kind tracing.Kind) bool { return flushesOne(kind) || flushesAll(kind) }

func flushesOne(kind tracing.Kind) bool {
	return kind == tracing.WinFlush || kind == tracing.WinFlushLocal
}

func flushesAll(kind tracing.Kind) bool {
	return kind == tracing.WinFlushAll || kind == tracing.WinFlushLocalAll
}

// note follows an action on a window. The id is that of a transfer.
func (all epochs) note(a *tracing.Action, id uint64) {
	if a.Kind == tracing.WinLock || a.Kind == tracing.WinLockAll {
		if all[a.Comm] == nil {
			all[a.Comm] = &epoch{map[tracing.Rank]bool{}, map[transferClass]uint64{}, map[uint64]tracing.Rank{}}
		}
		all[a.Comm].locks[a.Dst] = true
	}
	e := all[a.Comm]
	switch {
	case e == nil: // only an epoch of locks has flushes
	case a.Kind.IsOneSided():
		class := transferClass{a.Dst, a.Kind.IsNonBlocking()}
		e.forget(class)
		e.latest[class] = id
		e.targets[id] = a.Dst
	case a.Kind == tracing.WinFlush || a.Kind == tracing.WinUnlock:
		e.forget(transferClass{a.Dst, false})
		e.forget(transferClass{a.Dst, true})
	case a.Kind == tracing.WinFlushAll:
		clear(e.latest)
		clear(e.targets)
	}
	if e != nil && (a.Kind == tracing.WinUnlock || a.Kind == tracing.WinUnlockAll) {
		delete(e.locks, a.Dst)
		if len(e.locks) == 0 {
			delete(all, a.Comm)
		}
	}
}

func (e *epoch) forget(class transferClass) {
	if id, ok := e.latest[class]; ok && e.targets[id] == class.target {
		delete(e.targets, id)
	}
	delete(e.latest, class)
}

// describeFlush finds the target of a flush, if the event tells it.
func (r *rankReader) describeFlush(a *tracing.Action, c *comm, e *wire.Event) (ok bool) {
	switch epoch := r.epochs[c.id]; {
	case flushesAll(a.Kind):
		return true
	case e.Type == wire.Sync:
		a.Dst = r.peerIn(c, e.Peer)
		return true
	case epoch != nil && isCompletion(e.Type):
		a.Dst, ok = epoch.targets[e.Request]
	}
	return ok
}

// endSilentFlush settles a flush whose events, if it has any, do not say what it flushes.
func (r *rankReader) endSilentFlush() {
	c, isIdle := &r.call, true
	for _, epoch := range r.epochs {
		isIdle = isIdle && len(epoch.latest) == 0
	}
	switch a, isKnown := r.epochs.onlyFlush(c.kind); {
	case isKnown:
		r.epochs.note(&a, 0)
		r.add(&a)
	case isIdle: // it has nothing to wait for, whatever its target
	case c.recorded:
		r.lose(unrecordedAccess, c.event, c.name())
	default:
		r.lose(silentFlush, c.event, c.name())
	}
}

// onlyFlush returns the flush of this kind that the rank's locks allow, if they allow just one.
func (all epochs) onlyFlush(kind tracing.Kind) (a tracing.Action, ok bool) {
	if len(all) != 1 {
		return a, false
	}
	a = tracing.NewAction(kind)
	for window, epoch := range all {
		a.Comm = window
		if flushesOne(kind) && len(epoch.locks) == 1 {
			for target := range epoch.locks {
				a.Dst = target
			}
		}
	}
	return a, flushesAll(kind) || a.Dst != tracing.NoRank
}
