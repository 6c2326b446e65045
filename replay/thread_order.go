package replay

import (
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A lineOrder knows where MPI itself orders the calls of a rank's threads, so that a trace need not say so. A request
// is completed after it is posted. The collectives on a communicator come one after the other. The accesses to a
// window lie between the calls that open and close their epoch. It is shown every line of the rank.
type lineOrder struct {
	posted map[tracing.Handle]mark
	epochs map[epochKey]*epochOrder
}

func newLineOrder() lineOrder {
	return lineOrder{posted: map[tracing.Handle]mark{}, epochs: map[epochKey]*epochOrder{}}
}

func (o *lineOrder) clone() lineOrder {
	clone := lineOrder{posted: maps.Clone(o.posted), epochs: maps.Clone(o.epochs)}
	for key, epoch := range clone.epochs {
		clone.epochs[key] = &epochOrder{epoch.boundary, maps.Clone(epoch.since)}
	}
	return clone
}

// A post is the line that has made the request of a handle.
type post struct {
	mark
	handle tracing.Handle
}

// An epochKey is a communicator or a whole window, with NoRank; one target of a window; or its exposure.
type epochKey struct {
	comm   tracing.CommID
	target tracing.Rank
}

const exposure = tracing.AnySource

// An epochOrder holds the latest call that has begun or ended an epoch, and the latest of each thread since.
type epochOrder struct {
	boundary mark
	since    map[tracing.Thread]int32
}

// epochOf returns what orders an action, if anything does, and whether the action begins or ends an epoch of that.
func epochOf(a *tracing.Action) (key epochKey, isBoundary, ok bool) {
	switch a.Kind {
	case tracing.WinPost, tracing.WinWait:
		return epochKey{a.Comm, exposure}, true, true
	case tracing.WinLock, tracing.WinUnlock, tracing.WinLockAll, tracing.WinUnlockAll, tracing.WinStart, tracing.WinComplete:
		return epochKey{a.Comm, a.Dst}, true, true
	}
	if a.Kind.IsCollective() {
		return epochKey{a.Comm, tracing.NoRank}, true, true
	}
	return epochKey{a.Comm, a.Dst}, false, a.Kind.IsOnWindow()
}

func (k epochKey) whole() epochKey { return epochKey{k.comm, tracing.NoRank} }

// pass notes a line.
func (o *lineOrder) pass(a *tracing.Action, at mark) {
	if a.Kind.IsNonBlocking() {
		o.posted[a.Handle] = at
	}
	key, isBoundary, ok := epochOf(a)
	if !ok {
		return
	}
	own := o.epoch(key)
	own.since[at.thread] = at.lines
	o.epoch(key.whole()).since[at.thread] = at.lines
	if isBoundary {
		own.boundary = at
		clear(own.since)
	}
}

func (o *lineOrder) epoch(key epochKey) *epochOrder {
	if o.epochs[key] == nil {
		o.epochs[key] = &epochOrder{since: map[tracing.Thread]int32{}}
	}
	return o.epochs[key]
}

// appendPosts appends those of the requests that an action completes or frees.
func (o *lineOrder) appendPosts(posts []post, a *tracing.Action) []post {
	if a.Target != tracing.ByHandle {
		return posts
	}
	for handle := range a.Requests {
		posts = append(posts, post{o.posted[handle], handle})
	}
	return posts
}

// appendEarlier appends the calls on its communicator or window that come before an action.
func (o *lineOrder) appendEarlier(needs []mark, a *tracing.Action) []mark {
	key, isBoundary, ok := epochOf(a)
	if !ok {
		return needs
	}
	if whole := o.epochs[key.whole()]; whole != nil && (key.target != exposure || a.Kind == tracing.WinPost) {
		needs = append(needs, whole.boundary)
	}
	own := o.epochs[key]
	if own == nil {
		return needs
	}
	needs = append(needs, own.boundary)
	if isBoundary {
		for _, thread := range slices.Sorted(maps.Keys(own.since)) {
			needs = append(needs, mark{thread, own.since[thread]})
		}
	}
	return needs
}
