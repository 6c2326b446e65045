package check

import (
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
)

// An epoch is the stretch of a rank's calls in which it may access some targets in a window, or
// in which some origins may access it. This file follows the epochs of each rank by itself:
//
//	win_fence                       all targets, until the next fence
//	win_start … win_complete        the targets of a group
//	win_lock … win_unlock           one target; a rank may lock several
//	win_lock_all … win_unlock_all   all targets
//	win_post … win_wait             the origins of a group may access this rank
//
// A fence does not say whether it opens an epoch. It has done so if a transfer
// follows that lies in no other, and a later fence must then complete that transfer.

// epochs holds what one rank has open in one window. Each index is that of the opening call, or none.
type epochs struct {
	made, start, post, lockAll int
	locks                      map[tracing.Rank]int
	// targets is the group of the start.
	targets map[tracing.Rank]bool
	// hasFenced says that there has been a fence, and unfenced is the first transfer that awaits the next.
	hasFenced bool
	unfenced  int
}

func newEpochs(made int) *epochs {
	return &epochs{made: made, start: none, post: none, lockAll: none, unfenced: none,
		locks: map[tracing.Rank]int{}, targets: map[tracing.Rank]bool{}}
}

func (e *epochs) hasLock() bool { return e.lockAll != none || len(e.locks) > 0 }

func (e *epochs) isLocked(target tracing.Rank) bool {
	_, held := e.locks[target]
	return held || e.lockAll != none
}

// firstAccess returns the index of the first call that has opened an epoch of access other than a fence's, or none.
func (e *epochs) firstAccess() int {
	first := max(e.start, e.lockAll)
	for _, index := range e.locks {
		if first == none || index < first {
			first = index
		}
	}
	return first
}

// An epochChecker follows one rank.
type epochChecker struct {
	*checker
	// here is the call in hand.
	here place
	// windows holds those that the rank has made and not freed.
	windows map[tracing.CommID]*epochs
}

// checkWindows reports the calls that lie outside their epochs, and the epochs that do not pair up.
func (c *checker) checkWindows() {
	if c.survey.all&usesWindow == 0 || c.hasGaps {
		return
	}
	cores.InParts(c.trace, func(from, to tracing.Rank) (nothing struct{}) {
		for r := from; r < to; r++ {
			if c.survey.traits[r]&usesWindow != 0 && !c.trace.HasLostLines(r) {
				c.checkEpochs(r)
				c.checkSpins(r)
			}
		}
		return nothing
	})
	if !c.anyIncomplete() {
		c.checkHandshakes()
	}
}

func (c *checker) checkEpochs(r tracing.Rank) {
	// So that a typed trace can be short, the world is a window from the start.
	k := &epochChecker{checker: c, windows: map[tracing.CommID]*epochs{tracing.World: newEpochs(none)}}
	for cursor, a := range c.trace.Calls(r) {
		if a.Kind.IsOnWindow() {
			k.here = place{r, cursor.Index()}
			k.follow(a)
		}
	}
	if !c.isCut(r) {
		for _, e := range k.windows {
			k.reportOpen(e, "ends")
		}
	}
}

func (k *epochChecker) follow(a *tracing.Action) {
	e := k.windows[a.Comm]
	switch {
	case a.Kind.MakesWindow():
		if e != nil && e.made != none {
			k.misuse(windowMadeTwice, a, e.made, "makes a window that it has made before", "free the first, or give the second a communicator of another name")
		}
		k.windows[a.Comm] = newEpochs(k.here.index)
	case e == nil:
		k.reportNoWindow(a)
	case a.Kind == tracing.WinFree:
		k.reportOpen(e, "frees the window")
		delete(k.windows, a.Comm)
	case a.Kind.HasTarget() && !k.trace.HasRank(a.Comm, a.Dst): // MPI_PROC_NULL, or a fault of its own
	case a.Kind.IsOneSided():
		k.transfer(e, a)
	case a.Kind == tracing.WinFence:
		e.hasFenced = true
		e.unfenced = none
	default:
		k.synchronise(e, a)
	}
}

func (k *epochChecker) transfer(e *epochs, a *tracing.Action) {
	switch {
	case e.isLocked(a.Dst), e.targets[a.Dst]:
	case e.start != none:
		k.misuse(outsideEpoch, a, e.start, fmt.Sprintf("accesses rank %d, which is not in the group of its win_start", a.Dst),
			"correct the target, or add it to the group")
	case e.hasLock():
		k.misuse(outsideEpoch, a, none, fmt.Sprintf("accesses rank %d, and has locked only others", a.Dst),
			"correct the target, or lock it too")
	case !e.hasFenced:
		k.misuse(outsideEpoch, a, none, fmt.Sprintf("accesses rank %d outside any epoch", a.Dst), epochRemedy)
	case e.unfenced == none:
		e.unfenced = k.here.index
	}
}

const epochRemedy = "put it between two win_fence, between win_start and win_complete, or between a lock and its unlock"

