package tracegen

import (
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A window makes the calls of all ranks on one window, from its making to its freeing.
type window struct {
	*generator
	// hasHandles says that its requests are numbered, as a recording's are.
	hasHandles bool
}

// windows adds a window on the world.
func (g *generator) windows() { window{generator: g}.live() }

// windows adds a window with the members of the communicator in use.
func (g *recorder) windows() {
	w := window{&generator{Rand: g.Rand, programs: make([][]tracing.Action, len(g.members))}, true}
	w.live()
	names := syntax.Names{Comm: strings.TrimPrefix(g.comm, " comm="), Ranks: len(g.members)}
	for self, actions := range w.programs {
		for _, a := range actions {
			own := names
			if a.Kind.IsCompletion() {
				own.Comm = ""
			}
			g.call(g.members[self], strings.TrimPrefix(string(syntax.AppendNamed(nil, 0, &a, tracing.Call{}, own)), "0 "))
		}
	}
}

func (w window) live() {
	w.everyone(tracing.NewAction(pick(w.Rand, tracing.WinCreate, tracing.WinCreateDynamic, tracing.WinAllocate, tracing.WinAllocateShared)))
	for range 1 + w.IntN(3) {
		pick(w.Rand, w.fences, w.handshakes, w.turns, w.sharedLocks)()
		// No epoch of one sort meets one of another.
		w.everyone(tracing.NewAction(tracing.WinFence))
	}
	w.everyone(tracing.NewAction(tracing.WinFree))
}

func aimedAt(kind tracing.Kind, target tracing.Rank) tracing.Action {
	a := tracing.NewAction(kind)
	a.Dst = target
	return a
}

// perhapsWork lets ranks come at different times, and hold their locks for a while.
func (w window) perhapsWork(r tracing.Rank) {
	if !w.options.Lockstep && w.IntN(3) == 0 {
		w.add(r, w.compute())
	}
}

// transfers adds a few to one target. Only a passive epoch may have those with requests.
func (w window) transfers(r, target tracing.Rank, passive bool) {
	kinds := []tracing.Kind{tracing.Put, tracing.Get, tracing.Accumulate, tracing.GetAccumulate, tracing.FetchAndOp, tracing.CompareAndSwap}
	if passive {
		kinds = append(kinds, tracing.Rput, tracing.Rget, tracing.Raccumulate, tracing.RgetAccumulate)
	}
	for range w.IntN(3) {
		a := w.transfer(pick(w.Rand, kinds...), target)
		wait := tracing.NewAction(tracing.Waitall)
		if a.Kind.IsNonBlocking() && w.hasHandles {
			a.Handle = 1
			wait = tracing.NewAction(pick(w.Rand, tracing.Wait, tracing.Test))
			wait.Target = tracing.ByHandle
			wait.Handle = a.Handle
		}
		w.add(r, a)
		w.perhapsWork(r)
		if a.Kind.IsNonBlocking() {
			w.add(r, wait)
		}
	}
}

func (w window) transfer(kind tracing.Kind, target tracing.Rank) tracing.Action {
	a := aimedAt(kind, target)
	if w.IntN(20) == 0 {
		a.Dst = tracing.ProcNull
	}
	count, datatype := w.payload(3e5)
	if kind == tracing.FetchAndOp || kind == tracing.CompareAndSwap {
		count = 1
	}
	if kind.Fetches() {
		a.RecvCount = count
		a.RecvType = datatype
	}
	switch kind {
	case tracing.Get, tracing.Rget:
		return a
	case tracing.CompareAndSwap:
		count = 2
	case tracing.GetAccumulate, tracing.RgetAccumulate, tracing.FetchAndOp:
		count = pick(w.Rand, count, count, 0) // as with MPI_NO_OP
	}
	a.SendCount = count
	a.SendType = datatype
	return a
}

func (w window) fences() {
	w.everyone(tracing.NewAction(tracing.WinFence))
	for r := range w.ranks() {
		w.transfers(r, w.rank(), false)
		w.transfers(r, w.rank(), false)
	}
}

// handshakes has each rank post before it starts, and complete before it waits.
func (w window) handshakes() {
	targets, origins := make([][]tracing.Rank, w.ranks()), make([][]tracing.Rank, w.ranks())
	for origin := range w.ranks() {
		for target := range w.ranks() {
			if w.IntN(len(w.programs)) < 2 && origin != target {
				targets[origin] = append(targets[origin], target)
				origins[target] = append(origins[target], origin)
			}
		}
	}
	noCheck := w.IntN(4) == 0
	for r := range w.ranks() {
		w.perhapsWork(r)
		w.add(r, withGroup(tracing.WinPost, origins[r], noCheck))
		if noCheck { // which promises that the posts have come first
			w.add(r, tracing.NewAction(tracing.Barrier))
		}
		w.add(r, withGroup(tracing.WinStart, targets[r], noCheck))
		for _, target := range targets[r] {
			w.transfers(r, target, false)
		}
		w.add(r, tracing.NewAction(tracing.WinComplete), tracing.NewAction(tracing.WinWait))
	}
}

func withGroup(kind tracing.Kind, group []tracing.Rank, noCheck bool) tracing.Action {
	a := tracing.NewAction(kind)
	a.NoCheck = noCheck
	if group != nil {
		a.Extra = &tracing.Extra{Group: group}
	}
	return a
}

// turns has the ranks contend for few locks. None waits for one while it holds another, but in a lock of all.
func (w window) turns() {
	for r := range w.ranks() {
		for range w.IntN(3) {
			w.perhapsWork(r)
			if w.IntN(4) == 0 {
				w.lockAll(r, false)
				continue
			}
			lock := aimedAt(tracing.WinLock, tracing.Rank(w.IntN(2)))
			lock.Exclusive = w.IntN(3) > 0
			w.add(r, lock)
			w.passive(r, lock.Dst)
			w.add(r, aimedAt(tracing.WinUnlock, lock.Dst))
		}
	}
}

// sharedLocks has no exclusive one, so a rank may hold several.
func (w window) sharedLocks() {
	for r := range w.ranks() {
		if w.IntN(2) == 0 {
			w.lockAll(r, w.IntN(2) == 0)
			continue
		}
		targets := w.Perm(len(w.programs))[:2]
		for _, target := range targets {
			lock := aimedAt(tracing.WinLock, tracing.Rank(target))
			lock.NoCheck = w.IntN(3) == 0
			w.add(r, lock)
		}
		for _, target := range targets {
			w.passive(r, tracing.Rank(target))
			w.add(r, aimedAt(tracing.WinUnlock, tracing.Rank(target)))
		}
	}
}

func (w window) lockAll(r tracing.Rank, noCheck bool) {
	lock := tracing.NewAction(tracing.WinLockAll)
	lock.NoCheck = noCheck
	w.add(r, lock)
	w.passive(r, w.rank())
	w.passive(r, w.rank())
	w.add(r, tracing.NewAction(tracing.WinUnlockAll))
}

// passive adds transfers to a target that is locked, and flushes.
func (w window) passive(r, target tracing.Rank) {
	w.transfers(r, target, true)
	if w.IntN(2) == 0 {
		w.add(r, pick(w.Rand, aimedAt(tracing.WinFlush, target), aimedAt(tracing.WinFlushLocal, target),
			tracing.NewAction(tracing.WinFlushAll), tracing.NewAction(tracing.WinFlushLocalAll)))
		w.transfers(r, target, true)
	}
}
