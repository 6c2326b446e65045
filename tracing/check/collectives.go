package check

import (
	"fmt"
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkCollectives holds the collectives of each member of a communicator to
// those of one of them, its model.
func (c *checker) checkCollectives() {
	model, ok := c.usualRank()
	if !ok || c.hasGaps {
		return
	}
	var usual, calls []place
	for r := range c.ranks() {
		if c.survey.collectives[r] == c.survey.collectives[model] || c.hasLostLines(r) {
			continue
		}
		if usual == nil {
			usual = c.worldCollectives(model, []place{})
		}
		calls = c.worldCollectives(r, calls[:0])
		c.compareCollectives(tracing.World, sequence{model, usual}, sequence{r, calls})
	}
	if c.survey.all&inSubCollective == 0 {
		return
	}
	for comm, members := range c.sequences(func(comm tracing.CommID) bool { return comm != tracing.World }) {
		members = slices.DeleteFunc(members, func(s sequence) bool { return c.hasLostLines(s.rank) })
		for i := 1; i < len(members); i++ {
			c.compareCollectives(comm, members[0], members[i])
		}
	}
}

// agreedCollectives returns, for each communicator, how many collectives all its members begin with alike.
func (d *draft) agreedCollectives() []int32 {
	agreed := make([]int32, len(d.Comms))
	for comm, members := range d.sequences(func(tracing.CommID) bool { return true }) {
		if len(members) == 0 {
			continue // the check of lines refuses a collective among nobody
		}
		model := members[0]
		for _, other := range members {
			model.calls = model.calls[:d.agreement(comm, model, other)]
		}
		rootless := slices.IndexFunc(model.calls, func(at place) bool {
			a := d.at(at)
			return a.Kind.HasRoot() && !d.inRange(comm, a.Root)
		})
		if rootless >= 0 {
			model.calls = model.calls[:rootless]
		}
		agreed[comm] = int32(len(model.calls))
	}
	return agreed
}

// usualRank returns a rank whose collectives are those of the majority, if there is a majority.
func (c *checker) usualRank() (tracing.Rank, bool) {
	candidate, lead := tracing.NoRank, 0
	for r := range c.ranks() {
		switch {
		case c.hasLostLines(r):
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

// sequences yields each chosen communicator that has collectives, with the sequence of each of its members.
func (d *draft) sequences(chosen func(tracing.CommID) bool) iter.Seq2[tracing.CommID, []sequence] {
	calls := make([][]place, len(d.Comms))
	for r := range d.ranks() {
		for at, a := range d.actionsOf(r) {
			if a.Kind.IsCollective() && chosen(a.Comm) {
				calls[a.Comm] = append(calls[a.Comm], at)
			}
		}
	}
	return func(yield func(tracing.CommID, []sequence) bool) {
		for id, all := range calls {
			if len(all) == 0 {
				continue
			}
			comm := tracing.CommID(id)
			members := make([]sequence, d.trace.Size(comm))
			for i := range members {
				r := d.trace.WorldRank(comm, tracing.Rank(i))
				from, _ := slices.BinarySearchFunc(all, r, compareRank)
				to, _ := slices.BinarySearchFunc(all, r+1, compareRank)
				members[i] = sequence{r, all[from:to]}
			}
			if !yield(comm, members) {
				return
			}
		}
	}
}

// A sequence is the collectives of one rank on one communicator.
type sequence struct {
	rank  tracing.Rank
	calls []place
}

// agreement returns the number of collectives at the start of two sequences that have the same kinds and roots.
// A root that is no rank has its own finding.
func (d *draft) agreement(comm tracing.CommID, model, other sequence) int {
	common := min(len(model.calls), len(other.calls))
	for n := range common {
		a, b := d.at(model.calls[n]), d.at(other.calls[n])
		if a.Kind != b.Kind || a.Root != b.Root && d.inRange(comm, a.Root) && d.inRange(comm, b.Root) {
			return n
		}
	}
	return common
}

// compareCollectives stops at the first disagreement in kind or root, since all after it are out of step.
func (c *checker) compareCollectives(comm tracing.CommID, model, other sequence) {
	common := c.agreement(comm, model, other)
	if n := common; n < min(len(model.calls), len(other.calls)) {
		c.report.add(collectiveMismatch, variant{int32(comm)}, other.calls[n], 1, func() (string, string) {
			return fmt.Sprintf("collective number %d of rank %d is %s, but that of rank %d is %s (%v)%s",
				n+1, other.rank, collectiveText(c.at(other.calls[n])), model.rank, collectiveText(c.at(model.calls[n])),
				c.position(model.calls[n]), c.whyRanksDisagree(comm)), c.collectivesRemedy()
		})
		return
	}
	if len(model.calls) == len(other.calls) {
		c.compareSizes(model, other)
		return
	}
	more, fewer := model, other
	if len(more.calls) == common {
		more, fewer = other, model
	}
	if c.isCut(fewer.rank) {
		return
	}
	c.report.add(collectiveMissing, variant{int32(comm)}, more.calls[common], 1, func() (string, string) {
		return fmt.Sprintf("this is collective number %d of rank %d, but rank %d ends (%v) after %d of them%s",
				common+1, more.rank, fewer.rank, c.position(c.last(fewer.rank)), common, c.whyRanksDisagree(comm)),
			c.collectivesRemedy()
	})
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

func (c *checker) compareSizes(model, other sequence) {
	code, remedy := unequalSize, "the sender's size counts; correct the count or the datatype"
	if !c.options.Exact {
		code, remedy = collectiveSize, "if the ranks were in different communicators, which are not recorded, "+recordWhole+"; otherwise correct the count or the datatype"
	}
	for n, at := range other.calls {
		want, got := c.agreedBytes(model.calls[n]), c.agreedBytes(at)
		if want < 0 || got < 0 || want == got {
			continue
		}
		kind := c.at(at).Kind
		c.report.add(code, variant{int32(kind)}, at, 1, func() (string, string) {
			return fmt.Sprintf("this %v has %d bytes on rank %d, but %d on rank %d (%v)",
				kind, got, other.rank, want, model.rank, c.position(model.calls[n])), remedy
		})
	}
}

// agreedBytes is like commonBytes, but leaves out a root that may work in place.
func (c *checker) agreedBytes(at place) int64 {
	a := c.at(at)
	if kind := a.Kind.Pattern(); (kind == tracing.Gather || kind == tracing.Scatter) && a.Root == c.trace.RankIn(a.Comm, at.rank) {
		return -1
	}
	return c.commonBytes(&a)
}

// commonBytes returns the size that MPI requires all ranks of a collective to
// agree on, or a negative number if there is none or the line does not tell it.
func (d *draft) commonBytes(a *tracing.Action) int64 {
	switch a.Kind.Pattern() {
	case tracing.Scatter:
		return d.capacity(a)
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan,
		tracing.Gather, tracing.Allgather, tracing.Alltoall:
		return d.payload(a)
	}
	return -1
}