// synchronise follows a call that opens or closes an epoch, or flushes it.
func (k *epochChecker) synchronise(e *epochs, a *tracing.Action) {
	switch a.Kind {
	case tracing.WinLock:
		earlier, held := e.locks[a.Dst]
		if !held {
			earlier = max(e.start, e.lockAll)
		}
		k.wantNone(a, earlier)
		e.locks[a.Dst] = k.here.index
	case tracing.WinLockAll:
		k.wantNone(a, e.firstAccess())
		e.lockAll = k.here.index
	case tracing.WinStart:
		k.wantNone(a, e.firstAccess())
		e.start = k.here.index
		for _, target := range a.Group() {
			e.targets[target] = true
		}
	case tracing.WinPost:
		k.wantNone(a, e.post)
		e.post = k.here.index

	case tracing.WinUnlock:
		_, held := e.locks[a.Dst]
		k.wantOpen(a, held, tracing.WinLock)
		delete(e.locks, a.Dst)
	case tracing.WinUnlockAll:
		k.wantOpen(a, e.lockAll != none, tracing.WinLockAll)
		e.lockAll = none
	case tracing.WinComplete:
		k.wantOpen(a, e.start != none, tracing.WinStart)
		e.start = none
		clear(e.targets)
	case tracing.WinWait:
		k.wantOpen(a, e.post != none, tracing.WinPost)
		e.post = none

	case tracing.WinFlush, tracing.WinFlushLocal:
		k.wantOpen(a, e.isLocked(a.Dst), tracing.WinLock)
	case tracing.WinFlushAll, tracing.WinFlushLocalAll:
		k.wantOpen(a, e.hasLock(), tracing.WinLock)
	}
}

// wantNone reports a call that opens an epoch, unless the index of one that is in its way is none.
func (k *epochChecker) wantNone(a *tracing.Action, earlier int) {
	if earlier != none {
		k.misuse(epochsOverlap, a, earlier, fmt.Sprintf("calls %v while an earlier epoch is still open", a.Kind),
			"close that epoch first; only locks on different targets may be held together")
	}
}

// wantOpen reports a call that needs an epoch which a call of some kind opens.
func (k *epochChecker) wantOpen(a *tracing.Action, isOpen bool, opener tracing.Kind) {
	if isOpen {
		return
	}
	lacks := opener.String()
	if a.Kind.HasTarget() {
		lacks += " of " + rankText(a.Dst)
	}
	k.misuse(noSuchEpoch, a, none, fmt.Sprintf("calls %v without a %s", a.Kind, lacks), fmt.Sprintf("add the %s before it, or remove this line", lacks))
}

// misuse reports what the rank does in the call in hand. earlier is the index of a line that has to do with it, or none.
func (k *epochChecker) misuse(f fault, a *tracing.Action, earlier int, deed, remedy string) {
	at, window := k.here, a.Comm
	k.report.add(f, variant{int32(a.Kind)}, at, 1, func() (string, string) {
		cause := fmt.Sprintf("on %s, rank %d %s", k.windowText(window), at.rank, deed)
		if earlier != none {
			cause += fmt.Sprintf(" (line %d)", k.position(place{at.rank, earlier}).Line)
		}
		return cause, remedy
	})
}

func (k *epochChecker) reportNoWindow(a *tracing.Action) {
	at, window := k.here, a.Comm
	k.report.add(noSuchWindow, variant{int32(window)}, at, 1, func() (string, string) {
		freed := none
		for cursor, a := range k.trace.Calls(at.rank) {
			if a.Kind == tracing.WinFree && a.Comm == window && cursor.Index() < at.index {
				freed = cursor.Line()
			}
		}
		if freed != none {
			return fmt.Sprintf("rank %d has freed %s (line %d)", at.rank, k.windowText(window), freed), "move the win_free after this line"
		}
		return fmt.Sprintf("rank %d has not made %s", at.rank, k.windowText(window)),
			"give each member a win_create or a win_allocate with the same comm= first"
	})
}

// reportOpen reports what the rank has left open in a window, when it does the given thing.
func (k *epochChecker) reportOpen(e *epochs, deed string) {
	r := k.here.rank
	if at := (place{r, e.unfenced}); at.index != none {
		k.report.add(outsideEpoch, variant{}, at, 1, func() (string, string) {
			a := k.at(at)
			return fmt.Sprintf("on %s, rank %d accesses rank %d outside any epoch: it %s with no win_fence after this line",
				k.windowText(a.Comm), r, a.Dst, deed), epochRemedy
		})
	}
	for _, at := range [...]place{{r, e.firstAccess()}, {r, e.post}} {
		if at.index == none {
			continue
		}
		k.report.add(openEpoch, variant{}, at, 1, func() (string, string) {
			a := k.at(at)
			return fmt.Sprintf("on %s, rank %d %s while the epoch of this %v is open", k.windowText(a.Comm), r, deed, a.Kind),
				fmt.Sprintf("add the %v; the replay deadlocks if another rank waits for it", closerOf[a.Kind])
		})
	}
}

// closerOf gives the call that closes the epoch of each call that opens one.
var closerOf = map[tracing.Kind]tracing.Kind{
	tracing.WinLock:    tracing.WinUnlock,
	tracing.WinLockAll: tracing.WinUnlockAll,
	tracing.WinStart:   tracing.WinComplete,
	tracing.WinPost:    tracing.WinWait,
}

func (c *checker) windowText(window tracing.CommID) string {
	if window == tracing.World {
		return `window "world"`
	}
	return "window" + strings.TrimPrefix(c.commText(window), "communicator")
}
