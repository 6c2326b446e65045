// Package request says which request a wait names, for all who read a trace
// without replaying it. It changes no trace: packages check and simgrid do.
//
// A non-blocking action posts a request under a [Name]: its handle if the trace
// records handles, and else its envelope. A [Resolver] follows one rank, and
// gives each completion the oldest pending request of the name that it asks
// for, as the engine does. [Resolver.Infer] works out what a trace without
// handles leaves open. Each action takes constant time, amortised.
package request

import "github.com/retrace-mpi/retrace/tracing"

// A Name is the envelope of a message, by which a wait asks for its request.
// Requests without an envelope have names with no destination.
type Name struct {
	Src, Dst tracing.Rank
	Tag      tracing.Tag
	Comm     tracing.CommID
}

// Collectives is the name that all non-blocking collectives without a handle share.
var Collectives = Name{Src: tracing.NoRank, Dst: tracing.NoRank, Tag: tracing.NoTag}

// OfHandle returns the name of the request that has a handle.
func OfHandle(h tracing.Handle) Name {
	return Name{Src: tracing.Rank(h), Dst: tracing.NoRank, Tag: tracing.NoTag}
}

// Posted returns the name of the request that a non-blocking action of a rank makes.
func Posted(t *tracing.Trace, rank tracing.Rank, a *tracing.Action) Name {
	if a.Handle != 0 {
		return OfHandle(a.Handle)
	}
	return Envelope(t, rank, a)
}

// Envelope is like Posted, but takes no notice of a handle.
func Envelope(t *tracing.Trace, rank tracing.Rank, a *tracing.Action) Name {
	switch {
	case !a.Kind.IsPointToPoint():
		return Collectives
	case a.Dst == tracing.NoRank:
		return Name{a.Src, t.RankIn(a.Comm, rank), a.Tag, a.Comm}
	}
	return Name{t.RankIn(a.Comm, rank), a.Dst, a.Tag, a.Comm}
}

// Wanted returns the name that a Wait or Test asks for, unless its Target is Latest.
func Wanted(a *tracing.Action) Name {
	switch a.Target {
	case tracing.ByHandle:
		return OfHandle(a.Handle)
	case tracing.OldestCollective:
		return Collectives
	}
	return Name{a.Src, a.Dst, a.Tag, a.Comm}
}

// IsNull reports whether a peer of n is MPI_PROC_NULL.
func (n Name) IsNull() bool { return n.Src == tracing.ProcNull || n.Dst == tracing.ProcNull }
