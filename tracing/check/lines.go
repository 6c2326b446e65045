package check

import (
	"fmt"
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkLines reports the faults that a line has by itself.
func (c *checker) checkLines() {
	if c.survey.all&doubtful == 0 {
		return
	}
	for r := range c.ranks() {
		if c.survey.traits[r]&doubtful == 0 {
			continue
		}
		for at, a := range c.trace.Calls(r) {
			c.checkLine(place{r, at.Index()}, a)
		}
	}
}

func (c *checker) checkLine(at place, a *tracing.Action) {
	self := c.trace.RankIn(a.Comm, at.rank)
	if self == tracing.NoRank {
		kind, comm := a.Kind, a.Comm
		c.report.add(notAMember, variant{int32(a.Comm)}, at, 1, func() (string, string) {
			return fmt.Sprintf("rank %d calls %v on %s, of which it is no member", at.rank, kind, c.commText(comm)),
				"record the run again: the definition of the communicator does not fit the events"
		})
	}
	if role, rank, wrong := c.outOfRange(a); wrong && !c.mayBeLost(a.Comm, rank) {
		c.reportRange(at, *a, role, rank)
	}
	if c.trace.Boundary(a.Comm) > 0 && self != tracing.NoRank {
		c.checkGroups(at, a, self)
	}
	if a.Kind == tracing.Gap {
		c.reportGap(at, a)
	}
	if !c.options.EmptyDerived && c.losesSize(a, self) {
		c.report.add(derivedDatatype, variant{}, at, 1, func() (string, string) {
			return "the size of a derived datatype (id -1) is not recorded, so these elements would count as 0 bytes, as they do in SimGrid",
				"give the bytes of one element with --derived-size, or " + recordWhole
		})
	}
}

// mayBeLost reports whether a rank that does not exist may have been cut off.
func (c *checker) mayBeLost(comm tracing.CommID, r tracing.Rank) bool {
	return comm == tracing.World && r >= c.ranks() && c.mayLackRanks()
}

// outOfRange returns the first field of a that should name a rank and does not.
// A Wait is left out: whatever it names is a request, or no request.
func (c *checker) outOfRange(a *tracing.Action) (role string, rank tracing.Rank, wrong bool) {
	exists := func(r tracing.Rank) bool { return r == tracing.ProcNull || c.trace.HasRank(a.Comm, r) }
	test := a.Kind == tracing.Test && a.Target == tracing.Named
	_, sends := a.SendHalf()
	_, receives := a.RecvHalf()
	switch {
	case a.Kind.HasRoot():
		return "root", a.Root, !c.hasItsRoot(a)
	case a.Kind.HasTarget():
		return "target", a.Dst, !exists(a.Dst)
	case (sends || test) && !exists(a.Dst):
		return "destination", a.Dst, true
	}
	// The source of a Start only names it for its wait.
	hasSource := receives && a.Kind != tracing.Start || a.Kind == tracing.Probe || test
	return "source", a.Src, hasSource && a.Src != tracing.AnySource && !exists(a.Src)
}

func (c *checker) reportRange(at place, a tracing.Action, role string, rank tracing.Rank) {
	code := peerOutOfRange
	if a.Kind.HasRoot() {
		code = rootOutOfRange
	}
	c.report.add(code, variant{int32(rank)}, at, 1, func() (cause, remedy string) {
		size, owner := c.trace.Size(a.Comm), "the trace"
		if a.Comm != tracing.World {
			owner = c.commText(a.Comm)
		}
		cause = fmt.Sprintf("the %s of this %v is %s, but %s has only ranks 0 to %d", role, a.Kind, rankText(rank), owner, size-1)
		remedy = "correct the " + role + ", or add the lines of the missing ranks"
		if int(rank) == size && !c.options.Exact && (a.Kind == tracing.Bcast || a.Kind == tracing.Reduce || a.Kind == tracing.SendRecv) {
			remedy += "; if these fields count from 1, as pids do, say so with --pids"
		}
		return cause, remedy
	})
}

func (c *checker) commText(comm tracing.CommID) string {
	if name := c.trace.Contents().Comms[comm].Name; name != "" {
		return fmt.Sprintf("communicator %q", name)
	}
	return fmt.Sprintf("communicator %d", comm)
}

func isUnsized(t tracing.Datatype) bool { return t.IsDerived() && t.Size() == 0 }

// losesSize reports whether the rank self moves elements of unknown size in a.
// Programs pass a null datatype, which is recorded alike, where MPI ignores it.
func (c *checker) losesSize(a *tracing.Action, self tracing.Rank) bool {
	size := c.trace.Size(a.Comm)
	sends := isUnsized(a.SendType) && a.Dst != tracing.ProcNull && hasElements(a.SendBlocks(size))
	receives := isUnsized(a.RecvType) && a.Src != tracing.ProcNull && hasElements(a.RecvBlocks(size))
	switch a.Kind.Pattern() {
	case tracing.Start:
		return false
	case tracing.Gather, tracing.Gatherv:
		return self == a.Root && receives || self != a.Root && sends
	case tracing.Scatter, tracing.Scatterv:
		return self == a.Root && sends || self != a.Root && receives
	}
	return sends || receives
}

func hasElements(blocks iter.Seq2[tracing.Rank, int64]) bool {
	for _, count := range blocks {
		if count != 0 {
			return count > 0
		}
	}
	return false
}
