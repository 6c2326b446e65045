package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// A call on a window is a few messages between its origin and its targets. The origin's part is a list of steps
// (origin.go). The target's part is no action: what arrives takes effect there, and is answered (target.go).
//
// With a latency of 1 s and 100 bytes a second, and a lock that is free:
//
//	0 s  win_lock    The origin sends a request, and waits.
//	1 s              The target grants the lock.
//	2 s  put         The grant has come. 300 bytes leave, and the call returns.
//	2 s  win_unlock  A request follows them, and the origin waits.
//	6 s              The data has arrived, and so the request takes effect. The lock is free, and an acknowledgement leaves.
//	7 s              It has come.
//
// An answer is made with its request, as a message that has a receiver and no sender yet. So the
// origin waits for it as for any receive, and a deadlock finds it among the unmatched ones.

// windows is what the engine keeps for the calls on windows, in a replay that has any.
type windows struct {
	byKey map[windowKey]*window
	// errands is indexed by message, plans by the id of a process, and inboxes by pid.
	errands []errand
	plans   []plan
	// An inbox holds the accesses whose next message waits for its target to come back to MPI.
	inboxes [][]*targetAccess
	// arrived holds the messages that have arrived in this instant, until the protocol is through with it.
	arrived []protocol.MessageID
}

type windowKey struct {
	job  tracing.JobID
	comm tracing.CommID
}

type window struct {
	// shares is indexed by the rank in the window, and freed counts those that have entered WinFree.
	shares []share
	freed  int
}

// A share is one rank's part in a window, as an origin and as a target.
type share struct {
	// accesses has one for each target that it has named so far.
	accesses map[tracing.Rank]*targetAccess
	// unflushed holds those that may have transfers since the last flush of all, and lockedByAll those that a WinLockAll has locked.
	unflushed, lockedByAll []*targetAccess
	// locksAll says that it is in a WinLockAll, and needsLocks that this takes the lock of each target with the first transfer there.
	locksAll, needsLocks bool
	// started and posted are the groups of its latest WinStart and WinPost.
	started, posted []tracing.Rank
	// unposted holds the accesses of a lazy WinStart until a call has waited for their posts, and kept the small puts made meanwhile.
	unposted []*targetAccess
	kept     []step

	lock lock
}

// A targetAccess is what one origin has going with one target in one window.
type targetAccess struct {
	window         *window
	origin, target tracing.PID
	// lock is that of the target's share, and tenure what the origin has of it.
	lock   *lock
	tenure tenure
	// direct says that its messages take effect without the target's core, and inMemory that the two share a host as well.
	direct, inMemory bool
	// isLazy and flushesIdle are the settings of its transport.
	isLazy, flushesIdle bool

	// isLocked says that the origin has asked for the lock, and has not asked to give it back.
	isLocked bool
	// permit is the grant of that lock, or the notice of the target's post, until the origin has waited for it.
	permit side
	// underWay counts the transfers that are not complete at the origin, and waiters are the processes that wait for them all.
	underWay int32
	waiters  []*process
	// hasPuts says that only an acknowledgement can show that all has taken effect, and hasFetches that some may be under way.
	hasPuts, hasFetches bool
	isListed            bool // in unflushed

	// first and last are the queue of the messages that have yet to take effect at the target. They do so in order.
	first, last protocol.MessageID
	// isStalled says that the first waits in an inbox or for the end of the work that it gives, or that all wait for the lock.
	isStalled bool
}

// An errand is what a message on a window has besides what all have.
type errand struct {
	// kind is that of the call that it serves.
	kind tracing.Kind
	// access is nil in the notice of a post.
	access *targetAccess
	// answer is the message that its target sends back, if any. next links it into the queue of its access.
	answer, next protocol.MessageID
	// tenure is what a request for a lock asks for, and releases says that it gives a lock back.
	tenure   tenure
	releases bool
	// completes says that its end at the origin is that of a transfer which the access counts as under way.
	completes bool
	// hasArrived is for a message in a queue. isServed says that the work on it at its target has begun.
	hasArrived, isServed bool
	// noticed is when its target came back to MPI, if it had to wait for that.
	noticed float64
}

// useWindows switches on what the calls on windows need.
func (e *engine) useWindows() {
	if e.windows != nil {
		return
	}
	n := len(e.processes)
	e.windows = &windows{byKey: map[windowKey]*window{}, plans: make([]plan, n), inboxes: make([][]*targetAccess, n)}
	// It then matters to others at any moment whether a process is inside MPI, whatever it has under way itself.
	if settings := &e.params.Real; settings.Network.NeedsTarget() || settings.Host.NeedsTarget() {
		e.runsAhead = false
	}
}

// shareOf returns the window of the action under way, and the share of its process.
func (e *engine) shareOf(p *process) (*window, *share) {
	key := windowKey{p.job.id, p.op.comm}
	w := e.windows.byKey[key]
	if w == nil {
		w = &window{shares: make([]share, p.job.trace.Size(key.comm))}
		e.windows.byKey[key] = w
	}
	return w, &w.shares[p.job.trace.RankIn(key.comm, p.rank)]
}

// forgetWindow drops the state of the window that a process frees, once all its ranks have come to that.
func (e *engine) forgetWindow(p *process, w *window) {
	w.freed++
	if w.freed == len(w.shares) {
		delete(e.windows.byKey, windowKey{p.job.id, p.op.comm})
	}
}

// accessTo returns the access of a process's share to a rank of its window.
func (e *engine) accessTo(p *process, w *window, own *share, target tracing.Rank) *targetAccess {
	if a := own.accesses[target]; a != nil {
		return a
	}
	a := &targetAccess{window: w, origin: p.pid, target: p.job.pidOf(p.op.comm, target), lock: &w.shares[target].lock}
	a.direct = e.isDirect(a.origin, a.target)
	a.inMemory = a.direct && e.hosts[a.origin] == e.hosts[a.target]
	if transport := e.transportBetween(a.origin, a.target); e.params.Real.On() && a.origin != a.target {
		a.isLazy, a.flushesIdle = transport.LazyEpochs, transport.FlushesIdle
	}
	if own.accesses == nil {
		own.accesses = map[tracing.Rank]*targetAccess{}
	}
	own.accesses[target] = a
	return a
}

// isDirect reports whether one process reaches the window of another without the help of its core.
func (e *engine) isDirect(origin, target tracing.PID) bool {
	return !e.needsProgress || origin == target || !e.transportBetween(origin, target).NeedsTarget()
}

// errandOf returns the errand of a message. It holds until the next new message.
func (e *engine) errandOf(id protocol.MessageID) *errand {
	w := e.windows
	for int(id) >= len(w.errands) {
		w.errands = append(w.errands, errand{})
	}
	return &w.errands[id]
}
