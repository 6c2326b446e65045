package check

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// checkCollectives holds the collectives of each member of a communicator to those of one of them, its model.
func (c *checker) checkCollectives() {
	usual, ok := c.usualRank()
	if !ok || c.hasGaps {
		return
	}
	// members lists the ranks to compare, the model first.
	members := make([][]tracing.Rank, len(c.survey.comms))
	members[tracing.World] = []tracing.Rank{usual}
	for r := range c.ranks() {
		if c.survey.worldHashes[r] != c.survey.worldHashes[usual] {
			members[tracing.World] = append(members[tracing.World], r)
		}
	}
	for comm, tally := range c.survey.comms {
		if all := c.trace.Contents().Comms[comm].Members; tally.differ || tally.callers > 0 && int(tally.callers) < len(all) {
			members[comm] = slices.Clone(all)
		}
	}
	for comm := range members {
		members[comm] = slices.DeleteFunc(members[comm], c.trace.HasLostLines)
	}
	agreeing := slices.Clone(members)
	c.compareSequences(members, func(s *comparison) {
		c.reportComparison(s)
		if s.next.model.index != none || s.next.other.index != none {
			agreeing[s.comm] = nil
		}
	})
	c.checkSecondGroups(agreeing)
}

// agreedCollectives returns, for each communicator, how many collectives all its members begin with alike.
func (c *checker) agreedCollectives() []int {
	members := make([][]tracing.Rank, len(c.survey.comms))
	for r := range c.ranks() {
		members[tracing.World] = append(members[tracing.World], r)
	}
	for comm, tally := range c.survey.comms {
		if tally.callers > 0 {
			members[comm] = c.trace.Contents().Comms[comm].Members
		}
	}
	agreed := make([]int, len(members))
	for comm := range members {
		if len(members[comm]) > 0 {
			agreed[comm] = tracing.MaxLength
		}
		if len(members[comm]) == 1 {
			members[comm] = slices.Repeat(members[comm], 2) // a lone member agrees with itself, unless it lacks a root
		}
	}
	c.compareSequences(members, func(s *comparison) { agreed[s.comm] = min(agreed[s.comm], s.common, s.rooted) })
	return agreed
}

// usualRank returns a rank whose collectives are those of the majority, if there is a majority (Boyer and Moore's vote).
func (c *checker) usualRank() (tracing.Rank, bool) {
	candidate, lead := tracing.NoRank, 0
	for r := range c.ranks() {
		switch {
		case c.trace.HasLostLines(r):
		case candidate == tracing.NoRank, lead < 0:
			candidate = r
			lead = 0
		case c.survey.worldHashes[r] == c.survey.worldHashes[candidate]:
			lead++
		default:
			lead--
		}
	}
	return candidate, candidate != tracing.NoRank
}

// reportComparison reports the first disagreement in kind or root, since all after it are out of step; or else those in size.
func (c *checker) reportComparison(s *comparison) {
	comm, common, model, other := s.comm, s.common, s.next.model, s.next.other
	member := s.member
	switch {
	case model.index != none && other.index != none:
		c.report.addInOrder(collectiveMismatch, variant{int32(comm)}, fold.Order{Major: member}, other, 1, func() (string, string) {
			return fmt.Sprintf("collective number %d of rank %d is %s, but that of rank %d is %s (%v)%s",
				common+1, other.rank, collectiveText(c.at(other)), model.rank, collectiveText(c.at(model)),
				c.position(model), c.whyRanksDisagree(comm)), c.collectivesRemedy()
		})
	case model.index == none && other.index == none:
		c.reportSizes(s)
	default:
		more, fewer := model, other.rank
		if model.index == none {
			more, fewer = other, model.rank
		}
		if c.isCut(fewer) {
			return
		}
		c.report.addInOrder(collectiveMissing, variant{int32(comm)}, fold.Order{Major: member}, more, 1, func() (string, string) {
			return fmt.Sprintf("this is collective number %d of rank %d, but rank %d ends (%v) after %d of them%s",
					common+1, more.rank, fewer, c.position(c.last(fewer)), common, c.whyRanksDisagree(comm)),
				c.collectivesRemedy()
		})
	}
}

func collectiveText(a tracing.Action) string {
	if a.Kind.HasRoot() {
		return fmt.Sprintf("%v with root %v", a.Kind, a.Root)
	}
	return a.Kind.String()
}

func (c *checker) whyRanksDisagree(comm tracing.CommID) string {
	if c.options.Exact || comm != tracing.World {
		return ", on " + c.commText(comm)
	}
	return "; the program probably uses sub-communicators, which TIT does not record"
}

func (c *checker) collectivesRemedy() string {
	if c.options.Exact {
		return "give all members the same collectives in the same order; in an archive, see that measurement is on for them all"
	}
	return recordWhole + ", which keeps communicators, or give all ranks the same collectives in the same order"
}

func (c *checker) reportSizes(s *comparison) {
	code, remedy := unequalSize, "the sender's size counts; correct the count or the datatype"
	if !c.options.Exact {
		code = collectiveSize
		remedy = "if the ranks were in different communicators, which are not recorded, " + recordWhole + "; otherwise correct the count or the datatype"
	}
	for _, u := range s.unequal {
		c.report.addInOrder(code, variant{int32(u.kind)}, fold.Order{Major: s.member, Minor: u.other.index}, u.other, u.count, func() (string, string) {
			return fmt.Sprintf("this %v has %d bytes on rank %d, but %d on rank %d (%v)",
				u.kind, u.got, u.other.rank, u.want, u.model.rank, c.position(u.model)), remedy
		})
	}
}

// agreedBytes is like commonBytes, but leaves out a root that may work in place.
func (c *checker) agreedBytes(r tracing.Rank, a *tracing.Action) int64 {
	if kind := a.Kind.Pattern(); (kind == tracing.Gather || kind == tracing.Scatter) && a.Root == c.trace.RankIn(a.Comm, r) {
		return -1
	}
	return c.commonBytes(a)
}

// commonBytes returns the size that MPI requires all ranks of a collective to
// agree on, or a negative number if there is none or the line does not tell it.
func (c *checker) commonBytes(a *tracing.Action) int64 {
	if c.trace.Boundary(a.Comm) > 0 { // each group has its own
		return -1
	}
	switch a.Kind.Pattern() {
	case tracing.Scatter:
		return c.capacity(a)
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan,
		tracing.Gather, tracing.Allgather, tracing.Alltoall:
		return c.payload(a)
	}
	return -1
}
