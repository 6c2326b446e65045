package check

import (
	"fmt"
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// hasItsRoot reports whether the root of a collective is a rank or, on an inter-communicator, MPI_PROC_NULL.
func (c *checker) hasItsRoot(a *tracing.Action) bool {
	return c.trace.HasRank(a.Comm, a.Root) || a.Root == tracing.ProcNull && c.trace.Boundary(a.Comm) > 0
}

// rootsDiffer reports whether two members that give unequal roots disagree. On an inter-communicator,
// MPI_PROC_NULL agrees with any other rank of the caller's own group. A root that is no rank has its own finding.
func (c *checker) rootsDiffer(comm tracing.CommID, callers pair, model, other tracing.Rank) bool {
	boundary := c.trace.Boundary(comm)
	excludes := func(caller place, root tracing.Rank) bool {
		self := c.trace.RankIn(comm, caller.rank)
		return c.trace.HasRank(comm, root) && (root == self || (root < boundary) != (self < boundary))
	}
	switch {
	case boundary > 0 && model == tracing.ProcNull:
		return excludes(callers.model, other)
	case boundary > 0 && other == tracing.ProcNull:
		return excludes(callers.other, model)
	}
	return c.trace.HasRank(comm, model) && c.trace.HasRank(comm, other)
}

// checkSecondGroups compares the members of some inter-communicators again, with the last as their model.
// The first says nothing of a root if it gives MPI_PROC_NULL, and the last is then one that must name it.
func (c *checker) checkSecondGroups(members [][]tracing.Rank) {
	for comm := range members {
		if c.trace.Boundary(tracing.CommID(comm)) == 0 {
			members[comm] = nil
		}
		slices.Reverse(members[comm])
	}
	c.compareSequences(members, func(s *comparison) {
		if s.hasParted {
			c.reportComparison(s)
		}
	})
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
