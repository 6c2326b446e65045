package check

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A comparison sets the collectives of one member of a communicator beside those of its model.
type comparison struct {
	comm tracing.CommID
	// member orders the comparisons: by communicator, and then as its members were listed.
	member int
	// common counts the collectives at the start that have the same kinds and roots,
	// and rooted those of them before the first whose root is no rank.
	common, rooted int
	// next is the collective that each has after the common ones. Its index is none if there is none.
	next pair
	// unequal holds the common ones that differ in size, by kind.
	unequal []unequalSizes

	// model reads the collectives of the model, until the two have parted.
	model     tracing.Cursor
	hasParted bool
}

type pair struct{ model, other place }

// unequalSizes describes the first of so many collectives of a kind whose sizes differ.
type unequalSizes struct {
	kind tracing.Kind
	pair
	want, got int64
	count     int
}

// A membership is the place of a rank in the list of a communicator.
type membership struct {
	comm   tracing.CommID
	listed int32
}

// compareSequences compares each rank in members[comm] with the first of them, and calls visit with the outcome.
//
// A rank may be in many communicators, each with another model. So that no rank is read once for each, the
// collectives of the models are first copied to a stream for each communicator, with their indices as their lines.
func (c *checker) compareSequences(members [][]tracing.Rank, visit func(*comparison)) {
	leads := map[tracing.Rank]bool{}
	follows := map[tracing.Rank][]membership{}
	for comm, listed := range members {
		for i := 1; i < len(listed); i++ {
			leads[listed[0]] = true
			follows[listed[i]] = append(follows[listed[i]], membership{tracing.CommID(comm), int32(i)})
		}
	}
	if len(leads) == 0 {
		return
	}
	builder := tracing.NewBuilder()
	writer := builder.NewWriter()
	models := make([]tracing.Stream, len(members))
	for r := range leads {
		for at, a := range c.trace.Calls(r) {
			if listed := members[a.Comm]; a.Kind.IsCollective() && len(listed) > 1 && listed[0] == r {
				a.Extra = nil // lists are not compared
				writer.Select(&models[a.Comm])
				writer.Append(a, at.Index(), tracing.Call{})
			}
		}
	}
	writer.Flush()

	open := make([]*comparison, len(members))
	for r, memberships := range follows {
		for _, m := range memberships {
			open[m.comm] = &comparison{comm: m.comm, member: int(m.comm)*tracing.MaxRanks + int(m.listed), model: builder.Cursor(&models[m.comm]),
				next: pair{place{members[m.comm][0], none}, place{r, none}}}
		}
		for at, a := range c.trace.Calls(r) {
			if s := open[a.Comm]; a.Kind.IsCollective() && s != nil && !s.hasParted {
				c.compareNext(s, at.Index(), a)
			}
		}
		for _, m := range memberships {
			s := open[m.comm]
			if !s.hasParted && s.model.Next() {
				s.next.model.index = s.model.Line()
			}
			visit(s)
			open[m.comm] = nil
		}
	}
	c.fail(builder.Err())
}

// compareNext compares a member's collective of an index with the model's next. A root that is no rank has its own finding.
func (c *checker) compareNext(s *comparison, index int, a *tracing.Action) {
	here := s.next
	here.other.index = index
	var model tracing.Action
	if s.model.Next() {
		s.model.Read(&model)
		here.model.index = s.model.Line()
	}
	if model.Kind != a.Kind || model.Root != a.Root && c.rootsDiffer(s.comm, here, model.Root, a.Root) {
		s.next = here
		s.hasParted = true
		return
	}
	if s.rooted == s.common && (!model.Kind.HasRoot() || c.hasItsRoot(&model)) {
		s.rooted++
	}
	s.common++

	want, got := c.agreedBytes(here.model.rank, &model), c.agreedBytes(here.other.rank, a)
	if want < 0 || got < 0 || want == got {
		return
	}
	if i := slices.IndexFunc(s.unequal, func(u unequalSizes) bool { return u.kind == a.Kind }); i >= 0 {
		s.unequal[i].count++
	} else {
		s.unequal = append(s.unequal, unequalSizes{kind: a.Kind, pair: here, want: want, got: got, count: 1})
	}
}
