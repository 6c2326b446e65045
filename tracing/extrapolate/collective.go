package extrapolate

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// collective writes a follower's part in a collective. All members scale the same recorded sizes by the same factor, so they agree.
func (w *lifter) collective(f *follower, s *resized) {
	old, c := &s.action, s.call.conversation
	if w.lost[c] {
		if old.Kind.IsNonBlocking() { // its wait needs a request, and this one ends at once
			a := tracing.NewAction(tracing.Isend)
			a.Dst, a.Tag = tracing.ProcNull, 0
			a.SendType, a.Handle = tracing.Byte, old.Handle
			w.emit(f, &a, s.site)
		}
		return
	}
	in := w.instanceOf(f, old.Comm)
	a := *old
	a.Comm = in.id
	a.Extra = nil
	isRoot := false
	if a.Kind.HasRoot() {
		a.Root = in.heirs[old.Root]
		isRoot = in.members[a.Root] == f.rank
		a.InPlace = a.InPlace && isRoot
	}

	// An operation needs whole elements. Otherwise members may count the same bytes in different types, and must round alike.
	if a.Kind.IsReduction() {
		a.SendCount = scale(a.SendCount, s.factor)
		a.RecvCount = scale(a.RecvCount, s.factor)
		a.Amount *= s.factor
	} else if s.factor != 1 || a.Kind.IsVector() {
		a.SendCount, a.SendType = inBytes(old.SendBytes(), old.SendType, s.factor)
		a.RecvCount, a.RecvType = inBytes(old.RecvBytes(), old.RecvType, s.factor)
	}

	var lists tracing.Extra
	switch pattern := a.Kind.Pattern(); {
	case !a.Kind.IsVector():
	case pattern == tracing.ReduceScatter:
		lists.RecvCounts = widen(in, old.RecvCountFrom, s.factor)
		a.Amount *= float64(len(in.members)) / float64(len(in.heirs))
	case pattern == tracing.Allgatherv, pattern == tracing.Gatherv && isRoot:
		lists.RecvCounts = widen(in, old.RecvBytesFrom, s.factor)
	case pattern == tracing.Scatterv && isRoot:
		lists.SendCounts = widen(in, old.SendBytesTo, s.factor)
	case c.isDense:
		lists.SendCounts, lists.RecvCounts = w.denseBlocks(f, s, in)
	case listsPeers(a.Kind):
		size := w.base.Size(old.Comm)
		lists.Sends = w.sparseBlocks(f, s, old.SendBlocks(size), old.SendType)
		lists.Recvs = w.sparseBlocks(f, s, old.RecvBlocks(size), old.RecvType)
	}
	if lists.SendCounts != nil || lists.RecvCounts != nil || lists.Sends != nil {
		a.Extra = &lists
	}
	if lists.SendCounts != nil || lists.Sends != nil {
		a.SendCount = 0
	}
	if lists.RecvCounts != nil || lists.Recvs != nil {
		a.RecvCount = 0
	}
	w.emit(f, &a, s.site)
}

// inBytes returns a scaled size as a count of bytes, unless the action has no such side.
func inBytes(bytes int64, datatype tracing.Datatype, factor float64) (int64, tracing.Datatype) {
	if datatype == 0 {
		return 0, 0
	}
	return scale(bytes, factor), tracing.Byte
}

// widen returns a list in which each member has the scaled size of the rank that it follows.
func widen(in instance, sizeOf func(tracing.Rank) int64, factor float64) []int64 {
	scaled := make([]int64, len(in.heirs))
	for rank := range scaled {
		scaled[rank] = scale(sizeOf(tracing.Rank(rank)), factor)
	}
	sizes := make([]int64, len(in.members))
	for place, followed := range in.followed {
		sizes[place] = scaled[followed]
	}
	return sizes
}

// denseBlocks returns what a follower sends to each member of an alltoallv, and what it receives.
func (w *lifter) denseBlocks(f *follower, s *resized, in instance) (sends, receives []int64) {
	old := &s.action
	sends = widen(in, old.SendBytesTo, s.factor)
	receives = widen(in, old.RecvBytesFrom, s.factor)
	// What a rank keeps for itself says nothing of what it sends to others that follow the same rank.
	self := w.base.RankIn(old.Comm, w.rank)
	toTwin := scale(old.SendBytesTo((self+1)%tracing.Rank(len(in.heirs))), s.factor)
	for place, followed := range in.followed {
		if followed == self {
			sends[place], receives[place] = toTwin, toTwin
		}
	}
	own, kept := in.places[f.rank], scale(old.SendBytesTo(self), w.bytesFactor(s.call.conversation, 0))
	sends[own], receives[own] = kept, kept
	return sends, receives
}

// sparseBlocks moves the blocks of a collective among neighbours to those of a follower.
func (w *lifter) sparseBlocks(f *follower, s *resized, recorded iter.Seq2[tracing.Rank, int64], datatype tracing.Datatype) []tracing.Block {
	a, c := &s.action, s.call.conversation
	in := w.instanceOf(f, a.Comm)
	blocks := []tracing.Block{}
	for oldPeer, count := range recorded {
		if count == 0 && !a.Kind.IsNeighborhood() {
			continue
		}
		other := w.base.WorldRank(a.Comm, oldPeer)
		peer := w.peer(f, in, w.base.grid.offset(w.rank, other), c)
		if peer == tracing.ProcNull {
			continue
		}
		axes := w.base.axesBetween(c, w.rank, other)
		bytes := count * datatype.Size()
		if !w.layout.isTiled() { // the two ends may follow ranks that never met, and only the mean is known to both
			bytes = int64(math.Ceil(w.mean(bytesKey(c, axes), w.base)))
		}
		blocks = append(blocks, tracing.Block{Peer: peer, Count: scale(bytes, w.bytesFactor(c, axes))})
	}
	if !a.Kind.IsNeighborhood() {
		slices.SortFunc(blocks, func(a, b tracing.Block) int { return cmp.Compare(a.Peer, b.Peer) })
	}
	return blocks
}
