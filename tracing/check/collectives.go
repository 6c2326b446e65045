package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkCollectives holds the collectives of each member of a communicator to
// those of one of them, its model.
func (c *checker) checkCollectives() {
	model, ok := c.usualRank()
	if !ok {
		return
	}
	var usual, calls []place
	for r := range c.ranks() {
		if c.survey.collectives[r] == c.survey.collectives[model] || c.incomplete(r) {
			continue
		}
		if usual == nil {
			usual = c.worldCollectives(model, []place{})
		}
		calls = c.worldCollectives(r, calls[:0])
		c.compareCollectives(tracing.World, sequence{model, usual}, sequence{r, calls})
	}
	if c.survey.all&inSubCollective != 0 {
		c.checkSubCollectives()
	}
}

// usualRank returns a rank whose collectives are those of the majority, if there is a majority.
func (c *checker) usualRank() (tracing.Rank, bool) {
	candidate, lead := tracing.NoRank, 0
	for r := range c.ranks() {
		switch {
		case c.incomplete(r):
		case candidate == tracing.NoRank, lead < 0:
			candidate, lead = r, 0
		case c.survey.collectives[r] == c.survey.collectives[candidate]:
			lead++
		default:
			lead--
		}
	}
	return candidate, candidate != tracing.NoRank
}

func (c *checker) worldCollectives(r tracing.Rank, calls []place) []place {
	for at, a := range c.actionsOf(r) {
		if a.Kind.IsCollective() && a.Comm == tracing.World {
			calls = append(calls, at)
		}
	}
	return calls
}

func (c *checker) checkSubCollectives() {
	calls := make([][]place, len(c.Comms))
	for r := range c.ranks() {
		for at, a := range c.actionsOf(r) {
			if a.Kind.IsCollective() && a.Comm != tracing.World {
				calls[a.Comm] = append(calls[a.Comm], at)
			}
		}
	}
	byRank := make([][]place, c.ranks())
	for comm, all := range calls {
		if len(all) == 0 {
			continue
		}
		for start, i := 0, 1; i <= len(all); i++ {
			if i == len(all) || all[i].rank != all[start].rank {
				byRank[all[start].rank], start = all[start:i], i
			}
		}
		model := tracing.NoRank
		for _, r := range c.Comms[comm].Members {
			switch {
			case c.incomplete(r):
			case model == tracing.NoRank:
				model = r
			default:
				c.compareCollectives(tracing.CommID(comm), sequence{model, byRank[model]}, sequence{r, byRank[r]})
			}
		}
		for _, at := range all {
			byRank[at.rank] = nil
		}
	}
}

// A sequence is the collectives of one rank on one communicator.
type sequence struct {
	rank  tracing.Rank
	calls []place
}

// compareCollectives stops at the first disagreement in kind or root, since all after it are out of step.
func (c *checker) compareCollectives(comm tracing.CommID, model, other sequence) {
	common := min(len(model.calls), len(other.calls))
	for n := range common {
		a, b := c.at(model.calls[n]), c.at(other.calls[n])
		if a.Kind != b.Kind || a.Kind.HasRoot() && a.Root != b.Root && c.inRange(comm, a.Root) && c.inRange(comm, b.Root) {
			c.report.add(CollectiveMismatch, variant{int32(comm)}, other.calls[n], 1, func() (string, string) {
				return fmt.Sprintf("collective number %d of rank %d is %s, but that of rank %d is %s (%v)%s",
					n+1, other.rank, collectiveText(b), model.rank, collectiveText(a), c.position(model.calls[n]),
					c.whyRanksDisagree(comm)), c.collectivesRemedy()
			})
			return
		}
	}
	if len(model.calls) == len(other.calls) {
		c.compareSizes(model, other)
		return
	}
	more, fewer := model, other
	if len(more.calls) == common {
		more, fewer = other, model
	}
	c.report.add(CollectiveMissing, variant{int32(comm)}, more.calls[common], 1, func() (string, string) {
		end := place{fewer.rank, int32(len(c.Programs[fewer.rank].Steps) - 1)}
		return fmt.Sprintf("this is collective number %d of rank %d, but rank %d ends (%v) after %d of them%s",
				common+1, more.rank, fewer.rank, c.position(end), common, c.whyRanksDisagree(comm)),
			"if the trace is cut short, record it again; otherwise " + c.collectivesRemedy()
	})
}

func collectiveText(a *tracing.Action) string {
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
		return "see that measurement is on for the same collectives on all members"
	}
	return "record with Score-P (OTF2), which keeps communicators, or give all ranks the same collectives in the same order"
}

func (c *checker) compareSizes(model, other sequence) {
	for n, at := range other.calls {
		want, got := c.agreedBytes(model.calls[n]), c.agreedBytes(at)
		if want < 0 || got < 0 || want == got {
			continue
		}
		kind := c.at(at).Kind
		c.report.add(CollectiveSize, variant{int32(kind)}, at, 1, func() (string, string) {
			return fmt.Sprintf("this %v has %d bytes on rank %d, but %d on rank %d (%v)",
					kind, got, other.rank, want, model.rank, c.position(model.calls[n])),
				"the sender's size counts; correct the count or the datatype, unless the ranks were in different communicators"
		})
	}
}

// agreedBytes is like commonBytes, but leaves out a root that may work in place.
func (c *checker) agreedBytes(at place) int64 {
	a := c.at(at)
	if kind := a.Kind.Blocking(); (kind == tracing.Gather || kind == tracing.Scatter) && a.Root == c.trace.RankIn(a.Comm, at.rank) {
		return -1
	}
	return commonBytes(a)
}

// commonBytes returns the size that MPI requires all ranks of a collective to
// agree on, or a negative number if there is none or the line does not tell it.
func commonBytes(a *tracing.Action) int64 {
	switch a.Kind.Blocking() {
	case tracing.Scatter:
		return capacity(a)
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan,
		tracing.Gather, tracing.Allgather, tracing.Alltoall:
		if !a.SendType.IsDerived() {
			return a.SendBytes()
		}
	}
	return -1
}
