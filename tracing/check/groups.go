package check

import (
	"fmt"
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// hasItsRoot reports whether the root of a collective is a rank or, on an inter-communicator, MPI_PROC_NULL.
func (c *checker) hasItsRoot(a *tracing.Action) bool {
	return c.trace.HasRank(a.Comm, a.Root) || a.Root == tracing.ProcNull && c.trace.Boundary(a.Comm) > 0
}

// checkGroups holds an action on an inter-communicator to the rule that data goes only to the other group.
func (c *checker) checkGroups(at place, a *tracing.Action, self tracing.Rank) {
	kind, comm := a.Kind, a.Comm
	if pattern := kind.Pattern(); pattern == tracing.Scan || pattern == tracing.Exscan || kind.IsNeighborhood() || kind.IsOnWindow() || kind.IsOnFile() {
		c.report.add(wrongGroup, variant{int32(kind)}, at, 1, func() (string, string) {
			return fmt.Sprintf("MPI has no %v between two groups, such as those of %s", kind, c.commText(comm)),
				"use a communicator of one group"
		})
		return
	}
	boundary, size := c.trace.Boundary(comm), c.trace.Size(comm)
	for peer := range peersOf(a, self, size) {
		if !c.trace.HasRank(comm, peer) || (peer < boundary) != (self < boundary) {
			continue
		}
		c.report.add(wrongGroup, variant{int32(kind)}, at, 1, func() (string, string) {
			return fmt.Sprintf("this %v names rank %d of %s, which is in the caller's own group", kind, peer, c.commText(comm)),
				fmt.Sprintf("ranks count through both groups, here 0 to %d and %d to %d; the others of a root's group give the root -666", boundary-1, boundary, size-1)
		})
		return
	}
}

// peersOf yields the ranks that an action on an inter-communicator names, and that must be in the other group.
func peersOf(a *tracing.Action, self tracing.Rank, size int) iter.Seq[tracing.Rank] {
	return func(yield func(tracing.Rank) bool) {
		if a.Kind.IsCompletion() || !yield(a.Src) || !yield(a.Dst) || a.Root != self && !yield(a.Root) {
			return
		}
		// The shares of a reduce-scatter are those of the caller's own group.
		if a.Extra == nil || a.Kind.Pattern() == tracing.ReduceScatter {
			return
		}
		lists := tracing.Action{Extra: a.Extra}
		for peer := range tracing.Rank(size) {
			if lists.SendCountTo(peer)+lists.RecvCountFrom(peer) > 0 && !yield(peer) {
				return
			}
		}
	}
}
