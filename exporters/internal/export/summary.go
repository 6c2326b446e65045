package export

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Summary is what tables and viewers show of an action. Ranks are those of
// [tracing.World]. A field is negative where it does not apply, is a wildcard or is unknown.
type Summary struct {
	// Bytes is the size that the action's line gives for what it sends, or for
	// what it receives if it only receives. A list of counts is summed.
	Bytes int64
	// RecvBytes, RecvPeer and RecvTag are the receiving half of an action that has both.
	RecvBytes            int64
	Peer, RecvPeer, Root tracing.Rank
	Tag, RecvTag         tracing.Tag
	Comm                 tracing.CommID
}

// Summarize sets s to the summary of the action that a process enters.
func (r *Roster) Summarize(s *Summary, e *tracing.CommInEvent) {
	*s = Summary{-1, -1, tracing.NoRank, tracing.NoRank, tracing.NoRank, tracing.NoTag, tracing.NoTag, -1}
	a, trace := &e.Action, r.Jobs[e.Job].Trace
	switch {
	case a.Kind.IsPointToPoint():
		s.Comm = a.Comm
		s.pointToPoint(a, trace)
	case a.Kind == tracing.Probe:
		s.Comm = a.Comm
		s.Peer = trace.WorldRank(a.Comm, a.Src)
		s.Tag = a.Tag
	case a.Kind.IsOnWindow():
		s.Comm = a.Comm
		s.onWindow(a, trace)
	case a.Kind.ReadsFile() || a.Kind.WritesFile():
		s.Comm = a.Comm
		s.Bytes = a.FileBytes()
	case a.Kind.IsCollective():
		s.Comm = a.Comm
		s.collective(a, trace)
	case (a.Kind == tracing.Wait || a.Kind == tracing.Test) && a.Target == tracing.Named:
		s.Peer = trace.WorldRank(a.Comm, a.Src)
		s.Tag = a.Tag
		if s.Peer == e.Rank {
			s.Peer = trace.WorldRank(a.Comm, a.Dst)
		}
	}
}

func (s *Summary) pointToPoint(a *tracing.Action, trace *tracing.Trace) {
	send, sends := a.SendHalf()
	receive, receives := a.RecvHalf()
	first := send
	if !sends {
		first = receive
	}
	s.Peer = trace.WorldRank(a.Comm, first.Peer)
	s.Tag = first.Tag
	s.Bytes = first.Bytes
	if sends && receives {
		s.RecvPeer = trace.WorldRank(a.Comm, receive.Peer)
		s.RecvTag = receive.Tag
		s.RecvBytes = receive.Bytes
	}
}

func (s *Summary) onWindow(a *tracing.Action, trace *tracing.Trace) {
	s.Peer = trace.WorldRank(a.Comm, a.Dst)
	switch {
	case a.Kind == tracing.Get || a.Kind == tracing.Rget:
		s.Bytes = a.RecvBytes()
	case a.Kind.Fetches():
		s.Bytes = a.SendBytes()
		s.RecvBytes = a.RecvBytes()
	case a.Kind.IsOneSided():
		s.Bytes = a.SendBytes()
	}
}

func (s *Summary) collective(a *tracing.Action, trace *tracing.Trace) {
	if a.Kind.HasRoot() {
		s.Root = trace.WorldRank(a.Comm, a.Root)
	}
	switch peers := trace.Size(a.Comm); a.Kind.Pattern() {
	case tracing.Barrier:
	case tracing.Gather, tracing.Scatter, tracing.Allgather, tracing.Alltoall:
		s.Bytes = a.SendBytes()
		s.RecvBytes = a.RecvBytes()
	case tracing.Gatherv, tracing.Allgatherv:
		s.Bytes = a.SendBytes()
		s.RecvBytes = Total(a.RecvBlocks(peers), a.RecvType)
	case tracing.Scatterv:
		s.Bytes = Total(a.SendBlocks(peers), a.SendType)
		s.RecvBytes = a.RecvBytes()
	case tracing.Alltoallv, tracing.NeighborAlltoallv:
		s.Bytes = Total(a.SendBlocks(peers), a.SendType)
		s.RecvBytes = Total(a.RecvBlocks(peers), a.RecvType)
	case tracing.ReduceScatter:
		s.Bytes = Total(a.RecvBlocks(peers), a.RecvType)
	default:
		s.Bytes = a.SendBytes()
	}
}

// Total returns the bytes of all the blocks of a vector collective.
func Total(blocks iter.Seq2[tracing.Rank, int64], datatype tracing.Datatype) (total int64) {
	for _, count := range blocks {
		total += count * datatype.Size()
	}
	return total
}

// HasFlops reports whether the Amount of an action of this kind is a number of flops.
func HasFlops(kind tracing.Kind) bool { return kind == tracing.Compute || kind.IsReduction() }
