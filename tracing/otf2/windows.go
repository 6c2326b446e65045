package otf2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// resolveWindows makes a communicator of each window of MPI. Other paradigms, such as CUDA and SHMEM, have windows too.
func (a *archive) resolveWindows(defs *wire.Definitions) {
	for _, def := range defs.Windows {
		switch on := a.comms.get(def.Comm); {
		case !on.hasOneGroup():
		case a.recorder == retrace: // which has a communicator for each window
			a.windows.set(def.ID, on)
		default:
			a.windows.set(def.ID, a.define(&comm{name: cmp.Or(def.Name, fmt.Sprintf("Window %d", def.ID)), group: on.group}))
		}
	}
}

// accessWindow handles an event of one-sided communication. The name of the
// call gives the kind of the action, and the first event that fits it the rest.
func (r *rankReader) accessWindow(e *wire.Event) {
	if e.Type == wire.WinCollectiveBegin {
		return // it names no window
	}
	c, kind := r.windows.get(e.Ref), r.call.kind
	if c != nil {
		r.endTransfer(e)
	}
	switch {
	case c != nil && kind.IsOnWindow() && !r.call.described && r.addWindowCall(c, e):
		r.call.described = true
		r.noteCommunication()
	case isTransfer(e.Type), (c == nil || !kind.IsOnWindow()) && synchronises(e.Type):
		r.lose(oneSided, r.number, "a remote memory access")
	case c != nil && kind.IsOnWindow():
		r.call.recorded = true
	}
}

func isTransfer(id wire.RecordID) bool { return id == wire.Put || id == wire.Get || id == wire.Atomic }

func isLock(id wire.RecordID) bool { return id == wire.RequestLock || id == wire.AcquireLock }

// synchronises reports whether an event on a window may wait for another rank.
func synchronises(id wire.RecordID) bool {
	return id == wire.WinCollectiveEnd || id == wire.GroupSync || id == wire.WaitChange || isLock(id)
}

// addWindowCall appends the action of the current call, and reports whether the event has told what that is.
func (r *rankReader) addWindowCall(c *comm, e *wire.Event) bool {
	if _, isMember := c.find(r.rank, r.rank); !isMember {
		r.fail("rank %d uses the window %q, of which it is no member", r.rank, c.name)
		return true
	}
	a := tracing.NewAction(r.call.kind)
	a.Comm = c.id
	a.NoCheck = r.amount(wire.NoCheckAttribute) != 0
	if !r.describeWindowCall(&a, c, e) {
		return false
	}
	r.epochs.note(&a, e.Request)
	r.noteRereading(&a)
	if a.Kind.IsNonBlocking() {
		r.describe(r.postAccess(e), a)
	} else {
		r.add(&a)
	}
	return true
}

// describeWindowCall fills in an action from an event, if that is one which describes such an action.
func (r *rankReader) describeWindowCall(a *tracing.Action, c *comm, e *wire.Event) bool {
	switch kind := a.Kind; {
	case kind.IsOneSided():
		return r.describeTransfer(a, c, e)
	case kind.IsCollective():
		return e.Type == wire.WinCollectiveEnd || e.Type == wire.WinCreate && kind.MakesWindow() || e.Type == wire.WinDestroy && kind == tracing.WinFree
	case isFlush(kind):
		return r.describeFlush(a, c, e)
	case (kind == tracing.WinPost || kind == tracing.WinStart) && e.Type == wire.GroupSync:
		a.Extra = &tracing.Extra{Group: r.ranksOf(e.Group, c)}
	case kind == tracing.WinComplete && e.Type == wire.GroupSync:
	case kind == tracing.WinWait && e.Type == wire.GroupSync:
		return !isWindowTest(r.call.region) || e.Flags != 0 // a test that fails synchronises nothing
	case kind == tracing.WinLock && isLock(e.Type):
		a.Dst = r.peerIn(c, e.Peer)
		a.Exclusive = e.Mode == wire.ExclusiveLock
	case kind == tracing.WinUnlock && e.Type == wire.ReleaseLock:
		a.Dst = r.peerIn(c, e.Peer)
	default:
		return kind == tracing.WinLockAll && isLock(e.Type) || kind == tracing.WinUnlockAll && e.Type == wire.ReleaseLock
	}
	return true
}

func (r *rankReader) describeTransfer(a *tracing.Action, c *comm, e *wire.Event) bool {
	own, _ := wire.TransferOf(a.Kind)
	if e.Type != own && (e.Type != wire.Put || a.Kind.Fetches()) { // an accumulation may pass for a put
		return false
	}
	a.Dst = r.peerIn(c, e.Peer)
	if own != wire.Get {
		a.SendCount, a.SendType = r.count(e.Bytes), tracing.Byte
	}
	if a.Kind.Fetches() {
		a.RecvCount, a.RecvType = r.count(e.Received), tracing.Byte
	}
	return true
}

// ranksOf returns the members of a group as ranks of a window, in rising order.
func (r *rankReader) ranksOf(id wire.Ref, c *comm) (ranks []tracing.Rank) {
	g := r.groups.get(id)
	if g == nil || g.Type == wire.CommLocations {
		r.fail("group %d is not defined, or is not one of MPI ranks", id)
		return nil
	}
	members := g.Members
	if g.Type == wire.CommSelf {
		members = []uint64{uint64(r.rank)}
	}
	for _, world := range members {
		rank, isMember := c.find(tracing.Rank(world), r.rank)
		if !isMember || world >= uint64(r.ranks) {
			r.fail("group %d has rank %d, which is no member of the window %q", id, world, c.name)
			return nil
		}
		ranks = append(ranks, rank)
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// endTransfer completes the request of a transfer, if the event says that it is over.
func (r *rankReader) endTransfer(e *wire.Event) {
	if isCompletion(e.Type) {
		if q := r.takeAccess(e); q != nil {
			r.complete(q)
		}
	}
}

func isCompletion(id wire.RecordID) bool {
	return id == wire.CompleteBlocking || id == wire.CompleteNonBlocking || id == wire.CompleteRemote
}

// endWindowCall settles a call on a window that no event has described.
func (r *rankReader) endWindowCall() {
	c := &r.call
	switch {
	case c.described:
		c.region.noteEvents()
	case r.recorder == retrace: // its target was MPI_PROC_NULL
	case isWindowTest(c.region):
		r.poll()
	case isFlush(c.kind):
		r.endSilentFlush()
	case !c.recorded && (c.kind.IsOneSided() || c.kind == tracing.WinLock || c.kind == tracing.WinUnlock):
		r.lose(silentAccess, c.event, c.name())
	default:
		r.lose(unrecordedAccess, c.event, c.name())
	}
}
